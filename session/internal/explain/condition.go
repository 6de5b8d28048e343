package explain

import (
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// raising matches the functions that only carry a failure out, although they can return.
var raising = lazy.Regexp(`^(runtime\.(gopanic|goPanic|panic|throw|fatal|sigpanic|raise|exit|system)|testing\.|log\.|os\.Exit|` +
	`(core|std)::(panicking|rt|sys|process)|_*(GI_)?_*(pthread_kill|raise|gsignal|abort|kill|libc_message|assert|cxa_|run_exit|exit)|_Unwind_)`)

// panicEntries are where a panic has been decided on, whichever library raised it.
var panicEntries = []string{
	"runtime.gopanic", "runtime.throw", "runtime.fatal", "std::panicking::panic_with_hook", "std::panicking::rust_panic_with_hook",
}

// failedCondition finds the test that led to an abort, a panic or an exit, and follows the values in it.
func failedCondition(q *inquiry) *finding {
	const maxTried = 6
	if signal := q.travel.replay.Signal(); q.failure.Kind == Crash && signal != nil && !signal.Fault {
		return nil // it was sent
	}
	if q.failure.Kind == Panic && q.travel.replay.Signal() == nil {
		q.forwardToPanic()
	}
	at, s := q.travel.replay.Position(), q.travel.here()
	if s.who != q.travel.first.Who {
		return nil
	}
	for n, tried := 0, 0; s != nil && s.stack.Frame(n) != nil && tried < maxTried; n++ {
		if !mayDecide(s, n) || q.failedInAllocator && !q.heap.InAllocator(s.stack.Program, engine.Addr(s.stack.PCOf(n))) {
			continue
		}
		tried++
		if test := q.decisions.decision(s, n); test != nil {
			return q.pursueTest(test)
		}
		s = q.travel.visit(at)
	}
	return nil
}

// mayDecide reports whether frame n is a machine frame that could have chosen not to fail.
func mayDecide(s *scene, n int) bool {
	frame := s.stack.Frame(n)
	if frame.Inlined || frame.Tail || frame.Signal || s.stack.OwnFrame(0) >= 0 && s.stack.OwnFrame(n) < 0 && !s.hostsOwn(n) {
		return false
	}
	if s.hostsOwn(n) {
		return true
	}
	// Nor does what such a function calls, which may have no name.
	for m := n; m == n || m < s.stack.OwnFrame(0); m++ {
		if raising().MatchString(s.stack.Frame(m).Function) {
			return false
		}
	}
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
	return ok && f.Returns()
}

// hostsOwn reports whether a machine frame, or a call inlined into it, is the program's own.
func (s *scene) hostsOwn(n int) bool {
	first := n
	for first > 0 && s.stack.Frame(first-1).Inlined {
		first--
	}
	own := s.stack.Find(first, (*symbols.Frame).IsOwn)
	return own >= 0 && own <= n
}

func (q *inquiry) pursueTest(test *scene) *finding {
	steps := []Step{q.failed(""), test.tested()}
	if !sameLine(steps[0].Site, test.site) && trap().MatchString(q.failure.Headline) {
		return q.knownToFail()
	}
	// A compiler gives all the checks that fail in one way a single call, with the line of one of them.
	if check := checking().FindString(steps[0].Source); check != "" && check == checking().FindString(steps[1].Source) && test.isInDoubt() &&
		steps[0].Own.Function == steps[1].Own.Function && steps[0].Own.File == steps[1].Own.File && !sameLine(steps[0].Site, test.site) {
		steps[0].Own.Line, steps[0].Source, steps[0].Values = steps[1].Own.Line, steps[1].Source, nil
	}
	return q.pursue(steps, test.leads(lead{}, test.usage().Operands...))
}

// checking matches the macro that a line begins with.
var checking = lazy.Regexp(`^([A-Z][A-Z_0-9]+|assert) ?\(`)

// forwardToPanic goes from the call in own code on to where the panic begins, since a library may have made the test.
func (q *inquiry) forwardToPanic() {
	s := q.travel.here()
	entries := inspect.EntriesOf(s.stack.Program, engine.Condition{Thread: s.who.TID}, panicEntries...)
	hit, err := q.travel.replay.Engine.Run(q.travel.ctx, engine.RunOptions{Direction: engine.Forward, Probes: engine.Probes{Breakpoints: breakpointsAt(entries)}})
	if q.travel.ok(err) && (hit.Cause != engine.AtBreakpoint || q.travel.here().who != s.who) {
		q.travel.seek(q.travel.start)
	}
}

// trap matches the failures that a compiler plants where an operation is not allowed.
var trap = lazy.Regexp(`^SIGILL|^panic: runtime error: (index|slice bounds|integer divide)`)

// knownToFail follows what a line names, when it fails with no test of its own: the compiler has known its values.
func (q *inquiry) knownToFail() *finding {
	t := q.newTrail([]Step{q.failed("")}, nil)
	s := q.travel.visit(q.travel.start)
	if s == nil {
		return nil
	}
	from := lead{path: t.start, forked: true}
	for _, m := range s.line().mentions() {
		if !m.whole || s.line().assigns(m.text) && m.span.Len == 0 {
			continue
		} else if value, err := m.value.Uint(); err == nil && m.span.Len == 0 {
			t.declared(from, s, m.text, fmt.Sprint(value), foreseen)
		} else if input, ok := s.inputOf(m); ok {
			t.enqueue(from, s.leads(from, input))
		}
	}
	return t.run()
}
