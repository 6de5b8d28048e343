package eval

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
)

// argument returns what the function was given when it was entered, from the caller's note of what it passed.
// That note is about this call only if no tail call came in between, so anything doubtful is optimised out.
func (s *Scope) argument(a dwarfexpr.Argument) ([]byte, error) {
	if s.Function == nil {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	callee := routine{s.module, s.Function.Outermost()}
	if s.frame.Exact && s.site == callee.Entry && !a.Pointee && !a.Parameter.Valid() {
		return s.registerBytes(a.Register)
	}
	frame := s.stack.Frame(s.frame.Index + 1)
	if frame == nil || frame.Module == nil || frame.Exact || s.nested >= maxNested {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	caller := InFrame(s.stack, frame, frame.Module.Info().FunctionAt(frame.Site()-frame.Module.Bias))
	caller.nested = s.nested + 1
	call, ok := caller.currentCall()
	if !ok || !caller.calls(call, callee) || callee.mayReenter(s.Space) {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	for parameter := range call.Children() {
		if passes(parameter, a) {
			return caller.context(frame.Module, call.Unit).Bytes(debuginfo.Passed(parameter, a.Pointee))
		}
	}
	return nil, dwarfexpr.ErrOptimisedOut
}

func passes(parameter die.Entry, a dwarfexpr.Argument) bool {
	if a.Parameter.Valid() {
		named := cmp.Or(parameter.Attr(dwarf.AttrCallParameter).Entry(), parameter.Origin())
		return named.Declaration() == a.Parameter.Declaration()
	}
	where := dwarfexpr.Classify(parameter.Attr(dwarf.AttrLocation).Bytes)
	return where.Kind == dwarfexpr.IsRegister && where.Register == a.Register
}

// currentCall returns the call that the frame is in.
func (s *Scope) currentCall() (debuginfo.Call, bool) {
	if s.Function != nil {
		for _, call := range s.Function.Calls() {
			if call.Return == s.site+1 {
				return call, true
			}
		}
	}
	return debuginfo.Call{}, false
}

// calls reports whether the frame's call went straight to a function.
func (s *Scope) calls(call debuginfo.Call, callee routine) bool {
	if code := call.Target(); len(code) > 0 {
		target, err := s.context(s.module, call.Unit).Number(code)
		return err == nil && target == callee.Entry+callee.module.Bias
	}
	return slices.Contains(callees(s.Space, s.module, call), callee)
}

// routine is a function as it is loaded. Its Function is nil if it has no debug information.
type routine struct {
	module *space.Module
	*debuginfo.Function
}

// callees returns the functions that a direct call can mean: one, unless several have the name that it gives.
func callees(in *space.Space, from *space.Module, call debuginfo.Call) (found []routine) {
	e := call.Callee()
	if ranges := e.Ranges(); len(ranges) > 0 && from.IsCode(ranges[0].Start) {
		return []routine{{from, from.Info().FunctionAt(ranges[0].Start)}}
	}
	name := cmp.Or(e.Find(dwarf.AttrLinkageName).Text(), e.Find(attrOldLinkageName).Text(), e.Name())
	if name == "" {
		return nil
	}
	for _, m := range append([]*space.Module{from}, in.Modules()...) {
		for _, symbol := range m.LookupRaw(name) {
			if symbol.Kind == object.Indirect {
				return nil
			}
			if symbol.Kind == object.Function && (symbol.Global || m == from) {
				found = append(found, routine{m, m.Info().FunctionAt(symbol.Address)})
			}
		}
		if len(found) > 0 {
			break
		}
	}
	return found
}

const attrOldLinkageName dwarf.Attr = 0x2007

// mayReenter reports whether a chain of tail calls might lead from a function back to it, with other arguments.
func (r routine) mayReenter(in *space.Space) bool {
	const maxFollowed = 64
	reached := []routine{r}
	for i := 0; i < len(reached); i++ {
		if reached[i].Function == nil || i == maxFollowed {
			return true
		}
		for _, call := range reached[i].Calls() {
			if !call.Tail {
				continue
			}
			next := callees(in, reached[i].module, call)
			if len(next) == 0 || slices.Contains(next, r) {
				return true
			}
			for _, callee := range next {
				if !slices.Contains(reached, callee) {
					reached = append(reached, callee)
				}
			}
		}
	}
	return false
}
