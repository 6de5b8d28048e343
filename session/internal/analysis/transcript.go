package analysis

import (
	"bytes"
	"context"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/lazy"
)

// transcript is what an image wrote to one descriptor, in order and without colours.
type transcript []written

type written struct {
	position engine.Position
	tid      engine.TID
	data     []byte
}

var colours = lazy.Regexp(`\x1b(\[[\d;]*m|\(B)\x0f?`)

// readTranscript takes from the replay what the log lacks, as when a test runner reads the output through a pipe.
// If there is more than it should hold in memory, it returns nothing.
func readTranscript(ctx context.Context, r *cursor.Replay, image engine.ImageID, descriptor int32) (t transcript, _ error) {
	const longestWrite = 1 << 20
	room := 64 << 20
	for event, err := range r.Recording.Events(ctx, engine.EventRange{Image: image}) {
		if err != nil {
			return nil, err
		}
		fd, data := standardOutput(event)
		if fd != descriptor {
			continue
		}
		_, whole := event.Written()
		if number, _ := event.Syscall(); !whole && number == syscall.SYS_WRITE {
			if err := r.Seek(ctx, event.Position); err != nil {
				return nil, err
			}
			if regs, err := r.View().Registers(event.TID); err == nil {
				data = readBytes(r.View(), regs.Rsi, min(regs.Rdx, longestWrite))
			}
		}
		if room -= len(data); room < 0 {
			return nil, nil
		}
		t = append(t, written{event.Position, event.TID, colours().ReplaceAll(data, nil)})
	}
	return t, nil
}

// readBytes returns as much of some memory as can be read.
func readBytes(view engine.View, addr, length uint64) []byte {
	data := make([]byte, length)
	n, _ := view.ReadMemory(engine.Addr(addr), data)
	return data[:n]
}

func (t transcript) text() string {
	var all bytes.Buffer
	for _, w := range t {
		all.Write(w.data)
	}
	return all.String()
}

// from returns the part from an offset in the text on.
func (t transcript) from(offset int) transcript {
	for n, w := range t {
		if offset < len(w.data) {
			w.data = w.data[offset:]
			return slices.Concat(transcript{w}, t[n+1:])
		}
		offset -= len(w.data)
	}
	return nil
}

// by returns the part that some threads wrote.
func (t transcript) by(threads []engine.TID) transcript {
	return slices.DeleteFunc(slices.Clone(t), func(w written) bool { return !slices.Contains(threads, w.tid) })
}
