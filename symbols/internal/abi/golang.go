package abi

import (
	"debug/dwarf"
	"errors"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
)

// forGo has the registers of ABIInternal, which serve for arguments and again for results.
func forGo(stack uint64) *allocator {
	return &allocator{stack: stack, vector: vectors(15), general: bank{machine.RAX, machine.RBX, machine.RCX, machine.RDI, machine.RSI,
		machine.R8, machine.R9, machine.R10, machine.R11}}
}

// flatten lists a Go value's scalars. It reports false for a value that never goes in registers.
func flatten(t *types.Type, offset uint64, all []scalar, depth int) ([]scalar, bool) {
	t = t.Underlying()
	size, ok := t.Size(), depth < maxDepth
	switch {
	case !ok || t.Kind == types.Array && t.Count > 1:
		return nil, false
	case t.Kind == types.Array && t.Count == 1:
		return flatten(t.Elem, offset, all, depth+1)
	case t.Kind == types.Struct:
		for _, f := range t.Layout().Fields {
			if all, ok = flatten(f.Type, offset+f.Offset, all, depth+1); !ok {
				break
			}
		}
	case t.Kind == types.Complex:
		all = append(all, scalar{offset: offset, size: size / 2, float: true}, scalar{offset: offset + size/2, size: size / 2, float: true})
	case size > 0:
		all = append(all, scalar{offset: offset, size: size, float: t.Kind == types.Float})
	}
	return all, ok
}

func (a *allocator) goValue(t *types.Type) []Piece {
	if scalars, ok := flatten(t, 0, nil, 0); ok && t.Size() > 0 {
		if pieces, ok := a.inRegisters(scalars); ok {
			return pieces
		}
	}
	return []Piece{a.onStack(0, t.Size(), min(t.Align(), word))}
}

func (f Function) goResults() ([]Place, error) {
	if strings.HasSuffix(f.symbol().Raw, ".abi0") {
		return nil, errors.New("it is written in assembly")
	}
	var results []Place
	arguments := forGo(0)
	for _, e := range parameters(f.DIE) {
		t := f.Module.Types().Of(e)
		switch {
		case t.Is(types.Unsupported):
			return nil, errUnknownType(t)
		case !e.Find(dwarf.AttrVarParam).True():
			arguments.goValue(t)
		case !slices.ContainsFunc(results, func(p Place) bool { return p.Name == e.Name() }): // with defer, some are listed twice
			results = append(results, Place{Name: e.Name(), Type: t})
		}
	}
	a := forGo(alignUp(arguments.stack, word))
	start := a.stack
	for i := range results {
		results[i].Pieces = a.goValue(results[i].Type)
	}
	// A generic function has an argument that is not listed, which may have pushed another onto the stack.
	if a.stack > start && strings.Contains(f.Name(), "[") && (len(arguments.general) == 0 || start > 0) {
		return nil, errors.New("its arguments on the stack are not all described")
	}
	return results, nil
}
