package eval

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/unwind"
)

// argument returns what the function was given when it was entered, from the caller's note of what it passed.
func (s *Scope) argument(a dwarfexpr.Argument) ([]byte, error) {
	if s.Function == nil {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	callee := routine{s.module, s.Function.Outermost()}
	if s.frame.Exact && s.site == callee.Entry && !a.Pointee && !a.Parameter.Valid() {
		return s.registerBytes(a.Register)
	}
	from := s.enteredBy
	if from == nil {
		from = s.findCall(callee)
	}
	if from == nil {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	for parameter := range from.call.Children() {
		if passes(parameter, a) {
			return from.caller.context(from.caller.module, from.call.Unit).Bytes(debuginfo.Passed(parameter, a.Pointee))
		}
	}
	return nil, dwarfexpr.ErrOptimisedOut
}

// calling is a call, and the scope in which its notes are read.
type calling struct {
	caller *Scope
	call   debuginfo.Call
}

// findCall returns the call that entered the frame's function, or nil if there is any doubt which that was.
func (s *Scope) findCall(callee routine) *calling {
	frame := s.stack.Frame(s.frame.Index + 1)
	if frame == nil || frame.Module == nil || frame.Exact || s.nested >= maxNested {
		return nil
	}
	caller := InFrame(s.stack, frame, frame.Module.Info().FunctionAt(frame.Site()-frame.Module.Bias))
	caller.nested = s.nested + 1
	call, ok := caller.currentCall()
	if !ok {
		return nil
	}
	path, ok := onlyTailPath(s.Space, caller.targets(call), callee)
	if !ok {
		return nil
	}
	from := &calling{caller, call}
	for _, jump := range path {
		// At its jump a function has given back the caller's registers, and has only the return address on the stack.
		left := &unwind.Frame{Index: frame.Index, Registers: frame.Registers, Module: jump.module, CFA: s.frame.CFA}
		left.Registers.Set(machine.RSP, s.frame.CFA-8)
		left.Registers.Set(machine.RIP, jump.call.End()+jump.module.Bias)
		between := InFrame(s.stack, left, jump.Function)
		between.nested, between.enteredBy = caller.nested, from
		from = &calling{between, jump.call}
	}
	return from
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

// targets returns the functions that the frame's call can have gone to.
func (s *Scope) targets(call debuginfo.Call) []routine {
	code := call.Target()
	if len(code) == 0 {
		return callees(s.Space, s.module, call)
	}
	target, err := s.context(s.module, call.Unit).Number(code)
	if m := s.Space.At(target); err == nil && m != nil {
		if f := m.Info().FunctionAt(target - m.Bias); f != nil && f.Entry == target-m.Bias {
			return []routine{{m, f}}
		}
	}
	return nil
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
				for _, address := range m.Implementations(symbol) {
					found = append(found, routine{m, m.Info().FunctionAt(address)})
				}
				return found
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

// tailCall is a jump that a function ends with.
type tailCall struct {
	routine
	call debuginfo.Call
}

// onlyTailPath returns the tail calls that lead from one of some functions to another, if there is provably just one way.
// Any other, such as a loop back to the function itself, would have passed other arguments.
func onlyTailPath(in *space.Space, starts []routine, goal routine) (path []tailCall, ok bool) {
	budget, found := 256, 0
	var looped []routine
	var explore func(reached []routine, sofar []tailCall) bool
	explore = func(reached []routine, sofar []tailCall) bool {
		for _, r := range reached {
			budget--
			if r.Function == nil || budget < 0 {
				return false
			}
			if r == goal {
				path, found = slices.Clone(sofar), found+1
			}
			if slices.ContainsFunc(sofar, func(t tailCall) bool { return t.routine == r }) {
				looped = append(looped, r)
				continue
			}
			for _, call := range r.Calls() {
				if call.Tail && !explore(callees(in, r.module, call), append(sofar, tailCall{r, call})) {
					return false
				}
			}
		}
		return len(reached) > 0
	}
	if !explore(starts, nil) || found != 1 {
		return nil, false
	}
	return path, !slices.ContainsFunc(path, func(t tailCall) bool { return slices.Contains(looped, t.routine) })
}
