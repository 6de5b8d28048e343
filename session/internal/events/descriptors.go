package events

import (
	"cmp"
	"path"
	"sort"
	"strconv"

	"github.com/ttd/ttd/engine"
)

// history is the values that something has had, oldest first.
type history[T any] []change[T]

type change[T any] struct {
	after engine.EventNumber
	value T
}

// before returns the value just before an event.
func (h history[T]) before(event engine.EventNumber) (value T, known bool) {
	n := sort.Search(len(h), func(n int) bool { return h[n].after >= event })
	if n == 0 {
		return value, false
	}
	return h[n-1].value, true
}

// openFile is what a call opened. Copies of a descriptor, in any process, have the same one.
type openFile struct {
	names history[fileName]
	other *openFile // the other end of a pipe or a pair of sockets
}

// fileName is what is known of an open file.
type fileName struct {
	text        string // a path, or a kind of object
	local, peer string // a socket's addresses
	relation    relation
}

// relation says how a socket came by its peer.
type relation string

const (
	connected relation = "to"
	accepted  relation = "from"
	found     relation = "with"
)

func (f *openFile) name(before engine.EventNumber) (name fileName) {
	if f != nil {
		name, _ = f.names.before(before)
	}
	return name
}

func newFile(name fileName) *openFile { return &openFile{names: history[fileName]{{0, name}}} }

// brief shows a connection by its peer alone, if that is known.
func (n fileName) brief() string {
	if n.peer != "" {
		return string(cmp.Or(n.relation, found)) + " " + n.peer
	}
	return n.String()
}

func (n fileName) String() string {
	switch {
	case n.peer == "" && n.relation != accepted && n.local == "":
		return n.text
	case n.peer == "" && n.relation != accepted:
		return "socket:at " + n.local
	}
	text := "socket:" + string(cmp.Or(n.relation, found)) + " " + cmp.Or(n.peer, "?")
	if n.local != "" {
		text += " at " + n.local
	}
	return text
}

// workingDirectory is kept as one more descriptor, with the number that stands for it in a path.
const workingDirectory = -1

// fileTable is a process's descriptors from its fork or exec on. It holds only what differs from its parent's at the fork.
type fileTable struct {
	parent *fileTable
	forked engine.EventNumber
	open   map[int32]history[*openFile] // nil once closed
}

// at returns what a descriptor was open on just before an event. root is set if nothing was ever logged of it.
func (t *fileTable) at(fd int32, before engine.EventNumber) (file *openFile, root *fileTable) {
	for {
		if file, known := t.open[fd].before(before); known {
			return file, nil
		}
		if t.parent == nil {
			return nil, t
		}
		t, before = t.parent, t.forked
	}
}

// fileTables follows the descriptors of all processes.
type fileTables struct {
	byProcess    map[engine.TID]history[*fileTable] // the kernel may reuse an id
	changes      int
	namesThreads bool               // some process has opened a thread's comm
	fullAt       engine.EventNumber // from where on nothing is known, if there were too many changes
}

// maxChanges bounds the memory, at about 100 bytes each.
const maxChanges = 1 << 22

func (f *fileTables) newTable(pid engine.TID, after engine.EventNumber) *fileTable {
	t := &fileTable{open: map[int32]history[*openFile]{}}
	f.byProcess[pid] = append(f.byProcess[pid], change[*fileTable]{after, t})
	return t
}

func (f *fileTables) table(pid engine.TID, before engine.EventNumber) *fileTable {
	t, known := f.byProcess[pid].before(before)
	if !known {
		t = &fileTable{open: map[int32]history[*openFile]{}}
		f.byProcess[pid] = append(history[*fileTable]{{0, t}}, f.byProcess[pid]...)
	}
	return t
}

func (f *fileTables) covers(n engine.EventNumber) bool { return f.fullAt == 0 || n <= f.fullAt }

// file returns what a descriptor was open on just before an event. One that is older than the recording gets a file
// with no name, so that it can be followed all the same.
func (f *fileTables) file(pid engine.TID, fd int32, before engine.EventNumber) *openFile {
	if !f.covers(before) {
		return nil
	}
	file, root := f.table(pid, before).at(fd, before)
	if root != nil {
		file = &openFile{}
		root.open[fd] = append(history[*openFile]{{0, file}}, root.open[fd]...)
	}
	return file
}

func (f *fileTables) set(event engine.Event, fd int32, file *openFile) {
	n := event.Position.Event
	t := f.table(event.PID, n)
	t.open[fd] = append(t.open[fd], change[*openFile]{n, file})
	f.changes++
	if f.changes == maxChanges {
		f.fullAt = n
	}
}

func (f *fileTables) fork(parent, child engine.TID, at engine.EventNumber) {
	inherited := f.table(parent, at)
	t := f.newTable(child, at)
	t.parent, t.forked = inherited, at
}

// begin gives a process the descriptors that the recorder found. Those that have lasted through an exec stay the same.
func (f *fileTables) begin(pid engine.TID, at engine.EventNumber, s *engine.Surroundings) {
	old, _ := f.byProcess[pid].before(at)
	t := f.newTable(pid, at)
	t.open[workingDirectory] = history[*openFile]{{0, newFile(fileName{text: s.Dir})}}
	for _, d := range s.Descriptors {
		var file *openFile
		if old != nil {
			file, _ = old.at(d.FD, at)
		}
		if file == nil || len(file.names) == 0 {
			file = newFile(fileName{text: d.Name, local: d.Local, peer: d.Peer})
		}
		t.open[d.FD] = history[*openFile]{{0, file}}
	}
}

// resolve makes a path absolute, if the directory that it starts from is known. It follows no symbolic link.
func (f *fileTables) resolve(event engine.Event, under int32, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	n := event.Position.Event
	return path.Join(f.file(event.PID, under, n).name(n).text, name)
}

// apply follows a call, and reports whether it changed any descriptor.
func (f *fileTables) apply(event engine.Event) bool {
	n, effects := event.Position.Event, event.Effects()
	if !f.covers(n + 1) {
		return false
	}
	for _, effect := range effects {
		switch {
		case effect.Closed:
			// close_range names a great many that were never open.
			if file, _ := f.table(event.PID, n).at(effect.FD, n); file != nil || len(effects) == 1 {
				f.set(event, effect.FD, nil)
			}
		case effect.CopyOf >= 0:
			f.set(event, effect.FD, f.file(event.PID, effect.CopyOf, n))
		case effect.Kept:
			f.file(event.PID, effect.FD, n).learn(effect, n)
		default:
			f.set(event, effect.FD, newFile(f.nameOf(event, effect)))
		}
	}
	if len(effects) == 2 && effects[0].Paired {
		f.pair(event.PID, effects[0].FD, effects[1].FD, n+1)
	}
	return len(effects) > 0
}

func (f *fileTables) nameOf(event engine.Event, effect engine.DescriptorEffect) fileName {
	n := event.Position.Event
	switch {
	case effect.Path:
		f.namesThreads = f.namesThreads || path.Base(effect.Name) == "comm"
		return fileName{text: f.resolve(event, effect.Under, effect.Name)}
	case effect.Paired: // the number joins the two ends
		return fileName{text: effect.Name + ":#" + strconv.FormatUint(uint64(n), 10)}
	case effect.Accepted:
		listener := f.file(event.PID, event.Descriptors()[0], n)
		return fileName{local: listener.name(n).local, peer: effect.Peer, relation: accepted}
	}
	return fileName{text: effect.Name}
}

// learn adds the address that a call has told of a socket.
func (f *openFile) learn(effect engine.DescriptorEffect, n engine.EventNumber) {
	old := f.name(n)
	name := old
	name.local, name.peer = cmp.Or(effect.Local, old.local), cmp.Or(effect.Peer, old.peer)
	if effect.Connects {
		name.relation = connected
	}
	if f != nil && name != old {
		f.names = append(f.names, change[fileName]{n, name})
	}
}

// changeDirectory follows a chdir or fchdir that has succeeded.
func (f *fileTables) changeDirectory(event engine.Event) {
	for _, fd := range event.Descriptors() {
		f.set(event, workingDirectory, f.file(event.PID, fd, event.Position.Event))
	}
	for _, p := range event.Paths() {
		f.set(event, workingDirectory, newFile(fileName{text: f.resolve(event, p.Under, p.Name)}))
	}
}
