package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// passing describes a copy.
func passing(s *scene, accesses []*access) (step Step, worthTelling bool) {
	if len(accesses) == 0 || !s.hasOwn() || s.inPrologue() {
		return step, false
	}
	a := accesses[0].asWritten()
	if s.onStack(a.span.Addr) && (a.name == "" || s.inLibrary() && !a.stores) {
		return step, false
	}
	if a.stores && a.alias == "" && s.onStack(a.span.Addr) && s.stack.Program.IsGo() && s.frame().MayBeStale() && s.line().statement.IsLoop() {
		return step, false // a register is put away
	}
	if a.stores && a.span.Len == a.lead.Size && s.line().assignsOther(a.alias, a.lead.Input) {
		return step, false
	}
	if a.stores {
		s = s.storing(a.span)
	}
	if s == nil || !a.stores && !s.mayLoad(a.name) {
		return step, false
	}
	if step = s.step(Stored, "%s%s", s.by(), a.deed()); !a.stores {
		if s.isJust(a.span) {
			step = s.step(Copied, "%sreads %s from %s", s.by(), s.loaded(a), a.what())
		}
		step.Role = Copied
	}
	// A function's own variables matter less than what it reaches through a pointer.
	switch local := s.isLocal(a.span.Addr); {
	case !a.stores && a.span.Len == 1 && choosing().MatchString(s.line().code) && !s.line().statement.IsCheck() && !s.line().statement.IsLoop():
		step.distance = toOperand
	case moving().MatchString(s.callee()):
		step.distance, step.toReason, step.isThin = forHandover, 0, false
	case !a.stores && s.line().names("return") && s.isGlobal(a.span.Addr), a.stores && !local && failing().MatchString(a.name):
		step.toReason = toChoice // an error is as good as a constant
	case local && a.stores:
		step.distance = forVariable + a.lead.copies
		a.lead.copies++
	case local && a.lead.sound:
		step.distance = farthest
	case local:
		step.distance, step.worth = forHandover, slight
	case !a.stores:
		step.distance = forCall
	}
	return step, true
}

// moving matches the functions that give a whole container more room.
var moving = lazy.Regexp(`realloc$|growslice`)

// failing matches the name of a member that keeps an error.
var failing = lazy.Regexp(`(?i)(\.|->)err(or|no)?(\.\(\w+\))?$`)

func (s *scene) isGlobal(addr engine.Addr) bool {
	_, is := s.stack.Program.SymbolAt(uint64(addr))
	return is
}

// isLocal reports whether an address is in the frame of the scene's own call, or below it.
func (s *scene) isLocal(addr engine.Addr) bool {
	holds := func(v *symbols.Value) bool { return spanOf(v).Contains(addr) }
	// Go keeps its arguments in the caller's frame.
	return s.onStack(addr) && (uint64(addr) < s.frame().CFA || s.stack.Program.IsGo() && slices.ContainsFunc(s.frame().Arguments(), holds))
}
