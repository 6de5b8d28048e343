// Package flow says how control can pass through one function: from its machine code, and from the layout of its source.
// It runs nothing.
package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// Graph is the branches of one function.
type Graph struct {
	symbols.Function
	Branches []engine.Branch // by address

	givesUp []bool // for each, whether it calls a function that never returns
}

var fatal = lazy.Regexp(`^(abort|_?exit|__assert_fail|__stack_chk_fail|__cxa_throw|_Unwind_Resume|_*longjmp(_chk)?|std::__throw_\w+|` +
	`runtime\.(gopanic|goPanic\w+|panic\w+(\.abi0)?|throw|fatal|morestack.*)|core::(panicking::.*|.*_fail(ed)?))$`)

// At returns the graph of the function that holds an address.
func At(program *symbols.Program, pc uint64) (g Graph, ok bool) {
	if g.Function, ok = program.FunctionAt(pc); !ok {
		return g, false
	}
	for _, r := range g.Ranges {
		g.Branches = append(g.Branches, engine.Branches(program.Code(r), engine.Addr(r.Start))...)
	}
	slices.SortFunc(g.Branches, func(a, b engine.Branch) int { return cmp.Compare(a.PC, b.PC) })
	g.givesUp = make([]bool, len(g.Branches))
	for n, b := range g.Branches {
		if b.Call && b.Target != 0 {
			symbol, _ := program.SymbolAt(uint64(b.Target))
			g.givesUp[n] = fatal().MatchString(strings.TrimSuffix(symbol.Name, "@plt"))
		}
	}
	return g, true
}

// Next returns the first branch that runs from an address on, unless the function is left first.
func (g Graph) Next(pc engine.Addr) (b engine.Branch, ok bool) {
	if n := g.next(pc); n >= 0 {
		return g.Branches[n], true
	}
	return b, false
}

func (g Graph) next(pc engine.Addr) int {
	n, _ := slices.BinarySearchFunc(g.Branches, pc, func(b engine.Branch, pc engine.Addr) int { return cmp.Compare(b.PC, pc) })
	together := func(r symbols.Range) bool { return r.Contains(uint64(pc)) && r.Contains(uint64(g.Branches[n].PC)) }
	if n == len(g.Branches) || !slices.ContainsFunc(g.Ranges, together) {
		return -1
	}
	return n
}

// Start returns the address of the branch that an address is within, as a caller's is, or else that address.
func (g Graph) Start(pc engine.Addr) engine.Addr {
	if n := slices.IndexFunc(g.Branches, func(b engine.Branch) bool { return b.PC <= pc && pc < b.Next }); n >= 0 {
		return g.Branches[n].PC
	}
	return pc
}

// Where returns the addresses of some of the branches.
func (g Graph) Where(wanted func(engine.Branch) bool) (all []engine.Addr) {
	for _, b := range g.Branches {
		if wanted(b) {
			all = append(all, b.PC)
		}
	}
	return all
}

// isTest leaves out the check of the room on its stack, with which Go begins a function.
func (g Graph) isTest(b engine.Branch) bool { return b.Conditional && !(g.Go && uint64(b.PC) < g.Body) }

// Conditionals returns the conditional branches.
func (g Graph) Conditionals() []engine.Addr { return g.Where(g.isTest) }

// Choices returns those of them that are no assertions.
func (g Graph) Choices() []engine.Addr {
	return g.Where(func(b engine.Branch) bool { return g.isTest(b) && !g.Asserts(b) })
}

// Asserts reports whether one way of a conditional branch only gives up, as with an assertion or a check of bounds.
func (g Graph) Asserts(b engine.Branch) bool {
	const longest = 4
	return slices.ContainsFunc(successors(b), func(pc engine.Addr) bool {
		for range longest {
			n := g.next(pc)
			if n < 0 || g.Branches[n].Conditional || g.givesUp[n] {
				return n >= 0 && g.givesUp[n]
			}
			pc = successors(g.Branches[n])[0]
		}
		return false
	})
}

// Returns reports whether the function has a return.
func (g Graph) Returns() bool {
	return slices.ContainsFunc(g.Branches, func(b engine.Branch) bool { return b.Return })
}

// Holds reports whether an address is in the function.
func (g Graph) Holds(pc engine.Addr) bool {
	return slices.ContainsFunc(g.Ranges, func(r symbols.Range) bool { return r.Contains(uint64(pc)) })
}

// LoopAround returns the shortest stretch of code that holds an address, and ends in a jump back to its start.
func (g Graph) LoopAround(pc engine.Addr) (loop engine.Span, ok bool) {
	for _, b := range g.Branches {
		span := engine.Span{Addr: b.Target, Len: uint64(b.Next - b.Target)}
		if !b.Call && g.Holds(b.Target) && b.Target <= b.PC && span.Contains(pc) && (!ok || span.Len < loop.Len) {
			loop, ok = span, true
		}
	}
	return loop, ok
}

// successors returns where a function goes on after a branch. That is 0 if a return or an indirect jump leaves it open.
func successors(b engine.Branch) []engine.Addr {
	switch {
	case b.Call:
		return []engine.Addr{b.Next}
	case b.Conditional:
		return []engine.Addr{b.Target, b.Next}
	}
	return []engine.Addr{b.Target}
}
