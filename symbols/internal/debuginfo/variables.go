package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/ttd/ttd/symbols/internal/die"
)

// Variables returns the parameters and the variables in scope at an address, each once, outermost scope first.
func (f *Function) Variables(address uint64) []die.Entry {
	list := variableList{address: address, places: map[die.Entry]int{}}
	list.addScope(f.DIE, 0)
	return list.withoutStrays()
}

// variableList has a place for each variable of the source. An optimised function can describe one several times:
// in its abstract instance, and in any block of the concrete one, since GCC wraps a split-off body in a block of its own.
type variableList struct {
	address uint64
	entries []die.Entry
	places  map[die.Entry]int // by declaration
	strays  []int             // the places of those from blocks that have no code here
}

// withoutStrays keeps a variable of a block that was optimised away from hiding one that is in scope.
func (l *variableList) withoutStrays() (entries []die.Entry) {
	if len(l.strays) == 0 {
		return l.entries
	}
	inScope := map[string]bool{}
	for i, e := range l.entries {
		if !slices.Contains(l.strays, i) {
			inScope[e.Name()] = true
		}
	}
	for i, e := range l.entries {
		if !slices.Contains(l.strays, i) || !inScope[e.Name()] {
			entries = append(entries, e)
		}
	}
	return entries
}

// runsHere reports whether a block, or anything in it, has the address.
func (l *variableList) runsHere(block die.Entry) bool {
	if hasCode(block) {
		return block.Covers(l.address)
	}
	for e := range block.Descendants() {
		if hasCode(e) && e.Covers(l.address) {
			return true
		}
	}
	return false
}

func (l *variableList) addScope(scope die.Entry, depth int) {
	first := len(l.entries)
	// The abstract instance has the source's order, the static variables, and those of which nothing is left.
	l.addChildren(scope.Attr(dwarf.AttrAbstractOrigin).Entry())
	l.addChildren(scope)
	if depth > 0 && !l.runsHere(scope) {
		for place := first; place < len(l.entries); place++ {
			l.strays = append(l.strays, place)
		}
	}
	for e := range scope.Children() {
		if e.Tag() == dwarf.TagLexDwarfBlock && depth < maxNesting && (!hasCode(e) || e.Covers(l.address)) {
			l.addScope(e, depth+1)
		}
	}
}

const tagParameterPack dwarf.Tag = 0x4108

func (l *variableList) addChildren(scope die.Entry) {
	for e := range scope.Children() {
		if e.Tag() != tagParameterPack {
			l.add(e)
			continue
		}
		for parameter := range e.Children() {
			l.add(parameter)
		}
	}
}

func (l *variableList) add(e die.Entry) {
	if e.Tag() != dwarf.TagVariable && e.Tag() != dwarf.TagFormalParameter || e.Has(dwarf.AttrDeclaration) {
		return
	}
	declaration := declarationOf(e)
	if place, seen := l.places[declaration]; !seen {
		l.places[declaration] = len(l.entries)
		l.entries = append(l.entries, e)
	} else if l.worth(e) >= l.worth(l.entries[place]) {
		l.entries[place] = e
	}
}

// declarationOf returns the entry that stands for a variable in the source. When one call of an inlined function
// passes a constant, rustc declares that parameter a second time, as a variable beside it.
func declarationOf(e die.Entry) die.Entry {
	declaration := e.Declaration()
	if declaration.Tag() != dwarf.TagVariable || LanguageOf(e) != Rust {
		return declaration
	}
	for sibling := range declaration.Parent().Children() {
		if sibling.Tag() == dwarf.TagVariable {
			break // the parameters come first
		}
		if sibling.Tag() == dwarf.TagFormalParameter && sibling.Name() == declaration.Name() {
			return sibling
		}
	}
	return declaration
}

// IsParameter reports whether an entry of Variables is a parameter in the source.
func IsParameter(e die.Entry) bool {
	return e.Tag() == dwarf.TagFormalParameter || declarationOf(e).Tag() == dwarf.TagFormalParameter
}

// worth ranks the descriptions of one variable.
func (l *variableList) worth(e die.Entry) int {
	switch location := e.Attr(dwarf.AttrLocation); {
	case e.Has(dwarf.AttrConstValue) || len(location.Expression(l.address, false)) > 0:
		return 2
	case location.Present():
		return 1
	}
	return 0
}

// Unplaced returns a variable of a block that LLVM has left out of this copy of the function, as it does when none
// of the block's variables has a value. Its code may well be running, so the name must not reach a global instead.
func (f *Function) Unplaced(name string) die.Entry {
	if f == nil || f.Unit.Tracked || f.Unit.Language == Go {
		return die.Entry{}
	}
	for e := range f.DIE.Attr(dwarf.AttrAbstractOrigin).Entry().Descendants() {
		if e.Tag() == dwarf.TagVariable && e.Parent().Tag() == dwarf.TagLexDwarfBlock && e.Name() == name && !f.describes(e) {
			return e
		}
	}
	return die.Entry{}
}

func (f *Function) describes(abstract die.Entry) bool {
	for e := range f.DIE.Descendants() {
		if e.Tag() == dwarf.TagVariable && e.Origin() == abstract {
			return true
		}
	}
	return false
}
