package explain

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/symbols"
)

// nextLines is how far below a test a line may be that is taken to be directly under it.
const nextLines = 3

// skip is a test that could have led to a line, which then did not run. If the line did, it is that moment instead.
type skip struct {
	at   engine.Position
	ran  bool
	file string
	line int
	code string
}

// from names the line for a reader who is at a scene.
func (k skip) from(s *scene) string {
	if s.site.Own.File == k.file {
		return fmt.Sprint("line ", k.line)
	}
	return fmt.Sprintf("line %d of %s", k.line, path.Base(k.file))
}

// skipsIn looks between two moments for the lines that match a pattern, in some files, and in one function unless that is "".
// For each it gives the latest time that the line, or a test on which it depends, has run.
func (q *inquiry) skipsIn(files []string, function string, pattern *regexp.Regexp, from, to engine.Position) (all []skip) {
	const maxLines = 8
	if from.Image != to.Image || !q.travel.seek(to) {
		return nil
	}
	program, tried := q.travel.replay.Program(), 0
	for _, file := range files {
		for _, line := range q.travel.linesLike(file, 0, pattern) {
			if tried == maxLines || q.travel.exhausted() {
				return all
			}
			if places := placesOf(program, file, line.line, function); len(places) > 0 {
				if tried++; q.lastChance(&line, places, from, to) {
					all = append(all, line)
				}
			}
		}
	}
	return all
}

func placesOf(program *symbols.Program, file string, line int, function string) []symbols.Location {
	places, _ := program.Resolve(fmt.Sprintf("%s:%d", file, line)) // a line without code has none
	return slices.DeleteFunc(places, func(l symbols.Location) bool { return l.Line != line || function != "" && l.Function != function })
}

// linesLike returns the lines of a file that match a pattern, in order. Of many, it returns those round a line.
func (t *traveller) linesLike(file string, near int, pattern *regexp.Regexp) (all []skip) {
	const most = 64
	for n, text := range t.sources.linesOf(t.replay.Program(), file) {
		if pattern.MatchString(text) {
			if code := flow.NotCode().ReplaceAllString(text, " "); pattern.MatchString(code) {
				all = append(all, skip{file: file, line: n + 1, code: code})
			}
		}
	}
	for len(all) > most {
		if near-all[0].line > all[len(all)-1].line-near {
			all = all[1:]
		} else {
			all = all[:len(all)-1]
		}
	}
	return all
}

// maxPlaces is how many copies of a line's code are looked at.
const maxPlaces = 4

// guardsOf returns the branches on which some places depend, each with where it leads if it passes them by.
func guardsOf(program *symbols.Program, places []symbols.Location) map[engine.Addr]engine.Addr {
	past := map[engine.Addr]engine.Addr{}
	for _, place := range places[:min(len(places), maxPlaces)] {
		f, _ := flow.At(program, place.PC) // without one there are none
		maps.Copy(past, f.Guards(engine.Addr(place.PC)))
	}
	return past
}

// leadsTo reports whether the branch that the replay has been stopped at goes to an address. If so, the replay stays.
func (q *inquiry) leadsTo(branch engine.Hit, pc engine.Addr) bool {
	return q.travel.step(engine.Forward) && q.travel.replay.Position().PC == pc && q.travel.seek(branch.At)
}

// lastChance fills in a skip for the places of its line, and reports whether there is one.
func (q *inquiry) lastChance(line *skip, places []symbols.Location, from, to engine.Position) bool {
	const isLine = 1
	var nearest, all []engine.Breakpoint
	program := q.travel.replay.Program()
	past := guardsOf(program, places)
	for _, place := range places[:min(len(places), maxPlaces)] {
		all = append(all, engine.Breakpoint{ID: isLine, Addr: engine.Addr(place.PC)})
	}
	nearest = slices.Clone(all)
	for _, pc := range slices.Sorted(maps.Keys(past)) {
		isNear := uint(line.line-program.InstructionAt(uint64(pc)).Line) <= nextLines && !q.travel.statementAt(pc).IsLoop()
		if all = append(all, engine.Breakpoint{Addr: pc}); isNear {
			nearest = append(nearest, engine.Breakpoint{Addr: pc})
		}
	}
	// The test just above the line says more than the end of a loop round both.
	for _, list := range slices.CompactFunc([][]engine.Breakpoint{nearest, all}, func(a, b []engine.Breakpoint) bool { return len(a) == len(b) }) {
		hit, found := q.travel.runBackTo(from, to, engine.Probes{Breakpoints: breakpointsAt(list)})
		if !found {
			continue
		} else if line.at, line.ran = hit.At, hit.ID == isLine; line.ran {
			return true
		}
		if q.leadsTo(hit, past[hit.At.PC]) {
			s := q.decisions.backToComparison()
			line.at = q.travel.replay.Position()
			return s != nil && s.hasOwn()
		}
	}
	return false
}

// filesAt lists the source files of the innermost calls in own code, at some moments.
func (q *inquiry) filesAt(moments ...engine.Position) (files []string) {
	const deepest = 6
	for _, at := range moments {
		s := q.travel.visit(at)
		for n := 0; s != nil && n < s.site.Own.Number+deepest && s.stack.Frame(n) != nil; n++ {
			if f := s.stack.Frame(n); f.IsOwn() && f.Line > 0 && !slices.Contains(files, f.File) {
				files = append(files, f.File)
			}
		}
	}
	return files
}

// tellSkip tells of a test that passed a line by, and queues its operands.
func (t *trail) tellSkip(l lead, test *scene, line string) {
	if key := (linkKey{at: test.Position()}); !t.seen[key] && test.mayTest() {
		t.seen[key] = true
		step := test.testStep(Tested, "makes the test that passes by %s", line)
		step.worth = great
		t.addTest(l, test, step)
	}
}
