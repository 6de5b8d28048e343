package eval

import (
	"debug/dwarf"
	"go/token"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// symbolic is an object whose bytes are given by formulas. Its methods pass nil on, which stands for one that has none.
type symbolic struct {
	// Value has the type, and finds members. Its Address counts from base, or is an offset among the parts.
	// If there is neither, it is a constant.
	value.Value
	base  *formula.Formula
	parts []symbolicPart
}

// symbolicPart is some bytes of an object: in the low end of a word, or in memory.
type symbolicPart struct {
	offset, size  uint64
	word, address *formula.Formula
}

func (s *Scope) inMemory(t *types.Type, address *formula.Formula) *symbolic {
	if address == nil || t == nil {
		return nil
	}
	return &symbolic{Value: s.At(t, 0), base: address}
}

func (s *Scope) inWord(t *types.Type, word *formula.Formula) *symbolic {
	if word == nil {
		return nil
	}
	return &symbolic{Value: s.At(t, 0), parts: []symbolicPart{{size: 8, word: word}}}
}

func (o *symbolic) constant() bool { return o != nil && o.base == nil && o.parts == nil }

// with returns a part of the object.
func (o *symbolic) with(part value.Value, found bool) *symbolic {
	if !found || part.Err != nil {
		return nil
	}
	return &symbolic{part, o.base, o.parts}
}

// member follows a path of members.
func (o *symbolic) member(path ...string) *symbolic {
	for _, name := range path {
		if o == nil || len(o.Type.Layout().Variants) > 0 {
			return nil
		}
		o = o.with(o.Member(name))
	}
	return o
}

func (o *symbolic) address() *formula.Formula {
	if o == nil || o.base == nil || o.Bits() != 0 {
		return nil
	}
	return o.base.Plus(o.Address)
}

// read returns an integer of the object's first bytes.
func (o *symbolic) read(size uint64, signed bool) *formula.Formula {
	if !slices.Contains([]uint64{1, 2, 4, 8}, size) {
		return nil
	}
	if o.base != nil {
		return o.base.Plus(o.Address).Load(int(size), signed)
	}
	if o.constant() {
		data, err := o.Bytes()
		if err != nil {
			return nil
		}
		return formula.Number(wire.Uint(data)).Extend(int(size), signed)
	}
	for _, p := range o.parts {
		switch skip := o.Address - p.offset; {
		case o.Address < p.offset || skip+size > p.size:
		case p.address != nil:
			return p.address.Plus(skip).Load(int(size), signed)
		case skip == 0:
			return p.word.Extend(int(size), signed)
		case skip+size <= 8:
			return p.word.Do(token.SHR, formula.Number(8*skip)).Extend(int(size), signed)
		}
	}
	return nil
}

// word returns an integer or pointer, extended as its type says.
func (o *symbolic) word() *formula.Formula {
	if o == nil || !o.Type.IsInteger() && !o.Type.Is(types.Pointer) && !o.Type.Is(types.Reference) {
		return nil
	}
	signed := o.Type.Underlying().Signed
	if o.Bits() == 0 {
		return o.read(o.Size(), signed)
	}
	bytes := o.read(o.Size(), false)
	if bytes == nil {
		return nil
	}
	top := bytes.Do(token.SHL, formula.Number(64-o.Bits()-o.BitOffset()))
	return top.DoAs(signed, token.SHR, formula.Number(64-o.Bits()))
}

// target follows a pointer or reference.
func (s *Scope) target(o *symbolic) *symbolic {
	if o == nil || !o.Type.Is(types.Pointer) && !o.Type.Is(types.Reference) {
		return nil
	}
	return s.inMemory(o.Type.Underlying().Elem, o.word())
}

// registerFormula returns a general or xmm register, or nil.
func registerFormula(r machine.Register) *formula.Formula {
	if n := slices.Index(machine.Encoded[:], r); n >= 0 {
		return &formula.Formula{Kind: formula.Register, Number: uint64(n)}
	}
	if r >= machine.XMM0 && r < machine.ST0 {
		return &formula.Formula{Kind: formula.Vector, Number: uint64(r - machine.XMM0)}
	}
	return nil
}

func offsetFrom(r machine.Register, offset int64) *formula.Formula {
	if r >= machine.RIP {
		return nil
	}
	return registerFormula(r).Plus(uint64(offset))
}

// CFA returns the address of the frame that is running at the scope's address, or nil.
func (s *Scope) CFA() *formula.Formula {
	if s.module == nil {
		return nil
	}
	if row := s.module.Frames.At(s.site); row != nil && row.CFA.How == cfi.FromRegister {
		return offsetFrom(row.CFA.Register, row.CFA.Offset)
	} else if row != nil && row.CFA.How == cfi.IsExpression && len(row.CFA.Expression) > 0 { // a function that realigns its stack
		const opDeref = 0x06
		last := len(row.CFA.Expression) - 1
		if from := dwarfexpr.Classify(row.CFA.Expression[:last]); from.Kind == dwarfexpr.FromRegister && from.Register < machine.RIP && row.CFA.Expression[last] == opDeref {
			return offsetFrom(from.Register, from.Offset).Load(8, false)
		}
	}
	return nil
}

// addressAt returns the address that a location describes, if that is a fixed distance from a register or the frame.
func (s *Scope) addressAt(where dwarfexpr.Simple) (address *formula.Formula) {
	switch where.Kind {
	case dwarfexpr.FromRegister:
		return offsetFrom(where.Register, where.Offset)
	case dwarfexpr.IsCFA:
		return s.CFA()
	case dwarfexpr.FromFrame:
		base := dwarfexpr.Classify(s.frameBase())
		if base.Kind == dwarfexpr.IsRegister {
			base.Kind = dwarfexpr.FromRegister
		}
		if base.Kind != dwarfexpr.FromFrame {
			address = s.addressAt(base)
		}
	}
	if address == nil {
		return nil
	}
	return address.Plus(uint64(where.Offset))
}

// symbolicLocal returns a variable that lies in registers or in the frame.
func (s *Scope) symbolicLocal(e die.Entry) *symbolic {
	if !e.Valid() || s.inPrologue() || s.frameIsGone() {
		return nil
	}
	location, t := e.Find(dwarf.AttrLocation), s.module.Types().Of(e)
	code := s.expression(location)
	if len(code) == 0 || s.withBounds(t) != t || t.Underlying().Bound.Present() {
		return nil
	}
	if address := s.addressAt(dwarfexpr.Classify(code)); address != nil {
		return s.inMemory(t, address)
	}
	o, offset := &symbolic{Value: s.At(t, 0)}, uint64(0)
	for _, piece := range dwarfexpr.Survey(code, s.module.Bias, location.Unit) {
		if piece.Bits%8 != 0 || piece.BitOffset != 0 {
			break
		}
		part := symbolicPart{offset: offset, size: piece.Bits / 8}
		if piece.Bits == 0 {
			part.size = t.Size()
		}
		where := dwarfexpr.Classify(piece.Code)
		part.address = s.addressAt(where)
		if where.Kind == dwarfexpr.IsRegister {
			part.word = registerFormula(where.Register)
		}
		if part.word != nil || part.address != nil {
			o.parts = append(o.parts, part)
		}
		offset += part.size
	}
	if o.parts == nil {
		return nil
	}
	return o
}

// symbolicResult returns what a function has just returned.
func (s *Scope) symbolicResult(place abi.Place) *symbolic {
	returned := func(r machine.Register) *formula.Formula {
		f := registerFormula(r)
		if f != nil {
			f.Returned = true
		}
		return f
	}
	if place.Indirect {
		return s.inMemory(place.Type, returned(place.Pieces[0].Register))
	}
	o := &symbolic{Value: s.At(place.Type, 0), parts: []symbolicPart{}}
	for _, piece := range place.Pieces {
		part := symbolicPart{offset: piece.Offset, size: piece.Size, word: returned(piece.Register)}
		switch {
		case piece.OnStack:
			part.address = returned(machine.RSP).Plus(piece.At)
		case part.word == nil:
			continue
		case piece.Bit:
			part.word = part.word.Do(token.AND, formula.Number(1))
		}
		o.parts = append(o.parts, part)
	}
	return o
}

// meansWhatItSeems rules out the names that Delve may resolve differently: variables that moved to the heap,
// that are shadowed or not yet declared, or that belong to the function around a loop's body.
func (s *Scope) meansWhatItSeems(name string) bool {
	if s.Language() != debuginfo.Go {
		return true
	}
	row, _ := s.module.Info().RowAt(s.site)
	count := 0
	for _, e := range s.variables() {
		if e.Name() == "&"+name || e.Name() == name && e.Tag() == dwarf.TagVariable && int(e.Find(dwarf.AttrDeclLine).Number) >= row.Line {
			return false
		} else if e.Name() == name {
			count++
		}
	}
	return count == 1 || count == 0 && !strings.Contains(s.Function.Name(), "-range")
}
