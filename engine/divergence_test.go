package engine_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/trace/tracetest"
	"github.com/ttd/ttd/testdata/fixture"
)

// calls returns the events of one system call.
func (k *take) calls(t *testing.T, name string) (found []Event) {
	for e, err := range k.Events(EventRange{}) {
		check(t, err)
		if e.Kind == SyscallEvent && e.Name() == name {
			found = append(found, e)
		}
	}
	return found
}

// altered returns a copy of the recording in which one event is changed.
func (k *take) altered(t *testing.T, event Event, change func(trace.Record)) *Recording {
	dir := filepath.Join(t.TempDir(), "altered")
	check(t, tracetest.Rewrite(k.Path(), dir, func(_ ImageID, r trace.Record) trace.Record {
		if r.Event() == event.Position.Event {
			change(r)
		}
		return r
	}))
	return openRecording(t, dir)
}

func addToInput(field int, amount byte) func(trace.Record) {
	return func(r trace.Record) {
		input, _ := r.Find(trace.Write)
		input.Data[field] += amount
	}
}

func addToWord(at int, amount uint64) func(trace.Record) {
	return func(r trace.Record) {
		binary.LittleEndian.PutUint64(r[at:], binary.LittleEndian.Uint64(r[at:])+amount)
	}
}

func expectDivergence(t *testing.T, err error, event Event, detail string) {
	t.Helper()
	named := fmt.Sprintf("event %d (%s,", event.Position.Event, event.Name())
	if !errors.Is(err, ErrDiverged) || !strings.Contains(err.Error(), named) || !strings.Contains(err.Error(), detail) {
		t.Fatalf("got %v; want a divergence at %s with %q", err, named, detail)
	}
}

// The fields of the input of testdata/engine/inputs.c.
const (
	inputLoops = iota
	inputArgument
	inputPrinted
	inputCall
	inputUnused
	inputPointer
)

func TestDivergenceNamesTheEvent(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/inputs.c"))
	input, seek, write := k.calls(t, "read")[0], k.calls(t, "lseek")[0], k.calls(t, "write")[1]
	for _, test := range []struct {
		name         string
		altered, due Event
		change       func(trace.Record)
		detail       string
	}{
		{"more loops", input, seek, addToInput(inputLoops, 1), "expected it at tick"},
		{"fewer loops", input, seek, addToInput(inputLoops, 255), "saw a system call"},
		{"argument", input, seek, addToInput(inputArgument, 1), "expected 0x5 as argument 2, but saw 0x6"},
		{"number", input, seek, addToInput(inputCall, 1), "the program called mmap"},
		{"output", input, write, addToInput(inputPrinted, 1), "bytes written out"},
		{"fault", input, seek, addToInput(inputPointer, 1), "a fault"},
		{"later tick", write, write, addToWord(trace.TickAt, 1), "saw a system call"},
		{"earlier tick", seek, seek, addToWord(trace.TickAt, ^uint64(0)), "expected it at tick"},
		{"pc", seek, seek, addToWord(trace.PCAt, 2), "saw a system call"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := k.altered(t, test.altered, test.change)
			inBothModes(t, func(t *testing.T, options ReplayOptions) {
				var out bytes.Buffer
				expectDivergence(t, r.Verify(patient(t), &out, io.Discard, options), test.due, test.detail)
				if out.Len() > 0 {
					t.Errorf("the replay printed %q, which it never wrote", &out)
				}

				c := newCursor(t, r, 1, options)
				c.seek(input.Position)
				before := snapshot(t, c.View())
				expectDivergence(t, c.Seek(c.ctx, c.image.End), test.due, test.detail)
				same(t, "the state after a failed seek", snapshot(t, c.View()), before)
				_, err := c.Step(c.ctx, Forward, c.image.PID, 1<<20)
				expectDivergence(t, err, test.due, "")
				expectDivergence(t, c.Index(c.ctx), test.due, test.detail)
				same(t, "the state after a failed step", snapshot(t, c.View()), before)
			})
		})
	}
}

func TestChecksumsNameThePage(t *testing.T) {
	program := fixture.Build(t, "engine/inputs.c")
	verifyAltered := func(options RecordOptions) (Event, error) {
		k := recordRun(t, options, 0, program)
		input := k.calls(t, "read")[0]
		return input, k.altered(t, input, addToInput(inputUnused, 1)).Verify(patient(t), io.Discard, io.Discard, ReplayOptions{})
	}
	if _, err := verifyAltered(RecordOptions{}); err != nil {
		t.Fatalf("a byte that nothing reads has made a difference: %v", err)
	}
	input, err := verifyAltered(RecordOptions{Checksum: true})
	expectDivergence(t, err, input, fmt.Sprintf("page at %#x", uint64(findSymbol(t, program, 0, "input").Addr.PageDown())))
}
