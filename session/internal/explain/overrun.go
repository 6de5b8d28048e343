package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// buffer is an array that a store may have been aimed at.
type buffer struct {
	name string
	span engine.Span
}

// pastArray proves a store that has run out of an array, be it a variable or a member.
func pastArray(q *inquiry, a *access) *finding {
	s := q.travel.visit(a.at)
	if s == nil || s.stack.Program.IsGo() || !s.hasOwn() || q.blocks.allocatorFrame(s) >= 0 {
		return nil
	}
	b, ok := indexed(s, a)
	if !ok && a.stores {
		b, ok = q.pointers.filled(a)
	}
	if !ok && a.stores {
		b, ok = q.pointers.aimedFrom(a)
	}
	if !ok {
		return nil
	}
	if s = q.travel.visit(a.at); s == nil {
		return nil
	}
	if a.name == "" || strings.HasPrefix(a.name, b.name+"[") {
		a.name = s.slotName(a.span.Addr)
	}
	use := s.step(Overran, "%s%s, %s %s, which has %s", s.by(), a.deed(), beyond(b.span, a.span.Addr), b.name, bytesText(b.span.Len))
	steps := []Step{use.ending("that is out of bounds")}
	if v := s.variableAt(b.span.Addr); v != nil && spanOf(v) == b.span {
		for n := s.owner(b.span.Addr); n >= 0 && len(steps) == 1; n-- {
			if local := s.inFrame(n).line().evaluate(v.Name); local != nil && spanOf(local) == b.span {
				steps = append(steps, s.declaration(n, v.Name, "declares %s, with %s", v.Name, bytesText(b.span.Len))...)
			}
		}
	}
	found := &finding{steps: steps, cause: fmt.Sprintf("%s %s outside %s", placeOf(use.Own), a.verb(), b.name)}
	return q.withBackground(found, func() ([]Step, []lead) { return q.pointers.whyOutside(a) })
}

// indexed finds an array whose element, as the line spells it, is at an address outside it.
func indexed(s *scene, a *access) (buffer, bool) {
	mentions, addr := s.line().mentions(), a.span.Addr
	for n, m := range mentions[:max(len(mentions)-1, 0)] {
		element := mentions[n+1]
		if m.whole || !element.span.Contains(addr) {
			continue
		}
		b, ok := buffer{m.text, m.span}, isArray(m.value) && m.span.Len > 0 && !mayBeOpenEnded(s, m, addr)
		if m.value.IsPointer() && strings.HasPrefix(element.text, m.text+"[") {
			b, ok = pointedAt(s, m, element.span.Len)
		}
		if ok && !b.span.Contains(addr) {
			return b, a.stores && s.line().assigned() == element.text && !stepsOn().MatchString(s.line().code) || !mayMeanOther(s, element, addr)
		}
	}
	return buffer{}, false
}

// pointedAt finds the array, in a variable or in this, whose start a pointer holds, if its elements have a size. Bytes may be those of anything.
func pointedAt(s *scene, pointer mention, size uint64) (buffer, bool) {
	start, err := pointer.value.Uint()
	if err != nil || size < 2 {
		return buffer{}, false
	}
	whole := s.variableAt(engine.Addr(start))
	if object := s.line().evaluate("*this"); object != nil && spanOf(object).Contains(engine.Addr(start)) {
		whole = object
	}
	for v := whole; v != nil; v = partAt(v, engine.Addr(start)) {
		if span := spanOf(v); isArray(v) {
			// The first of several members may stand for them all.
			isMeant := v == whole || span.Addr != spanOf(whole).Addr
			return buffer{cmp.Or(v.Expression, v.Name), span}, isMeant && span.Addr == engine.Addr(start) && span.Len == size*uint64(v.Len())
		}
	}
	return buffer{}, false
}

// mayMeanOther reports whether an access with no index may be to something else that the line names. At the end of a loop,
// the element that is not used can be where the counter or the limit is.
func mayMeanOther(s *scene, element mention, addr engine.Addr) bool {
	isOther := func(m mention) bool {
		return m.whole && m.span.Contains(addr) && !strings.HasPrefix(m.text, element.text)
	}
	isIndexed := func(use engine.AddressUse) bool { return use.Index != nil }
	return slices.ContainsFunc(s.line().mentions(), isOther) && !slices.ContainsFunc(s.usage().Addresses, isIndexed)
}

// mayBeOpenEnded reports whether an array is the last member of something on the heap, which may have been given more room.
func mayBeOpenEnded(s *scene, m mention, addr engine.Addr) bool {
	if addr < m.span.Addr || s.variableAt(m.span.Addr) != nil {
		return false
	}
	for _, outer := range s.line().mentions() {
		for _, whole := range append(outer.value.Children(0, 1), outer.value) {
			if span := spanOf(whole); span.Contains(m.span.Addr) && span.End() > m.span.End()+8 {
				return false
			}
		}
		if members := outer.value.Children(0, 128); len(members) > 1 && spanOf(members[0]).Addr <= m.span.Addr && spanOf(members[len(members)-1]).Addr >= m.span.End() {
			return false
		}
	}
	return true
}

// filled finds an array that a library's copy or a loop began in, and has gone on past.
func (p *pointers) filled(a *access) (buffer, bool) {
	if c := p.copyBy(a); c != nil {
		s := p.travel.visit(c.at)
		if s == nil || c.startFor(a) == 0 {
			return buffer{}, false
		}
		b, ok := arrayAt(s, c.to, c.length == nil)
		return b, ok && !b.span.Contains(a.span.Addr)
	}
	s := p.travel.visit(a.at)
	if s == nil {
		return buffer{}, false
	} else if m := s.scannedInto(a); m != nil {
		return buffer{m.text, m.span}, isArray(m.value) && !m.span.Contains(a.span.Addr) && !mayBeOpenEnded(s, *m, a.span.Addr)
	} else if s.inLibrary() {
		return buffer{}, false
	}
	b, ok := arrayBelow(s, a.span.Addr)
	return b, ok && p.alsoWrote(a, b.span.End()-1)
}

// arrayAt finds the array that a copy to an address is meant for. A copy to the first member of a structure may be meant
// for all of that, unless the line names the member, or what is copied is a string.
func arrayAt(s *scene, addr engine.Addr, isString bool) (buffer, bool) {
	for _, m := range s.line().mentions() {
		if isArray(m.value) && m.whole && m.span.Contains(addr) && !mayBeOpenEnded(s, m, m.span.End()) {
			return buffer{m.text, m.span}, true
		}
	}
	for v := s.variableAt(addr); v != nil; v = partAt(v, addr) {
		if isArray(v) {
			return buffer{cmp.Or(v.Expression, v.Name), spanOf(v)}, true
		} else if !isString {
			break
		}
	}
	return buffer{}, false
}

// arrayBelow finds the nearest array that ends at or before an address: one that the line names, or a variable.
func arrayBelow(s *scene, addr engine.Addr) (best buffer, ok bool) {
	const reach = 4096
	inside := false
	consider := func(name string, v *symbols.Value) {
		span := spanOf(v)
		inside = inside || span.Contains(addr) && isArray(v)
		if isArray(v) && span.Len > 0 && span.End() <= addr && addr-span.End() < reach && span.End() > best.span.End() {
			best, ok = buffer{name, span}, true
		}
	}
	for _, m := range s.line().mentions() {
		if !isArray(m.value) || !mayBeOpenEnded(s, m, addr) {
			consider(m.text, m.value)
		}
	}
	if ok && !inside {
		return best, true
	}
	for n := 0; s.onStack(addr) && n < 8 && s.stack.Frame(n) != nil; n++ {
		for _, local := range s.stack.Frame(n).Locals() {
			consider(local.Name, local)
		}
	}
	if symbol, isGlobal := s.stack.Program.SymbolAt(uint64(addr)); isGlobal {
		const padding = 32
		for below := symbol.Address - 1; below > symbol.Address-padding && !ok; below-- {
			if v := s.variableAt(engine.Addr(below)); v != nil {
				consider(v.Name, v)
				break
			}
		}
	}
	return best, ok
}
