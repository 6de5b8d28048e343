package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// name returns an expression for some bytes, or "".
func (s *scene) name(span engine.Span) string {
	name, _ := s.placeAt(span)
	return name
}

// placeAt also returns the smallest variable or member that holds the bytes, or nil.
func (s *scene) placeAt(span engine.Span) (string, *symbols.Value) {
	for _, m := range s.line().mentions() {
		if m.span.Contains(span.Addr) && m.whole {
			return innermost(m.text, m.value, span)
		}
	}
	if v := s.variableAt(span.Addr); v != nil {
		if strings.HasPrefix(v.Name, "~r") { // Go's name for one that has none
			return "its result", v
		}
		return innermost(v.Name, v, span)
	}
	if symbol, ok := s.stack.Program.SymbolAt(uint64(span.Addr)); ok {
		return inspect.WithOffset(symbol.Name, uint64(span.Addr)-symbol.Address), nil
	}
	return "", nil
}

// isJust reports whether some bytes are as many as what the line calls them, if it has a number or pointer there.
func (s *scene) isJust(span engine.Span) bool {
	return !slices.ContainsFunc(s.line().mentions(), func(m mention) bool {
		_, isNumber := m.value.Integer()
		return m.whole && isNumber && m.span.Overlaps(span) && m.span != span
	})
}

// variableAt returns the local or global variable that holds an address, or nil.
func (s *scene) variableAt(addr engine.Addr) *symbols.Value {
	for n := s.owner(addr); n >= 0; n-- {
		for _, local := range s.stack.Frame(n).Locals() {
			if s.stack.Frame(n).IsOwn() && spanOf(local).Contains(addr) {
				return local
			}
		}
		if n == 0 || !s.stack.Frame(n-1).Inlined {
			break
		}
	}
	symbol, ok := s.stack.Program.SymbolAt(uint64(addr))
	if !ok || symbol.Code {
		return nil
	}
	if expression, err := symbols.Parse(symbol.Name); err == nil {
		if v, err := s.frame().Evaluate(expression); err == nil && spanOf(v).Contains(addr) {
			return v
		}
	}
	return nil
}

// partAt returns the member or element of a value that holds an address, or nil.
func partAt(v *symbols.Value, addr engine.Addr) *symbols.Value {
	const maxMembers = 128
	whole := spanOf(v)
	var parts []*symbols.Value
	switch {
	case array().MatchString(v.Type) && v.Len() > 0 && whole.Len >= uint64(v.Len()):
		parts = v.Children(int(uint64(addr-whole.Addr)/(whole.Len/uint64(v.Len()))), 1)
	case !v.IsPointer():
		parts = v.Children(0, maxMembers)
	}
	parts = slices.DeleteFunc(parts, func(part *symbols.Value) bool {
		span := spanOf(part)
		return !span.Contains(addr) || span.Intersect(whole) != span || part.Expression == "" || strings.HasPrefix(part.Expression, "0x")
	})
	// Nothing tells which member of a union is meant, or which bit-field. An empty base class also shares its address.
	isEmpty := func(part *symbols.Value) bool {
		_, err := part.Uint()
		return spanOf(part).Len <= 1 && err != nil
	}
	if len(parts) == 0 || len(parts) > 1 && !isEmpty(parts[0]) && !isEmpty(parts[1]) {
		return nil
	}
	return slices.MaxFunc(parts, func(a, b *symbols.Value) int { return cmp.Compare(spanOf(a).Len, spanOf(b).Len) })
}

func innermost(name string, v *symbols.Value, span engine.Span) (string, *symbols.Value) {
	for spanOf(v).Len > span.Len {
		part := partAt(v, span.Addr)
		if part == nil {
			return wordOf(name, v, span), v
		}
		v, name = part, part.Expression
	}
	return name, v
}

// goType matches the name of a type in a package.
var goType = lazy.Regexp(`^[\w./-]+\.\w+(\[.*\])?$`)

// wordOf names a part of a value that has no members. In Go one of three words is a slice.
func wordOf(name string, v *symbols.Value, span engine.Span) string {
	offset := span.Addr - spanOf(v).Addr
	switch isSlice := strings.HasPrefix(v.Type, "[]") || spanOf(v).Len == 24 && goType().MatchString(v.Type); {
	case offset == 8 && (isSlice || v.Type == "string"):
		return "len(" + name + ")"
	case offset == 16 && isSlice:
		return "cap(" + name + ")"
	case offset > 0:
		return "part of " + name
	}
	return name
}

func bytesText(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}

func spanOf(v *symbols.Value) engine.Span {
	address, size, _ := v.Address()
	return engine.Span{Addr: engine.Addr(address), Len: size}
}

var array = lazy.Regexp(`^[^(]*\[\d+\]$`)

// isArray leaves out those of one element, which C programs declare and then use as if they were longer.
func isArray(v *symbols.Value) bool { return array().MatchString(v.Type) && v.Len() > 1 }
