package symbols

import (
	"go/token"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// Routine is the code of a function or of one inlined call, for those who follow its calls without stopping.
type Routine struct {
	Name        string
	Entry, Body uint64 // as in a Function. For an inlined call both are its first instruction
	Ranges      []Range
	Inlined     bool
	Hidden      int // how many inlined calls within it begin at Body
	// Part marks what GCC has split from a function, or put back. To arrive there is no new call.
	Part bool

	program  *Program
	module   *space.Module
	function *debuginfo.Function // nil with no debug information
}

// RoutineAt returns the routine that holds pc, once some of the inlined calls there are hidden, or nil.
func (p *Program) RoutineAt(pc uint64, hidden int) *Routine {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if f := p.scopeAt(pc, hidden).Function; f != nil {
		return p.routine(m, f)
	} else if f, ok := p.FunctionAt(pc); ok {
		return &Routine{Name: f.Name, Entry: f.Entry, Body: f.Body, Ranges: f.Ranges, program: p, module: m}
	}
	return nil
}

func (p *Program) routine(m *space.Module, f *debuginfo.Function) *Routine {
	r := &Routine{
		Name: spelling.Escape(f.Name()), Entry: f.Entry + m.Bias, Body: f.Body() + m.Bias, Ranges: exportRanges(m, f.Ranges),
		Inlined: f.Caller != nil, Hidden: max(m.Info().InnermostAt(f.Body()).Depth()-f.Depth(), 0), program: p, module: m, function: f,
	}
	symbol, named := m.SymbolAt(f.Entry)
	r.Part = f.IsOwnPart() || !r.Inlined && named && symbol.IsFragment()
	return r
}

// Routine returns what the frame runs, or nil.
func (f *Frame) Routine() *Routine {
	p := f.stack.program
	defer p.cache.guard(nil)
	if f.function != nil {
		return p.routine(f.machine.Module, f.function)
	}
	return p.RoutineAt(f.machine.Site(), 0)
}

// Program returns the program that the routine was found in.
func (r *Routine) Program() *Program { return r.program }

// Contains reports whether an address is in the routine's code.
func (r *Routine) Contains(address uint64) bool {
	return slices.ContainsFunc(r.Ranges, func(in Range) bool { return in.Contains(address) })
}

// Host returns the routine that has the machine frame.
func (r *Routine) Host() *Routine {
	if !r.Inlined {
		return r
	}
	defer r.program.cache.guard(nil)
	return r.program.routine(r.module, r.function.Outermost())
}

// Inlines returns the calls that are inlined directly in the routine. The parts of it that GCC put back are looked through.
func (r *Routine) Inlines() (all []*Routine) {
	defer r.program.cache.guard(nil)
	if r.function != nil {
		for _, f := range r.function.Inlines() {
			all = append(all, r.program.routine(r.module, f))
		}
	}
	return all
}

// Code returns the bytes that a file has for some addresses.
func (p *Program) Code(r Range) []byte {
	defer p.cache.guard(nil)
	if m := p.space.At(r.Start); m != nil {
		return m.Read(r.Start-m.Bias, r.End-r.Start)
	}
	return nil
}

// CFAAt returns the CFA of the frame that is about to execute pc, or nil.
func (r *Routine) CFAAt(pc uint64) *Formula {
	defer r.program.cache.guard(nil)
	if !r.Inlined && pc == r.Entry {
		return (&Formula{Kind: formula.Register, Number: uint64(RSP)}).Plus(8)
	}
	return eval.AtCode(r.program.space, pc).CFA()
}

// Moves reports whether the routine's frames are on stacks that may be moved, as goroutines' are.
func (r *Routine) Moves() bool {
	defer r.program.cache.guard(nil)
	return r.function != nil && r.function.Unit.Language == debuginfo.Go && r.module.Runtime() != nil && !strings.HasSuffix(r.function.File(), ".s")
}

// A frame of a goroutine has a key that no address is: the top bit, the goroutine's id, and the depth in its stack.
const (
	goroutineKey   = 1<<63 + 1<<31
	goroutineShift = 32
)

// Key returns the number that tells the routine's frame with some CFA from every other live one, as Frame.Key does.
func (r *Routine) Key(cfa *Formula) *Formula {
	if cfa == nil || !r.Moves() {
		return cfa
	}
	id, low, high := r.module.Runtime().Offsets()
	g := &Formula{Kind: formula.Register, Number: uint64(R14)}
	top := g.Plus(high).Load(8, false)
	number := g.Plus(id).Load(8, false)
	owns := formula.All(number, g.Plus(low).Load(8, false).Do(token.LEQ, cfa), cfa.Do(token.LEQ, top))
	shift := number.Do(token.SHL, formula.Number(goroutineShift)).Plus(goroutineKey).Do(token.SUB, top)
	return cfa.Do(token.ADD, owns.Do(token.MUL, shift))
}

// Key is ID as one number. It is 0 if the frame cannot be told.
func (f *Frame) Key() uint64 {
	id := f.ID()
	if id.Goroutine == 0 {
		return f.CFA
	}
	if r := f.Routine(); r == nil || !r.Moves() {
		return f.CFA
	}
	return goroutineKey + uint64(id.Goroutine)<<goroutineShift + uint64(id.Base)
}

// Compile is Program.Compile at the routine's Body, with $result in scope if the place of that is known.
func (r *Routine) Compile(e *Expression) *Formula {
	defer r.program.cache.guard(nil)
	scope := r.program.scopeAt(r.Body, r.Hidden)
	tree, err := e.tree(scope)
	if err != nil {
		return nil
	}
	if result, err := r.program.ResultOf(r.Entry); err == nil && !r.Inlined {
		return scope.Compile(tree.Root, result.places...)
	}
	return scope.Compile(tree.Root)
}

// Statement is an address at which a thread begins, or goes on with, one of a routine's own lines.
type Statement struct {
	Address uint64
	File    string
	Line    int
}

// Statements lists them by address. The line of an inlined call stands for all of that.
func (r *Routine) Statements() (all []Statement) {
	defer r.program.cache.guard(nil)
	if r.function != nil {
		for _, s := range r.function.Statements() {
			all = append(all, Statement{s.Start + r.module.Bias, s.File, s.Line})
		}
	}
	return all
}

// UnknownRoutine stands for code of which only an entry is known, such as what was generated at run time.
func (p *Program) UnknownRoutine(name string, entry uint64) *Routine {
	return &Routine{Name: name, Entry: entry, Body: entry, program: p}
}
