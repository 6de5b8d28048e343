package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/waits"
)

// awaited picks the name of a condition variable or a channel from the line that waits for it.
var awaited = lazy.Regexp(`(?i)wait\w*\(&?(?:\w+(?:\.|->))*(\w+),|(\w+)(?:\.|->)(?:wait\w*\(|get\(\))|sem_wait\(&?(?:\w+(?:\.|->))*(\w+)|<- ?(?:\w+\.)*(\w+)`)

func awaitedIn(line string) string {
	if parts := awaited().FindStringSubmatch(line); parts != nil {
		return strings.Join(parts[1:], "")
	}
	return ""
}

// unsignalled tells of the tests that have passed by a line which would have ended a wait, and of the latest wake-up of another.
func (t *trail) unsignalled(l *lead, name string) {
	wakes := regexp.MustCompile(`(?i)(signal|broadcast|post|close)\w*\(.*\b` + name + `\b|\b` + name + `(\.|->)(signal|broadcast|notify|done)|\b` + name + ` ?<-`)
	wait := l.path[len(l.path)-1]
	if !t.q.backToWait(wait) {
		return
	}
	since := t.q.travel.replay.Position()
	t.uncounted(*l, wait, name)
	for _, skip := range t.q.skipsIn([]string{wait.Own.File}, "", wakes, since, t.q.travel.start) {
		if s := t.q.travel.visit(skip.at); s != nil && !skip.ran {
			t.tellSkip(*l, s, "the wake-up on "+skip.from(s))
		}
	}
	t.changedSince(l, wait, since)
}

// backToWait goes back to the call in which a step waits.
func (q *inquiry) backToWait(wait Step) bool {
	s := q.travel.revisit(wait)
	if s == nil {
		return false
	}
	pc := s.stack.PCOf(wait.Own.Number)
	f, ok := flow.At(s.stack.Program, pc)
	return ok && q.decisions.backInCall(s, wait.Own.Number, f, []engine.Addr{f.Start(engine.Addr(pc))})
}

// wakers are the functions that signal a condition variable.
var wakers = []string{"pthread_cond_signal", "pthread_cond_broadcast", "sync.(*Cond).Signal", "sync.(*Cond).Broadcast"}

// wokeAnother tells of the latest wake-up of the very condition variable that a path's last step waits for, since it began to.
func (t *trail) wokeAnother(l *lead) {
	const size = 48 // of a pthread_cond_t
	wait, all := l.path[len(l.path)-1], t.q.failure.Waits.Waits
	n := slices.IndexFunc(all, func(w waits.Wait) bool { return w.Who == wait.Who && w.Kind == waits.Condition })
	if n < 0 || !t.q.backToWait(wait) {
		return
	}
	since, entries := t.q.travel.replay.Position(), inspect.EntriesOf(t.q.travel.replay.Program(), engine.Condition{}, wakers...)
	for from, tries := t.q.travel.start, 0; tries < MaxSteps; tries++ {
		hit, found := t.q.travel.runBackTo(since, from, engine.Probes{Breakpoints: breakpointsAt(entries)})
		if !found {
			return
		} else if s := t.q.travel.here(); uint64(all[n].Addr)-word(s.argument(1)) < size {
			t.add(l, s.step(Called, "signals the condition variable, after which %s still waits", wait.Who))
			return
		}
		from = hit.At
	}
}

// changedSince tells of a store in what a waiter tested before its wait, and of the next wake-up after that.
func (t *trail) changedSince(l *lead, wait Step, since engine.Position) {
	s := t.q.travel.visit(since)
	if s == nil {
		return
	}
	// What it waits for is named by the test that the wait is under, which may take several lines.
	const farthestAbove = 24
	goal, mentioned := s.line().statement, []mention(nil)
	for line := wait.Own.Line - 1; line > max(wait.Own.Line-farthestAbove, 0); line-- {
		if test := s.onLine(line).line(); test.statement.IsLoop() && test.statement.Encloses(goal) {
			mentioned = append(mentioned, test.mentions()...)
			if line == test.statement.Line() {
				break
			}
		}
	}
	var watches []engine.Watch
	notations := make([]notation, len(mentioned))
	for n, m := range mentioned {
		notations[n] = notationOf(m.value)
		if _, isNumber := m.value.Integer(); m.whole && (isNumber || m.value.Type == "bool") && m.span.Len > 0 && !s.isLocal(m.span.Addr) {
			watches = append(watches, engine.Watch{ID: n, Span: m.span})
		}
	}
	if watches == nil { // the test may be in a function, or be passed to the wait
		t.nextWake(l, wait, since, t.q.travel.start, 0)
		return
	}
	hit, found := t.q.travel.runBackTo(since, t.q.travel.start, engine.Probes{Watches: watches})
	if !found {
		return
	}
	s = t.q.travel.here()
	t.add(l, s.step(Stored, "%s stores %s in %s, which %s tested before it began to wait", s.who,
		notations[hit.ID].of(engine.Input{Value: hit.New}), mentioned[hit.ID].text, wait.Who))
	t.nextWake(l, wait, hit.At, t.q.travel.soon(hit.At), hit.TID)
}

// nextWake tells of the first wake-up between two moments, by one thread unless that is 0.
func (t *trail) nextWake(l *lead, wait Step, from, to engine.Position, by engine.TID) {
	if wake, found := t.q.travel.firstHit(from, to, inspect.EntriesOf(t.q.travel.replay.Program(), engine.Condition{Thread: by}, wakers...)...); found {
		t.add(l, t.q.travel.stepAt(wake, Called, "makes this call, after which %s still waits", wait.Who))
	}
}

// channels queues the channels that a wait names, on its line or in the cases of its select, as one may be the wrong one.
func (t *trail) channels(l *lead) {
	const maxLines = 24
	wait := l.path[len(l.path)-1]
	s := t.q.travel.revisit(wait)
	if s == nil || !s.stack.Program.IsGo() {
		return
	}
	if strings.HasPrefix(s.callee(), "runtime.chan") {
		if t.q.backToWait(wait) {
			s = t.q.travel.here()
			t.enqueue(*l, s.leads(*l, s.argument(1)))
		}
		return
	}
	head := s.line().statement
	for n := wait.Own.Line; n < wait.Own.Line+maxLines && head.Encloses(head.At(n)); n++ {
		line := s.onLine(n).line()
		if name := awaitedIn(line.code); name != "" && n > wait.Own.Line && strings.HasPrefix(line.code, "case") {
			t.later(*l, t.q.travel.start, func(l *lead) { t.unsignalled(l, name) })
		}
		for _, m := range line.mentions() {
			if !strings.Contains(line.code, "<-") || !strings.Contains(m.value.Type, "chan ") || m.span.Len != 8 {
				continue
			}
			if input, ok := s.inputAt(m.span); ok {
				t.enqueue(*l, s.leads(*l, input))
			}
		}
	}
}
