package step

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// Code is veiled if it is a library's, is linked in with the program's own, and has no source at hand: Rust's
// standard library, or what cgo generates. Steps by line never end in it, but do end in the own code that it calls.
// They do not follow it call by call. They set traps on the own statements of the module, and run.

// maxGuests bounds those traps. In a larger program they go to the code that was linked nearest.
const maxGuests = 30_000

// cgoGlue matches the functions between Go and C that do have a source.
var cgoGlue = lazy.Regexp(`^(runtime\.(asmcgocall|cgocall)|crosscall2$|_cgoexp_)`)

// veils reports whether the function's code from a file is veiled.
func (c *code) veils(program *symbols.Program, file string) bool {
	veiled, known := c.veiled[file]
	if !known && c.veiled != nil {
		veiled = program.IsVeiled(c.Entry, file)
		c.veiled[file] = veiled
	}
	return veiled
}

// unveiled drops from the end of the inlined calls around a row those that are veiled. It reports whether any code
// is left, which may be the function's own.
func (c *code) unveiled(program *symbols.Program, file string, calls []symbols.InlinedCall) ([]symbols.InlinedCall, bool) {
	for c.veils(program, file) {
		if len(calls) == 0 {
			return nil, false
		}
		file, calls = calls[len(calls)-1].CallFile, calls[:len(calls)-1]
	}
	return calls, true
}

func (c *code) dropVeiled(program *symbols.Program) {
	c.statements = slices.DeleteFunc(c.statements, func(row symbols.Row) bool {
		if !c.veils(program, row.File) {
			return false
		}
		_, shown := c.unveiled(program, row.File, program.InlinedAt(row.Start))
		return !shown
	})
}

// shows reports whether a step may end in a frame.
func (sc *scope) shows(f *symbols.Frame) bool { return !sc.program.IsVeiled(f.PC, f.File) }

// ownStatements is the traps for the code that veiled code may call, as seen from one function.
type ownStatements struct {
	from      *code
	addresses map[engine.Addr]bool
}

func (cache *codeCache) ownStatements(sc *scope) map[engine.Addr]bool {
	if cache.own.from != sc.code {
		cache.own = ownStatements{sc.code, map[engine.Addr]bool{}}
		for _, pc := range sc.program.OwnStatements(sc.Entry, maxGuests) {
			cache.own.addresses[engine.Addr(pc)] = true
		}
	}
	return cache.own.addresses
}

// shownScope returns the scope in which a step goes on, having come from another, which may be nil. That is the
// owner's innermost, unless that is veiled, or is the iterator that called a loop's body.
func (l *lineStepper) shownScope(from *scope) *scope {
	t := l.stepper
	stack := t.stackHere()
	if n := l.loopFrame(stack, from); n >= 0 {
		return t.adopt(stack, n)
	}
	return t.unveil(stack, 0)
}

// unveil adopts frame n, or if that is veiled the nearest caller that there is something to show of.
func (t *stepper) unveil(stack *inspect.Stack, n int) *scope {
	f := stack.Frame(n)
	function, _ := stack.Program.FunctionAt(stack.PCOf(n))
	veiled := !function.Trampoline && function.Name != goexit && stack.Program.IsVeiled(f.PC, f.File)
	if !veiled && !cgoGlue().MatchString(f.Function) {
		return t.adopt(stack, n)
	}
	shown := stack.Find(n, func(f *symbols.Frame) bool { return f.IsOwn() && f.File != "" })
	if shown < 0 { // before or after main, or a thread's first function
		sc := t.adopt(stack, n)
		sc.open = true
		return sc
	}
	sc := t.adopt(stack, shown)
	sc.open = !sc.inside()
	return sc
}

// skipVeiled has a stop at inlined calls show one that is not veiled: a deeper one if there is any.
func (l *lineStepper) skipVeiled(stop *cursor.StopInfo) {
	if stop == nil || stop.Stop != cursor.StopDone {
		return
	}
	stack := l.stepper.stackHere()
	if hidden, ok := shownWithin(stack, stop.Focus.Hidden); ok {
		stop.Focus.Hidden = hidden
		return
	}
	for n := stop.Focus.Hidden; stack.Frame(n).Inlined; n++ {
		if f := stack.Frame(n + 1); !stack.Program.IsVeiled(f.PC, f.File) {
			stop.Focus.Hidden = n + 1
			return
		}
	}
}

// shownWithin returns the outermost of the frames up to n that is not veiled.
func shownWithin(stack *inspect.Stack, n int) (int, bool) {
	for ; n >= 0; n-- {
		if f := stack.Frame(n); f != nil && !stack.Program.IsVeiled(f.PC, f.File) {
			return n, true
		}
	}
	return 0, false
}

// leadsToVeiled reports whether an instruction calls a veiled function, other than behind a Go programmer's back.
func (c *code) leadsToVeiled(program *symbols.Program, in engine.Instruction) bool {
	row, ok := program.RowAt(uint64(in.Target))
	if !ok || !c.veils(program, row.File) {
		return false
	}
	function, _ := program.FunctionAt(uint64(in.Target))
	return !function.Trampoline && !goInternals().MatchString(function.Name) && program.LocationAt(row.Start).Module == program.LocationAt(c.Entry).Module
}

// isVeiled reports whether the scope's line is.
func (sc *scope) isVeiled() bool {
	return sc.veils(sc.program, sc.line.file) && !(sc.Go && goInternals().MatchString(sc.Name))
}
