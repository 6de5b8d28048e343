package eval

import (
	"go/token"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/types"
)

// sequence is elements that lie one after another.
type sequence struct {
	elem          *types.Type
	start, length *formula.Formula
	text          bool
}

// sequenceLayouts lists the types that are a pointer and a count, by the start of their names.
var sequenceLayouts = []struct {
	language      debuginfo.Language
	prefix        string
	start, length string // paths of members. The pointer may be wrapped
	text          bool
}{
	{debuginfo.Go, "string", "str", "len", true},
	{debuginfo.Go, "[]", "array", "len", false},
	{debuginfo.Rust, "&str", "data_ptr", "length", true},
	{debuginfo.Rust, "&[", "data_ptr", "length", false},
	{debuginfo.Rust, "&mut [", "data_ptr", "length", false},
	{debuginfo.Rust, "alloc::string::String", "vec.buf", "vec.len", true},
	{debuginfo.CPlusPlus, "std::__cxx11::basic_string<char,", "_M_dataplus._M_p", "_M_string_length", true},
	{debuginfo.CPlusPlus, "std::basic_string_view<char,", "_M_str", "_M_len", true},
}

func (c compiler) sequence(o *symbolic) (sequence, bool) {
	if o != nil && o.Type.Is(types.Pointer) && c.Language() == debuginfo.Rust {
		o = c.target(o)
	}
	if o == nil {
		return sequence{}, false
	}
	t := o.Type.Underlying()
	if t.Kind == types.Array {
		return sequence{elem: t.Elem, start: o.address(), length: formula.Number(uint64(t.Count))}, t.Count >= 0 && o.address() != nil
	}
	for _, l := range sequenceLayouts {
		if t.Kind != types.Struct || t.Language != l.language || !strings.HasPrefix(t.Name, l.prefix) || l.prefix == "string" && t.Name != l.prefix {
			continue
		}
		first, length := c.target(firstPointer(o.member(strings.Split(l.start, ".")...), 8)), o.member(strings.Split(l.length, ".")...).word()
		if first != nil && length != nil {
			return sequence{first.Type, first.address(), length, l.text}, true
		}
	}
	return sequence{}, false
}

func firstPointer(o *symbolic, depth int) *symbolic {
	if o == nil || o.Type.Is(types.Pointer) {
		return o
	}
	for _, f := range o.Type.Layout().Fields {
		if depth == 0 {
			break
		}
		if found := firstPointer(o.with(o.Field(f), true), depth-1); found != nil {
			return found
		}
	}
	return nil
}

// compareText tests a string against a literal. It reads a byte at a time, and so never past a difference.
func (c compiler) compareText(op token.Token, o *symbolic, literal string) *symbolic {
	const longest = 200
	if op != token.EQL && op != token.NEQ || len(literal) > longest || strings.Contains(literal, "\x00") {
		return nil
	}
	var tests []*formula.Formula
	text, counted := c.sequence(o)
	isC := !slices.Contains([]debuginfo.Language{debuginfo.Go, debuginfo.Rust}, c.Language())
	switch {
	case counted && text.text && (!o.Type.Is(types.Pointer) || isC):
		tests = append(tests, text.length.Do(token.EQL, formula.Number(uint64(len(literal)))))
	case isC && !o.Type.Is(types.Struct) && o.IsString() && (o.Type.Is(types.Pointer) || o.Size() > uint64(len(literal))):
		text.start, literal = c.decay(o).word(), literal+"\x00"
		if text.start == nil {
			return nil
		}
		tests = append(tests, text.start.Do(token.NEQ, formula.Number(0)))
	default:
		return nil
	}
	for i, b := range []byte(literal) {
		tests = append(tests, text.start.Plus(uint64(i)).Load(1, false).Do(token.EQL, formula.Number(uint64(b))))
	}
	equal := formula.All(tests...)
	if op == token.NEQ {
		equal = equal.Do(token.EQL, formula.Number(0))
	}
	return c.inWord(types.BoolType, equal)
}
