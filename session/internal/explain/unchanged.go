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
	if load.at.Tick-load.writer.At.Tick > moment && (!isLocal || !l.sound) {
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
	assignment := regexp.MustCompile(`((?:\w+(?:\.|->))*\b` + member[1] + `)(?:, [\w.]+)* ?[-+|&]?=[^=]`)
	writer := t.q.travel.stepAt(since, Stored, "")
	files, function := t.q.filesAt(load.at, since), ""
	if s := t.q.travel.visit(load.at); s != nil && isLocal {
		files, function = []string{s.site.Own.File}, s.site.Own.Function
	}
	for _, skip := range t.q.skipsIn(files, function, assignment, since, load.at) {
		if skip.ran || skip.line == writer.Own.Line && skip.file == writer.Own.File {
			continue
		}
		s := t.q.travel.visit(skip.at)
		if s == nil {
			return
		}
		from, place := *l, assignment.FindStringSubmatch(skip.code)[1]
		if v := s.line().evaluate(place); v == nil || !s.isMapped(spanOf(v).Addr) {
			from.distance += toSkipped // it may be another object's
		} else if !spanOf(v).Contains(load.span.Addr) {
			continue
		}
		t.tellSkip(from, s, fmt.Sprintf("the assignment to %s on line %d", place, skip.line))
	}
}
