package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
)

// onlyTests matches a line that is a condition with no call in it.
var onlyTests = lazy.Regexp(`^\W*(else )?if\b([^(]|\W\(|len\()*[){]\s*$|^case .*:$`)

// setting describes an instruction that holds a constant.
func setting(s *scene, link engine.Link, value, target string) Step {
	line := s
	if link.Stored.Len > 0 && !s.isLocal(link.Stored.Addr) {
		line = s.storing(link.Stored)
	}
	// What a test compares with is in its own instruction.
	if line == nil || s.isInDoubt() && (!line.line().maySpell(value) || link.Stored.Len == 0 && onlyTests().MatchString(line.line().code)) {
		step := s.step(Began, "has an instruction that sets the value %s%s, which the compiler may have moved from another line", value, target)
		step.isMoved = true
		return step
	}
	return line.step(Began, "%ssets the value %s%s", s.by(), value, target)
}

// constant ends a lead at the instruction that holds its value.
func (t *trail) constant(l lead, s *scene, link engine.Link, set Step) {
	user := l.path[len(l.path)-1]
	inRegister, nearby := link.Stored.Len == 0, user.Own.Function == set.Own.Function && user.At.Position.Tick-link.At.Tick <= 1
	isReturned := inRegister && s.hasOwn() && !s.inLibrary() && !s.isMapped(engine.Addr(word(l.Input))) && (user.Own.Function != set.Own.Function || !nearby)
	set.toReason = toChoice
	// What a library's lookup finds, or fails to, is up to its arguments.
	if s.hasOwn() && s.site.Own.Number > 0 && !l.aside && !l.sound && inRegister {
		t.askWhatItWasGiven(l, s)
	}
	switch {
	case inRegister && sameLine(user.Site, set.Site) && s.setsTruth(l):
		t.askWhy(append(slices.Clip(l.path), set), l.distance-min(l.distance, toChoice))
		return
	case inRegister && nearby && user.Role == Stored: // an optimiser gives a constant to whichever line is first to need it
		set, set.Role, set.distance, set.toReason = user, Began, 0, toChoice
	case inRegister && sameLine(user.Site, set.Site) && t.namedConstant(l, s):
		return
	case inRegister && l.forked && (sameLine(user.Site, set.Site) || !s.line().maySpell(l.shown())):
		return
	case s.inLibrary():
		set.toReason = toReason[Stored]
	case !inRegister && l.forked && l.aside:
		set.toReason = toReason[Freed]
	}
	if isReturned && t.returns(l, s) {
		if s = t.q.travel.visit(link.At); s == nil {
			return
		}
		// A result that is passed up through many callers says the same at each, and only its first cause matters.
		if t.demoteTest(l.path) {
			l.distance -= min(l.distance, toOperand+toChoice)
		}
		if t.chosen(l, s, set) {
			return
		}
		set.distance = forVariable
	}
	site := set.Site
	if set.isMoved {
		site.Own.Line = 0
	}
	t.began(l, site, "the value "+l.shown()+" was set in ")
	t.add(&l, set.ending("a constant has no earlier source"))
}

// setsTruth reports whether a lead's constant is the outcome of && or ||, which unoptimised code reaches by jumps.
func (s *scene) setsTruth(l lead) bool {
	return word(l.Input) <= 1 && !s.mayBeMoved() && choosing().MatchString(s.line().code)
}

var choosing = lazy.Regexp(`&&|\|\|`)

// returns reports whether the scene's call ends with a lead's value as its result, before that is used. An inlined one may have.
func (t *trail) returns(l lead, s *scene) (is bool) {
	if is = s.site.Own.Inlined; !is {
		t.q.travel.returnOf(s.stack.Frame(0), s.Position(), l.at, func(result uint64) { is = isIn(l.Input, result) || s.stack.Program.IsGo() })
	}
	return is
}

// demoteTest makes the latest test on a path count for less, and reports whether there is one.
func (t *trail) demoteTest(path []Step) bool {
	for _, test := range slices.Backward(path) {
		if test.Role != Tested && test.Role != Began {
			continue
		}
		n := slices.IndexFunc(t.steps, func(s Step) bool { return s.At == test.At && s.Role == test.Role })
		if n >= 0 && t.steps[n].distance == test.distance {
			t.steps[n].distance += forResult
		}
		return true
	}
	return false
}

// namedConstant tells of a variable on the scene's line that has a lead's value, although the compiler has not had to read it.
func (t *trail) namedConstant(l lead, s *scene) bool {
	return slices.ContainsFunc(s.line().mentions(), func(m mention) bool {
		value, err := m.value.Uint()
		return err == nil && m.whole && isIn(l.Input, value) && !s.line().assigns(m.text) && t.declared(l, s, m.text, l.shown(), foreseen)
	})
}

const foreseen = "the compiler has worked that out beforehand"

// declared tells where a variable of the scene's own frame is declared, and reports whether that is known.
func (t *trail) declared(l lead, s *scene, name, value, end string) bool {
	steps := s.declaration(s.site.Own.Number, name, "declares %s, which is %s at line %d", name, value, s.site.Own.Line)
	for _, step := range steps {
		step.Role = Began
		t.add(&l, step.ending(end))
	}
	return steps != nil
}

// chosen tells of the test that made a call return a constant, if the constant's own line cannot be trusted. A compiler gives
// all the returns of one constant a single instruction, with the line of just one of them, and may run it before any test.
func (t *trail) chosen(l lead, s *scene, set Step) bool {
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(0))
	if !ok || set.Own.Inlined || !s.mayBeMoved() {
		return false
	}
	var test *scene
	text := "makes the test that chooses the value %s"
	if t.testsAfter(l, set, f) {
		test, text = t.q.decisions.backToComparison(), "makes its call's last test, after the value %s has been set"
	} else if s = t.q.travel.visit(set.At.Position); s != nil {
		test = t.q.decisions.decision(s, 0)
		if test != nil && test.site.Own.Function == set.Own.Function && uint(set.Own.Line-test.site.Own.Line) <= nextLines && set.Source != "}" {
			return false
		}
	}
	if test == nil || !test.hasOwn() {
		return false
	}
	step := test.testStep(Began, text, l.shown())
	step.toReason = toReason[Tested]
	from := l.besides(toChoice)
	t.began(l, test.site, "the value "+l.shown()+" was chosen in ")
	t.add(&l, step)
	t.enqueue(l, test.leads(from, test.usage().Operands...))
	return true
}

// testsAfter goes to the last test that a call makes between a step and its return, if that is before a lead's use.
func (t *trail) testsAfter(l lead, set Step, f flow.Graph) bool {
	s := t.q.travel.visit(set.At.Position)
	if s == nil {
		return false
	}
	end, returns := t.q.travel.returnOf(s.stack.Frame(0), set.At.Position, l.at, func(uint64) {})
	if !returns || !t.q.travel.seek(end) || !t.q.travel.stepBack() {
		return false
	}
	s = t.q.travel.here()
	return f.Holds(s.Position().PC) && t.q.decisions.backInCall(s, 0, f, f.Choices()) && before(set.At.Position, t.q.travel.replay.Position())
}
