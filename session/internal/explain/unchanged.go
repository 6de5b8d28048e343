package explain

import (
	"fmt"
	"regexp"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// askWhyUnchanged queues the search for tests that passed by a store to what is loaded, since a value may be wrong by being old.
func (t *trail) askWhyUnchanged(l lead, load *access, isLocal bool) {
	const moment = 2
	if (l.direct || load.at.Tick-load.writer.At.Tick > moment) && (!isLocal || !l.sound) {
		t.later(l.besides(toSkipped), load.at, func(from *lead) { t.skippedStore(from, load, load.writer.At, isLocal) })
	}
}

var lastMember = lazy.Regexp(`(?:\.|->|^|^len\()(\w+)\)?$`)

// ownVariable picks the variable from the name of a part of it.
var ownVariable = lazy.Regexp(`^(?:len\()?(\w+)`)

// skippedStore tells of the tests between two moments that passed by a line which assigns to the member that a load reads.
func (t *trail) skippedStore(l *lead, load *access, since engine.Position, isLocal bool) {
	member := lastMember().FindStringSubmatch(load.name)
	if member == nil {
		return
	}
	if whole := ownVariable().FindStringSubmatch(load.name); isLocal && whole != nil {
		member[1] = "(?:" + member[1] + "|" + whole[1] + ")"
	}
	assignment := regexp.MustCompile(`((?:\w+(?:\.|->))*\b` + member[1] + `)(?:(?:, [\w.]+)* ?[-+|&]?=[^=]| ?\+\+| ?--)`)
	writer := t.q.travel.stepAt(since, Stored, "")
	files, function := t.q.filesAt(load.at, since), ""
	reader := t.q.travel.stepAt(load.at, Copied, "")
	if isLocal {
		files, function = []string{reader.Own.File}, reader.Own.Function
	}
	for _, skip := range t.q.skipsIn(files, function, assignment, since, load.at) {
		if skip.line == writer.Own.Line && skip.file == writer.Own.File {
			continue
		}
		s := t.q.travel.visit(skip.at)
		if s == nil {
			return
		}
		from, place := *l, assignment.FindStringSubmatch(skip.code)[1]
		v, test := s.line().evaluate(place), s.line().statement
		isKnown := v != nil && s.isMapped(spanOf(v).Addr)
		isOther := isKnown && !spanOf(v).Contains(load.span.Addr)
		if skip.ran && isOther && place != load.name && s.site.Own.Function == reader.Own.Function && s.site.Own.Line == skip.line {
			t.add(&from, s.step(Stored, "changes %s, which is not the %s that %s reads", place, load.name, lineFrom(s, reader)))
		}
		if skip.ran || isOther || test.IsLoop() && (s.site.Own.File != skip.file || test.Is(test.At(skip.line)) || !test.Encloses(test.At(skip.line))) {
			continue
		}
		if !isKnown { // it may be another object's
			from.distance += toSkipped
		}
		if test.IsLoop() { // every loop ends
			from.distance += toGuard
		}
		t.tellSkip(from, s, fmt.Sprintf("the assignment to %s on %s", place, skip.from(s)))
	}
}
