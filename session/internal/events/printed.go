package events

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
)

// OutputByte is one byte of what an event wrote to standard output or error.
type OutputByte struct {
	Event  engine.EventNumber
	Offset int
}

// ErrNotPrinted is wrapped by the error of FindOutput.
var ErrNotPrinted = errors.New("is not in what the program wrote to standard output or error")

// FindOutput returns the first byte of the first appearance of a text from some byte on. It may span several writes.
func (r *Recording) FindOutput(ctx context.Context, text string, from OutputByte) (OutputByte, error) {
	var tails [3]outputTail // by stream
	for event, err := range r.Events(ctx, engine.EventRange{From: from.Event}) {
		if err != nil {
			return OutputByte{}, err
		}
		stream, data := event.Output()
		if stream == 0 {
			continue
		}
		start := OutputByte{Event: event.Position.Event}
		if start.Event == from.Event {
			start.Offset = min(from.Offset, len(data))
		}
		if found, ok := tails[stream].add(start, data[start.Offset:], []byte(text)); ok {
			return found, nil
		}
	}
	return OutputByte{}, fmt.Errorf("%q %w", text, ErrNotPrinted)
}

// outputTail is the last bytes of a stream, too few to hold the text, and where each is from.
type outputTail struct {
	data    []byte
	sources []OutputByte
}

// add takes the stream's next data, and looks for a text that ends in it.
func (t *outputTail) add(start OutputByte, data, text []byte) (OutputByte, bool) {
	kept := len(t.data)
	sourceOf := func(n int) OutputByte {
		if n < kept {
			return t.sources[n]
		}
		return OutputByte{start.Event, start.Offset + n - kept}
	}
	joined := append(t.data, data...)
	if n := bytes.Index(joined, text); n >= 0 {
		return sourceOf(n), true
	}
	first := max(len(joined)-len(text)+1, 0)
	sources := t.sources[:0]
	for n := first; n < len(joined); n++ {
		sources = append(sources, sourceOf(n))
	}
	t.data, t.sources = append(joined[:0], joined[first:]...), sources
	return OutputByte{}, false
}
