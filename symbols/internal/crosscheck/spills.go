package crosscheck

import (
	"encoding/binary"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
)

// When a variable loses its register, the location lists of Go's compiler often name a slot that has not been given its value:
// one that is filled on another path, or that has another variable in it.

// Variable is a location list, and the code that it is about. It is not safe for concurrent use.
type Variable struct {
	code   Code
	list   die.Value
	pieces map[string][]dwarfexpr.Outline // by expression
	claims map[int][]dwarfexpr.Outline    // by instruction
}

// Variable returns what checks one list.
func (c Code) Variable(list die.Value) *Variable {
	return &Variable{code: c, list: list, pieces: map[string][]dwarfexpr.Outline{}, claims: map[int][]dwarfexpr.Outline{}}
}

// Checked returns the expression that the list has for an address, without the pieces that the code does not bear out.
func (v *Variable) Checked(expression []byte, address uint64) []byte {
	const opPiece = 0x93
	n := v.code.at(address)
	if n < 0 {
		return expression
	}
	var checked []byte
	var offset uint64
	pieces, kept := v.piecesOf(expression), 0
	for _, p := range pieces {
		if where := placeOf(p); where.Kind != dwarfexpr.FromFrame || v.isFilled(offset, where, n) {
			checked, kept = append(checked, p.Code...), kept+min(len(p.Code), 1)
		}
		if p.Bits > 0 {
			checked = binary.AppendUvarint(append(checked, opPiece), p.Bits/8)
		}
		offset += p.Bits
	}
	if kept == 0 {
		return nil
	}
	return checked
}

func (v *Variable) piecesOf(expression []byte) []dwarfexpr.Outline {
	pieces, known := v.pieces[string(expression)]
	if !known && len(expression) > 0 {
		pieces = dwarfexpr.Survey(expression, 0, v.list.Unit)
		v.pieces[string(expression)] = pieces
	}
	return pieces
}

func placeOf(p dwarfexpr.Outline) place {
	if where := dwarfexpr.Classify(p.Code); where.Kind != dwarfexpr.IsCFA {
		return where
	}
	return slot(0)
}

// claim returns where the list has the piece at an offset in bits, before instruction n.
func (v *Variable) claim(offset uint64, n int) place {
	pieces, known := v.claims[n]
	if !known {
		pieces = v.piecesOf(v.list.Expression(v.code[n].pc, false))
		v.claims[n] = pieces
	}
	for _, p := range pieces {
		if offset == 0 {
			return placeOf(p)
		}
		offset -= p.Bits
	}
	return place{}
}

// isFilled goes back along every path, to where the list first puts the piece in a slot or the slot is written.
func (v *Variable) isFilled(offset uint64, s place, at int) bool {
	seen := map[int]bool{at: true}
	for work := []int{at}; len(work) > 0; {
		n := work[len(work)-1]
		work = work[:len(work)-1]
		for _, from := range v.code[n].reached {
			switch before := v.claim(offset, from); {
			case v.code[from].writes(s):
			case before == s && !seen[from]:
				seen[from], work = true, append(work, from)
			case before != s && !v.code.mayAssign(from, n, before) && !v.code.areEqual(from, before, s):
				return false
			}
		}
	}
	return true
}

// mayAssign reports whether a variable could have a new value after a step, and so a new place, with no instruction to show for it.
func (c Code) mayAssign(from, to int, old place) bool {
	return len(c[to].reached) > 1 || to == from+1 && !c[from].writes(old)
}

// areEqual reports whether two places have copies of one value before an instruction, on every path.
func (c Code) areEqual(at int, a, b place) bool {
	type question struct {
		at   int
		a, b place
	}
	seen := map[question]bool{}
	for work := []question{{at, a, b}}; len(work) > 0; {
		q := work[len(work)-1]
		work = work[:len(work)-1]
		switch {
		case q.a == place{} || q.b == place{} || q.a != q.b && (q.at == 0 || c[q.at].reached == nil):
			return false
		case q.a != q.b && !seen[q]:
			seen[q] = true
			for _, from := range c[q.at].reached {
				work = append(work, question{from, c[from].source(q.a), c[from].source(q.b)})
			}
		}
	}
	return true
}
