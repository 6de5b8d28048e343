package explain

import (
	"maps"
	"regexp"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/waits"
)

// uncounted tells of the latest test that passed by a line which counts down what a step waits for, or sets a promise.
// Unlike a wake-up, that is missed for good, however long before the wait it was and however often the line has run since.
func (t *trail) uncounted(l lead, wait Step, name string) {
	const maxLines = 4
	counts := regexp.MustCompile(`\b` + name + `(\.|->)(Done|count_down)\(|sem_post\(.*\b` + name + `\b|(\.|->)set_value\(`)
	lines := t.q.travel.linesLike(wait.Own.File, wait.Own.Line, counts)
	for _, line := range lines[:min(len(lines), maxLines)] {
		if test := t.q.lastSkip(line); test != nil && test.hasOwn() {
			t.tellSkip(l, test, line.from(test))
		}
	}
}

// lastSkip goes back to the latest comparison that passed a line by, among the last few that could have. It may return nil.
func (q *inquiry) lastSkip(line skip) *scene {
	const maxTests = 64
	if !q.travel.seek(q.travel.start) || !q.travel.affords(q.travel.start) {
		return nil
	}
	program := q.travel.replay.Program()
	past := guardsOf(program, placesOf(program, line.file, line.line, ""))
	var tests []engine.Breakpoint
	for _, pc := range slices.Sorted(maps.Keys(past)) {
		// The end of a loop round the line passes it by too, and is meant to.
		if at := program.InstructionAt(uint64(pc)); at.File == line.file && at.Line > 0 && !q.travel.statementAt(pc).IsLoop() {
			tests = append(tests, engine.Breakpoint{Addr: pc})
		}
	}
	for from, n := q.travel.start, 0; n < maxTests && tests != nil; n++ {
		hit, found := q.travel.runBack(from, engine.Probes{Breakpoints: breakpointsAt(tests)})
		if !found {
			break
		} else if q.leadsTo(hit, past[hit.At.PC]) {
			return q.decisions.backToComparison()
		}
		from = hit.At
	}
	return nil
}

// counted tells of the lines that last changed the count of a wait group, each once.
func (t *trail) counted(l *lead) {
	const maxChanges = 16
	wait, all := l.path[len(l.path)-1], t.q.failure.Waits.Waits
	n := slices.IndexFunc(all, func(w waits.Wait) bool { return w.Who == wait.Who && w.Count != 0 })
	if n < 0 {
		return
	}
	var told []Step
	for was, is := range t.q.travel.countChanges(all[n].Count, engine.Position{}, t.q.travel.start, maxChanges) {
		s := t.q.travel.here()
		if step := s.step(Stored, "%stakes the count of the wait group from %d to %d", s.by(), was, is); s.hasOwn() && !onLineOf(told, step) {
			told = append(told, step)
			t.add(new(*l), step)
		}
	}
}
