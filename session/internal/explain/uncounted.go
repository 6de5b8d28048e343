package explain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
)

// uncounted tells of the latest test that passed by a line which counts down what a step waits for, or sets a promise.
// Unlike a wake-up, that is missed for good, however long before the wait it was and however often the line has run since.
func (t *trail) uncounted(l lead, wait Step, name string) {
	const maxLines = 4
	counts := regexp.MustCompile(`\b` + name + `(\.|->)(Done|count_down)\(|sem_post\(.*\b` + name + `\b|(\.|->)set_value\(`)
	lines := t.q.travel.linesLike(wait.Own.File, counts)
	for _, line := range lines[:min(len(lines), maxLines)] {
		if test := t.q.lastSkip(line); test != nil && test.hasOwn() {
			t.tellSkip(l, test, fmt.Sprint("line ", line.line))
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
	source := q.travel.sources.linesOf(program, line.file)
	var tests []engine.Breakpoint
	for _, pc := range slices.Sorted(maps.Keys(past)) {
		// The end of a loop round the line passes it by too, and is meant to.
		if at := program.InstructionAt(uint64(pc)); at.File == line.file && at.Line <= len(source) && at.Line > 0 && !flow.StatementAt(at.File, source, at.Line).IsLoop() {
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
