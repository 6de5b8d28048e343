package symbols

import (
	"regexp"
	"slices"

	"github.com/ttd/ttd/symbols/internal/eval"
)

// bareName finds literals, members, registers and names. Only the last are captured.
var bareName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?:\.|->|::|\$|\d)\s*\w*|([\pL_][\pL\w]*)`)

// Seeing narrows the locations of one line to those where the local variables of some expressions are in scope, since
// a closure shares its line with the function round it. One at a function's start moves on within the line to where
// the patterns of the parameters are bound, if it must. If none would be left, all are.
func (p *Program) Seeing(locations []Location, expressions ...*Expression) (kept []Location) {
	defer p.cache.guard(nil)
	kept = locations
	var names []string
	for _, e := range expressions {
		for _, match := range bareName.FindAllStringSubmatch(e.text, -1) {
			if match[1] != "" {
				names = append(names, match[1])
			}
		}
	}
	if len(names) == 0 || slices.ContainsFunc(locations, func(l Location) bool { return l.Line != locations[0].Line }) {
		return kept
	}
	choices := make([][]uint64, len(locations))
	for n, l := range locations {
		choices[n] = p.choicesFor(l)
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !slices.ContainsFunc(slices.Concat(choices...), func(pc uint64) bool { return p.declares(pc, name) })
	})
	seesAll := func(pc uint64) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !p.declares(pc, name) })
	}
	var seeing []Location
	for n, l := range locations {
		if i := slices.IndexFunc(choices[n], seesAll); i >= 0 {
			l.PC = choices[n][i]
			seeing = append(seeing, l)
		} else if p.isSameSource(l, locations, seesAll) {
			seeing = append(seeing, l)
		}
	}
	if !slices.ContainsFunc(seeing, func(l Location) bool { return seesAll(l.PC) }) {
		return kept
	}
	return seeing
}

// isSameSource reports whether a location is a copy of code that does see the variables elsewhere. An optimiser has
// then dropped their block, and the pass must still count.
func (p *Program) isSameSource(l Location, all []Location, sees func(uint64) bool) bool {
	return slices.ContainsFunc(all, func(other Location) bool { return other.Function == l.Function && sees(other.PC) })
}

// choicesFor returns a location's address, and then those to which it may move.
func (p *Program) choicesFor(l Location) []uint64 {
	choices := []uint64{l.PC}
	scope, m := eval.AtCode(p.space, l.PC), p.space.At(l.PC)
	if scope.Function == nil || scope.Function.Body()+m.Bias != l.PC {
		return choices
	}
	row, _ := p.RowAt(l.PC)
	for _, pc := range scope.BlockStarts() {
		if pc > l.PC && row.Contains(pc) {
			choices = append(choices, pc)
		}
	}
	return choices
}

// declares reports whether a name is local to the code at pc, or to a call that it is inlined in.
func (p *Program) declares(pc uint64, name string) bool {
	for scope := eval.AtCode(p.space, pc); scope.Function != nil; scope.Function = scope.Function.Caller {
		if scope.Declares(name) {
			return true
		}
	}
	return false
}
