package eval

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/unwind"
)

// TailCall is a call that has ended in a jump to another function.
type TailCall struct {
	Site    uint64 // within the jump, or the function's entry if Unknown
	Unknown bool   // more than one of its jumps may have been taken
}

// TailCalls returns the calls that must have come between a frame and its caller, outermost first.
// The answer depends only on the two pcs.
func TailCalls(stack *unwind.Stack, callee, caller *unwind.Frame) (chain []TailCall) {
	if caller.Exact || callee.Signal || caller.Module == nil || callee.Module == nil || caller.Module.Debug() == nil {
		return nil
	}
	goal := routine{callee.Module, callee.Module.Info().FunctionAt(callee.Site() - callee.Module.Bias)}
	if goal.Function != nil && (goal.Unit.Language == debuginfo.Go || directTarget(stack.Thread, caller.PC()) == goal.Entry+goal.module.Bias) {
		return nil // as for most calls, which so need no more of the caller's debug information
	}
	if _, _, stub := callee.Module.StubSection(callee.Site() - callee.Module.Bias); stub {
		return nil // the caller's note names what the stub leads to
	}
	from := InFrame(stack, caller, caller.Module.Info().FunctionAt(caller.Site()-caller.Module.Bias))
	call, ok := from.currentCall()
	if !ok {
		return nil
	}
	var passed []routine
	for next := callees(stack.Space, caller.Module, call); len(next) == 1; {
		r := next[0]
		if r == goal || r.Function == nil || slices.Contains(passed, r) {
			break
		}
		jumps := r.jumpsTowards(stack.Space, goal)
		if len(jumps) == 0 {
			break
		}
		site := jumpSite(jumps[0])
		if len(jumps) > 1 || site == 0 || !r.listsAllJumps(stack.Space, jumps[0], goal) {
			return append(chain, TailCall{r.Entry + r.module.Bias, true})
		}
		passed, chain = append(passed, r), append(chain, TailCall{Site: site + r.module.Bias})
		next = callees(stack.Space, r.module, jumps[0])
	}
	return chain
}

// directTarget returns where the call before a return address goes, or 0 if it is not a direct one.
func directTarget(memory machine.Memory, ret uint64) uint64 {
	const direct, length = 0xe8, 5
	if code, _ := machine.Uint(memory, ret-length, length); byte(code) == direct {
		return ret + uint64(int32(code>>8))
	}
	return 0
}

func jumpSite(call debuginfo.Call) uint64 {
	if call.Return != 0 {
		return call.Return - 1
	}
	return call.Attr(dwarf.AttrCallPC).Address()
}

// jumpsTowards returns the function's tail calls, less those that cannot lead to another function.
func (r routine) jumpsTowards(in *space.Space, goal routine) (jumps []debuginfo.Call) {
	for _, call := range r.Calls() {
		if call.Tail && mayReach(in, callees(in, r.module, call), goal) {
			jumps = append(jumps, call)
		}
	}
	return jumps
}

func mayReach(in *space.Space, reached []routine, goal routine) bool {
	const maxFollowed = 64
	for i := 0; i < len(reached); i++ {
		r := reached[i]
		if r == goal || r.Function == nil || i == maxFollowed || !r.describesTailCalls() {
			return true
		}
		for _, call := range r.Calls() {
			if !call.Tail {
				continue
			}
			next := callees(in, r.module, call)
			if len(next) == 0 {
				return true
			}
			reached = append(reached, slices.DeleteFunc(next, func(r routine) bool { return slices.Contains(reached, r) })...)
		}
	}
	return len(reached) == 0
}

func (r routine) describesTailCalls() bool {
	const attrOldAllTailCalls, attrOldAllCalls dwarf.Attr = 0x2116, 0x2117
	return slices.ContainsFunc([]dwarf.Attr{dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls, attrOldAllTailCalls, attrOldAllCalls}, r.DIE.Has)
}

// listsAllJumps reports whether the only jump that may lead to a goal must have been taken. LLVM claims to list all
// calls but leaves out some, such as its own of memcpy, so its jump counts only if its target is known.
func (r routine) listsAllJumps(in *space.Space, jump debuginfo.Call, goal routine) bool {
	if strings.HasPrefix(r.Unit.Root.Attr(dwarf.AttrProducer).Text(), "GNU") {
		return r.describesTailCalls()
	}
	next := callees(in, r.module, jump)
	return r.describesTailCalls() && len(next) == 1 && next[0].Function != nil && goal.Function != nil
}
