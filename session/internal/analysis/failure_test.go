package analysis

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

func TestHeadline(t *testing.T) {
	for text, want := range map[string]string{
		"panic: boom\n\ngoroutine 1":                            "panic: boom",
		"ERROR: AddressSanitizer: overflow at pc 0x1 bp 0x2\nx": "ERROR: AddressSanitizer: overflow",
		strings.Repeat("x", 300):                                strings.Repeat("x", 200),
	} {
		if got := (report{kind: &reportKind{}, text: string(startOf([]byte(text), nil))}).headline(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestSubject(t *testing.T) {
	here := inspect.At{Position: engine.Position{Image: 1, Tick: 5}, TID: 7}
	earlier, otherThread := here, here
	earlier.Position.Tick, otherThread.TID = 4, 8
	fault := &cursor.Signal{Fault: true}
	for name, c := range map[string]struct {
		write  *inspect.Write
		signal *cursor.Signal
		want   string
	}{
		"before a store":          {&inspect.Write{At: here, Place: "x"}, nil, "the new x"},
		"after a store":           {&inspect.Write{At: earlier}, nil, ""},
		"another thread's store":  {&inspect.Write{At: otherThread}, nil, ""},
		"before a system call":    {&inspect.Write{At: here, Event: "syscall"}, nil, ""},
		"a fault":                 {nil, fault, "the bad address"},
		"a store that will fault": {&inspect.Write{At: here}, fault, "the bad address"},
		"another signal":          {nil, &cursor.Signal{}, ""},
	} {
		if got := Subject(cursor.State{At: here, Write: c.write, Signal: c.signal}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
