package eval

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Roaming is a local variable that has no one address for all of its life, or a part of one.
type Roaming struct {
	// Part gives the type. Its Address counts from the start of the variable.
	Part value.Value
	// Significant says which of its bytes are no padding.
	Significant []bool

	space    *space.Space
	module   *space.Module
	function *debuginfo.Function
	entry    die.Entry
	location die.Value
}

// maxRoaming bounds the size of a Roaming. Anything larger is in memory.
const maxRoaming = 512

// Roaming returns what an expression names, if that is such a variable, or a member or element within one.
func (s *Scope) Roaming(node syntax.Node) *Roaming {
	e, part, ok := s.localPart(node)
	if !ok || s.hasFixedAddress(e) || part.Size() == 0 || part.Size() > maxRoaming {
		return nil
	}
	r := &Roaming{Part: part, Significant: make([]bool, part.Size()),
		space: s.Space, module: s.module, function: s.Function, entry: e, location: e.Find(dwarf.AttrLocation)}
	markSignificant(r.Significant, part.Type, 0)
	return r
}

// NamesLocal reports whether an expression names a local variable, or a member or element within one.
func (s *Scope) NamesLocal(node syntax.Node) bool {
	_, _, ok := s.localPart(node)
	return ok
}

// localPart returns the local that an expression starts from, and the part of its own bytes that is named.
func (s *Scope) localPart(node syntax.Node) (e die.Entry, part value.Value, ok bool) {
	if e = s.declared(rootName(node)); !e.Valid() {
		return e, part, false
	}
	part, ok = s.partOf(s.At(s.module.Types().Of(e), 0), node)
	return e, part, ok && !part.Type.Is(types.Reference)
}

func rootName(node syntax.Node) string {
	switch n := node.(type) {
	case *syntax.Name:
		return n.Text
	case *syntax.Member:
		return rootName(n.X)
	case *syntax.Index:
		return rootName(n.X)
	}
	return ""
}

// declared returns the local of a name. As Delve does, it passes over one of Go's that is declared further down.
func (s *Scope) declared(name string) die.Entry {
	if name == "" {
		return die.Entry{}
	}
	if s.Language() != debuginfo.Go {
		return s.local(name)
	}
	row, _ := s.module.Info().RowAt(s.site)
	if inner := s.module.Info().InnermostAt(s.site); inner != s.Function {
		for ; inner != nil && inner != s.Function; inner = inner.Caller {
			_, row.Line = inner.CallSite()
		}
	}
	for _, e := range slices.Backward(s.variables()) {
		switch {
		case e.Tag() == dwarf.TagVariable && int(e.Find(dwarf.AttrDeclLine).Number) > row.Line:
		case e.Name() == name:
			return e
		case e.Name() == "&"+name: // it has moved to the heap
			return die.Entry{}
		}
	}
	return die.Entry{}
}

func (s *Scope) hasFixedAddress(e die.Entry) bool {
	location := e.Find(dwarf.AttrLocation)
	if location.Class != die.Block {
		return false
	}
	pieces := dwarfexpr.Survey(location.Bytes, s.module.Bias, location.Unit)
	// What cannot be surveyed, such as the address of a thread's own variable, is left to the evaluator.
	return len(pieces) == 0 || len(pieces) == 1 && pieces[0].Kind != dwarfexpr.InRegister && pieces[0].Kind != dwarfexpr.Computed
}

// partOf follows members and elements from a whole variable, as long as they lie within it.
func (s *Scope) partOf(whole value.Value, node syntax.Node) (value.Value, bool) {
	switch n := node.(type) {
	case *syntax.Member:
		outer, ok := s.partOf(whole, n.X)
		if !ok || !outer.Type.Is(types.Struct) || len(outer.Type.Layout().Variants) > 0 {
			return outer, false
		}
		// The variable stands at address zero, so whatever is behind a pointer has an error.
		member, ok := memberOf(outer, n.Name)
		return member, ok && member.Err == nil
	case *syntax.Index:
		outer, ok := s.partOf(whole, n.X)
		i, err := s.integer(n.At)
		if !ok || err != nil || !outer.Type.Is(types.Array) || i < 0 || i >= outer.Type.Underlying().Count {
			return outer, false
		}
		return outer.Element(uint64(i)), true
	}
	return whole, true
}

// markSignificant leaves out padding, and the capacity of a Go slice, which is seldom kept.
func markSignificant(marks []bool, t *types.Type, depth int) {
	const maxDepth = 16
	if !t.Is(types.Struct) || len(t.Layout().Variants) > 0 || depth == maxDepth {
		for i := range min(t.Size(), uint64(len(marks))) {
			marks[i] = true
		}
		return
	}
	isSlice := strings.HasPrefix(t.Underlying().Name, "[]")
	for _, f := range t.Layout().Fields {
		if f.Offset < uint64(len(marks)) && !(isSlice && f.Name == "cap") {
			markSignificant(marks[f.Offset:], f.Type, depth+1)
		}
	}
}

// codeAt returns the variable's location at a site. A list says where it holds, and one for all holds in the scope.
func (r *Roaming) codeAt(site uint64) []byte {
	if r.location.Class == die.Block && !(r.function.Covers(site) && slices.Contains(r.function.Variables(site), r.entry)) {
		return nil
	}
	return r.function.Location(r.location, site)
}

// Piece is where some bytes of a Roaming are at one instruction.
type Piece struct {
	dwarfexpr.Outline
	Offset, Size uint64 // within the Roaming
	Skip         uint64 // how far into the register or constant it starts
	// Word reads the piece's first word, if that is in a general register or at a fixed distance from one.
	Word *formula.Formula
}

// At returns the pieces that hold any of the part before the instruction at pc runs.
func (r *Roaming) At(pc uint64) (pieces []Piece) {
	s := AtCode(r.space, pc)
	code := r.codeAt(s.site)
	if len(code) == 0 || s.Function == nil || s.module != r.module {
		return nil
	}
	first, end, at := r.Part.Address, r.Part.Address+r.Part.Size(), uint64(0)
	for _, outline := range dwarfexpr.Survey(code, r.module.Bias, r.location.Unit) {
		bits := outline.Bits
		if bits == 0 {
			bits = end * 8
		}
		from, to := max(at/8, first), min((at+bits+7)/8, end)
		absent := outline.Kind == dwarfexpr.Missing && outline.Inputs == dwarfexpr.Inputs{}
		if from < to && !absent {
			p := Piece{Outline: outline, Offset: from - first, Size: to - from, Skip: from - at/8}
			if (at|bits|outline.BitOffset)%8 != 0 || outline.BitOffset != 0 {
				p.Kind, p.Entry = dwarfexpr.Computed, true // not whole bytes, so only reading it will do
			} else {
				p.Word = s.wordAt(dwarfexpr.Classify(outline.Code))
			}
			pieces = append(pieces, p)
		}
		at += bits
	}
	return pieces
}

func (s *Scope) wordAt(where dwarfexpr.Simple) *formula.Formula {
	if where.Kind == dwarfexpr.IsRegister && where.Register < machine.RIP {
		return registerFormula(where.Register).Extend(8, false)
	} else if address := s.addressAt(where); address != nil {
		return address.Load(8, false)
	}
	return nil
}

// Read returns the part in a frame of its function. Bytes that are not to be had are Lost.
func (r *Roaming) Read(s *Scope) value.Value {
	size := r.Part.Size()
	v := r.Part
	v.Process, v.InMemory, v.Data, v.Lost = s.Process, false, make([]byte, size), make([]error, size)
	whole := s.Failed(r.Part.Type, dwarfexpr.ErrOptimisedOut)
	if s.module == r.module && (len(r.codeAt(s.site)) > 0 || !r.location.Present()) {
		whole = s.variable(r.module, r.entry)
	}
	if data, err := whole.Part(types.Raw(size), r.Part.Address).Bytes(); err == nil {
		copy(v.Data, data)
		return v
	}
	for i := range size {
		data, err := whole.Part(types.Raw(1), r.Part.Address+i).Bytes()
		v.Lost[i] = err
		if err == nil {
			v.Data[i] = data[0]
		}
	}
	return v
}

// FrameRule returns the register and distance from which a frame that is about to run pc has its CFA.
func FrameRule(in *space.Space, pc uint64) (register machine.Register, offset int64, ok bool) {
	m := in.At(pc)
	if m == nil {
		return 0, 0, false
	}
	row := m.Frames.At(pc - m.Bias)
	if row == nil || row.CFA.How != cfi.FromRegister || row.CFA.Register >= machine.RIP {
		return 0, 0, false
	}
	return row.CFA.Register, row.CFA.Offset, true
}
