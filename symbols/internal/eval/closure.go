package eval

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
)

// capturedSeparator joins the steps of a path that a Rust closure has captured: config.limit is config__limit.
const capturedSeparator = "__"

// captured returns the variable that stands for a member in a Rust closure that has captured only that member.
func (s *Scope) captured(n *syntax.Member) die.Entry {
	if s.Language() != debuginfo.Rust {
		return die.Entry{}
	}
	path, root := "", syntax.Node(n)
	for member, ok := n, true; ok; member, ok = root.(*syntax.Member) {
		path, root = capturedSeparator+member.Name+path, member.X
	}
	if name, ok := root.(*syntax.Name); ok && !s.local(name.Text).Valid() {
		return s.local(name.Text + path)
	}
	return die.Entry{}
}

// Declares reports whether a name is a local variable here, or something that the function has captured.
func (s *Scope) Declares(name string) bool {
	return slices.ContainsFunc(s.variables(), func(e die.Entry) bool {
		own := e.Name()
		if own == "this" || own == "__closure" {
			t := s.module.Types().Of(e).Underlying()
			return own == name || t.Kind == types.Pointer && slices.ContainsFunc(t.Elem.Layout().Fields, func(f types.Field) bool {
				return f.Name == name || f.Name == "__"+name
			})
		}
		return own == name || own == "&"+name || strings.HasPrefix(own, name+capturedSeparator)
	})
}

// DeclarationLine returns the line that declares a local variable, or 0.
func (s *Scope) DeclarationLine(name string) int {
	if e := s.local(name); e.Tag() == dwarf.TagVariable {
		return int(e.Find(dwarf.AttrDeclLine).Number)
	}
	return 0
}

// BlockStarts returns the addresses at which the blocks of the scope's function begin, in order.
func (s *Scope) BlockStarts() (starts []uint64) {
	if s.Function == nil {
		return nil
	}
	for e := range s.Function.DIE.Descendants() {
		if ranges := e.Ranges(); e.Tag() == dwarf.TagLexDwarfBlock && len(ranges) > 0 {
			starts = append(starts, ranges[0].Start+s.module.Bias)
		}
	}
	slices.Sort(starts)
	return starts
}
