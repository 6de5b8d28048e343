package profile

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// sample is what the running thread was doing at one moment.
type sample struct {
	x         float64
	at        engine.Position
	goroutine int64
	inGo      bool // and not in a sanitizer or in C, on another stack
	// path is the own calls, outermost first, and then what the last of them has called. A recursion counts once.
	path []frame
}

type frame struct {
	function string
	own      bool
	number   int // on the stack
}

// A longer path loses its middle.
const maxPath = 64

func take(m inspect.Moment) *sample {
	k, _ := m.Stack(inspect.Focus{}) // a thread's cannot fail
	s := &sample{at: m.Position(), goroutine: k.Program.GoroutineID(k.Thread)}
	running, _ := k.Program.FunctionAt(k.PCOf(0))
	s.inGo = running.Go
	innermost := k.OwnFrame(0)
	if innermost >= 0 && k.Frame(innermost).Line == 0 && k.Program.IsGo() {
		innermost = -1 // all Go code has lines, so this is what lies beyond the scheduler's stack
	}
	// Beside own code that has lines, what has none is the start-up code that was linked with it.
	needsLine := innermost < 0 || k.Frame(innermost).Line > 0
	for n := 0; n < inspect.SearchDepth && k.Frame(n) != nil; n++ {
		f := k.Frame(n)
		own := f.IsOwn() && (f.Line > 0 || !needsLine)
		if (own || innermost < 0 || n < innermost) && !isWrapper(k, n) {
			s.path = append(s.path, frame{nameOf(f), own, n})
		}
	}
	slices.Reverse(s.path)
	s.path = slices.CompactFunc(s.path, func(a, b frame) bool { return a.function == b.function })
	if len(s.path) > maxPath {
		s.path = slices.Delete(s.path, maxPath/2, len(s.path)-maxPath/2)
	}
	s.path = slices.Clone(s.path)
	return s
}

// isWrapper reports whether a frame is one that Go adds, such as the two below a goroutine's function.
func isWrapper(k *inspect.Stack, n int) bool {
	if k.Frame(n).Inlined || !k.Program.IsGo() {
		return false
	}
	function, _ := k.Program.FunctionAt(k.PCOf(n))
	return function.Trampoline || function.Name == "runtime.goexit"
}

func nameOf(f *symbols.Frame) string {
	if f.Function == "" && f.Module != "" {
		return spelling.Escape(filepath.Base(f.Module))
	}
	return spelling.Escape(cmp.Or(f.Function, "?"))
}
