package abi

import (
	"strings"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
)

// class is what the System V ABI makes of eight bytes of a value.
type class uint8

const (
	noClass class = iota
	sse
	sseUp
	x87
	x87Up
	integer
	memory
)

// merge gives the class of a word that two members share.
func merge(a, b class) class {
	low, high := min(a, b), max(a, b)
	switch {
	case low == noClass || low == high || high >= integer:
		return high
	case high >= x87:
		return memory
	}
	return sse
}

// classes describes a value of up to two words.
type classes [2]class

func (c *classes) mark(offset, size uint64, with class) {
	for i := offset / word; size > 0 && i <= (offset+size-1)/word && i < uint64(len(c)); i++ {
		c[i] = merge(c[i], with)
	}
}

// add classifies a member. It reports false for a type that it does not know.
func (c *classes) add(t *types.Type, offset uint64, depth int) bool {
	t = t.Underlying()
	size := t.Size()
	switch {
	case depth > maxDepth || t.Incomplete():
		return false
	case t.Kind == types.Struct:
		return c.addFields(t, offset, depth)
	case t.Kind == types.Array && !isVector(t):
		for at := uint64(0); at < min(size, 2*word); at += t.Elem.Size() {
			if !c.add(t.Elem, offset+at, depth+1) {
				return false
			}
		}
	case size == 0:
		return false
	case offset%t.Align() != 0:
		c.mark(offset, size, memory)
	case isX87(t):
		c.mark(offset, word, x87)
		c.mark(offset+word, word, x87Up)
	case t.Kind == types.Complex:
		c.mark(offset, size, sse)
	case t.Kind == types.Float || t.Kind == types.Array && size >= word:
		c.mark(offset, min(size, word), sse)
		c.mark(offset+word, size-min(size, word), sseUp)
	case t.IsInteger() || t.Kind == types.Pointer || t.Kind == types.Reference:
		c.mark(offset, size, integer)
	default:
		return false
	}
	return true
}

func (c *classes) addFields(t *types.Type, offset uint64, depth int) bool {
	layout := t.Layout()
	for _, f := range layout.Fields {
		if f.Bits != 0 {
			c.mark(offset+f.Offset, (f.BitOffset+f.Bits+7)/8, integer)
		} else if !c.add(f.Type, offset+f.Offset, depth+1) {
			return false
		}
	}
	return len(layout.Variants) == 0
}

// isX87 tells long double, real or complex, from the other floats of its size.
func isX87(t *types.Type) bool {
	wide := t.Kind == types.Float && t.Size() == 16 || t.Kind == types.Complex && t.Size() == 32
	return wide && !strings.Contains(t.Name, "128")
}

func isVector(t *types.Type) bool {
	const attrVector = 0x2107
	return t.Kind == types.Array && t.Entry.Has(attrVector)
}

// holdsWideVector reports whether a type is, or only wraps, a vector whose place depends on the compiler's options.
func holdsWideVector(t *types.Type) bool {
	for range maxDepth {
		fields := t.Layout().Fields
		if len(fields) != 1 {
			break
		}
		t = fields[0].Type
	}
	return isVector(t.Underlying()) && t.Size() > 2*word
}

func classify(t *types.Type) (c classes, err error) {
	switch {
	case holdsWideVector(t):
		return c, errUnknownType(t)
	case t.Size() > 2*word:
		return classes{memory}, nil
	case !c.add(t, 0, 0):
		return c, errUnknownType(t)
	case c[1] == memory || c[1] == x87Up && c[0] != x87:
		return classes{memory}, nil
	}
	return c, nil
}

func (c classes) scalars(size uint64) (all []scalar) {
	if c == (classes{sse, sseUp}) {
		return []scalar{{size: size, float: true}}
	}
	for i, class := range c {
		if offset := uint64(i) * word; class != noClass {
			all = append(all, scalar{offset: offset, size: min(size-offset, word), float: class != integer})
		}
	}
	return all
}

func systemVResult(t *types.Type) (Place, error) {
	const x87Size = 10
	place := Place{Type: t}
	if u := t.Underlying(); u.Kind == types.Void {
		return place, nil
	} else if u.Kind == types.Complex && isX87(u) {
		place.Pieces = []Piece{{Size: x87Size, Register: machine.ST0}, {Offset: 16, Size: x87Size, Register: machine.ST0 + 1}}
		return place, nil
	}
	c, err := classify(t)
	switch {
	case err != nil:
		return place, err
	case c[0] == memory || HasIdentity(t):
		return forResult().byAddress(t), nil
	case c[0] == x87:
		place.Pieces = []Piece{{Size: x87Size, Register: machine.ST0}}
	default:
		place.Pieces, _ = forResult().inRegisters(c.scalars(t.Size()))
	}
	return place, nil
}

func systemVArgument(a *allocator, t *types.Type) (Place, error) {
	if HasIdentity(t) {
		return a.byAddress(t), nil
	}
	c, err := classify(t)
	if err != nil {
		return Place{}, err
	}
	if c[0] != memory && c[0] != x87 {
		if pieces, ok := a.inRegisters(c.scalars(t.Size())); ok {
			return Place{Type: t, Pieces: pieces}, nil
		}
	}
	return Place{Type: t, Pieces: []Piece{a.onStack(0, t.Size(), max(t.Align(), word))}}, nil
}
