package events

import (
	"context"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
)

// End is what a descriptor is open on.
type End struct {
	Name   string       // empty if it is not known
	Paired bool         // it is an end of a pipe, or of a pair of sockets, that the recording has made
	Peers  []engine.TID // the processes that have the other end open
}

// End describes a descriptor of one of some live processes. Each is looked at just before the event that it maps to.
func (c *Catalog) End(ctx context.Context, pid engine.TID, fd int32, live map[engine.TID]engine.EventNumber) (end End, err error) {
	err = c.covering(ctx, slices.Max(slices.Collect(maps.Values(live))), func() {
		file := c.files.file(pid, fd, live[pid])
		end.Name = file.name(live[pid]).String()
		if end.Paired = file != nil && file.other != nil; !end.Paired {
			return
		}
		for _, peer := range slices.Sorted(maps.Keys(live)) {
			if c.files.table(peer, live[peer]).has(file.other, live[peer]) {
				end.Peers = append(end.Peers, peer)
			}
		}
	})
	return end, err
}

// has reports whether any descriptor was open on a file just before an event.
func (t *fileTable) has(file *openFile, before engine.EventNumber) bool {
	for from := t; from != nil; from = from.parent {
		for fd := range from.open {
			if open, _ := t.at(fd, before); open == file {
				return true
			}
		}
	}
	return false
}

// pair joins the two ends that a call has just made.
func (f *fileTables) pair(pid engine.TID, first, second int32, before engine.EventNumber) {
	if a, b := f.file(pid, first, before), f.file(pid, second, before); a != nil && b != nil {
		a.other, b.other = b, a
	}
}
