package eval

import (
	"cmp"
	"debug/dwarf"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// What GCC used before DWARF 5 gave call sites their own numbers.
const (
	tagOldCallSite   dwarf.Tag  = 0x4109
	attrOldCallValue dwarf.Attr = 0x2111
	attrOldTarget    dwarf.Attr = 0x2113
	attrOldTailCall  dwarf.Attr = 0x2115
)

// entryValue returns what a register held when the function was entered, from the caller's note of what it passed.
// That note is about this call only if no tail call came in between, so anything doubtful is optimised out.
func (s *Scope) entryValue(register machine.Register) (uint64, error) {
	const maxNested = 8
	if s.Function == nil {
		return 0, dwarfexpr.ErrOptimisedOut
	}
	callee := s.Function.Outermost()
	if n, ok := s.frame.Registers.Get(register); ok && s.frame.Exact && s.site == callee.Entry {
		return n, nil
	}
	frame := s.stack.Frame(s.frame.Index + 1)
	if frame == nil || frame.Module == nil || frame.Exact || s.nested == maxNested || makesTailCalls(callee) {
		return 0, dwarfexpr.ErrOptimisedOut
	}
	caller := InFrame(s.stack, frame, frame.Module.Info().FunctionAt(frame.Site()-frame.Module.Bias))
	caller.nested = s.nested + 1
	site := caller.callSite()
	if !calls(site, callee) && caller.indirectTarget(site) != callee.Entry+s.module.Bias {
		return 0, dwarfexpr.ErrOptimisedOut
	}
	for parameter := range site.Children() {
		where := dwarfexpr.Classify(parameter.Attr(dwarf.AttrLocation).Bytes)
		if where.Kind == dwarfexpr.IsRegister && where.Register == register {
			code := append(parameter.Attr(dwarf.AttrCallValue).Bytes, parameter.Attr(attrOldCallValue).Bytes...)
			return caller.context(frame.Module, site.Unit).Number(code)
		}
	}
	return 0, dwarfexpr.ErrOptimisedOut
}

func makesTailCalls(f *debuginfo.Function) bool {
	for e := range f.DIE.Descendants() {
		if e.Has(dwarf.AttrCallTailCall) || e.Has(attrOldTailCall) {
			return true
		}
	}
	return false
}

// callSite returns the entry for the call that the frame is in.
func (s *Scope) callSite() die.Entry {
	if s.Function == nil {
		return die.Entry{}
	}
	for e := range s.Function.DIE.Descendants() {
		if tag := e.Tag(); tag == dwarf.TagCallSite || tag == tagOldCallSite {
			if cmp.Or(e.Attr(dwarf.AttrCallReturnPC).Address(), e.Attr(dwarf.AttrLowpc).Address()) == s.site+1 {
				return e
			}
		}
	}
	return die.Entry{}
}

// indirectTarget returns where a call through a pointer went, or 0.
func (s *Scope) indirectTarget(site die.Entry) uint64 {
	code := append(site.Attr(dwarf.AttrCallTarget).Bytes, site.Attr(attrOldTarget).Bytes...)
	if len(code) == 0 {
		return 0
	}
	target, _ := s.context(s.module, site.Unit).Number(code)
	return target
}

func calls(site die.Entry, callee *debuginfo.Function) bool {
	target := cmp.Or(site.Attr(dwarf.AttrCallOrigin).Entry(), site.Origin())
	if target.Has(dwarf.AttrLowpc) || target.Has(dwarf.AttrRanges) {
		return target == callee.DIE
	}
	linkerName := func(e die.Entry) string { return cmp.Or(e.Find(dwarf.AttrLinkageName).Text(), e.Name()) }
	return target.Valid() && linkerName(target) == linkerName(callee.DIE)
}
