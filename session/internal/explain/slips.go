package explain

import (
	"strings"

	"github.com/ttd/ttd/session/internal/lazy"
)

// A store that is missing has often gone to the wrong place, in a statement beside one that the chain has.

// slipsBeside looks at the statements that run with the scene's, for one that might have been meant to set a member: it names that,
// or it assigns to what another then assigns to again.
func (s *scene) slipsBeside(member string) (steps []Step) {
	first, last := s.line().statement.Run()
	assigners := map[string]int{}
	for n := first; n <= last; n++ {
		line := s.onLine(n).line()
		place := line.assigned()
		if place == "" || strings.HasSuffix(place, "]") { // the same text may be another element
			continue
		}
		switch isTarget := strings.HasSuffix(place, "."+member) || strings.HasSuffix(place, "->"+member); {
		case isTarget:
		case line.namesMember(member):
			steps = append(steps, s.bySource(n, Copied, "names %s, and assigns to %s", member, place))
		case assigners[place] != 0 && strings.Count(line.code, place) == 1 && (n-assigners[place] < nextLines || s.onLine(assigners[place]).line().code == line.code):
			steps = append(steps,
				s.bySource(n, Stored, "assigns to %s again", place),
				s.bySource(assigners[place], Stored, "assigns to %s, as line %d does", place, n))
		}
		assigners[place] = n
	}
	return steps
}

// freedArgument picks what a line passes to a function that frees.
var freedArgument = lazy.Regexp(`realloc ?\((\w+(?:(?:\.|->)\w+)*),|(?:\(|, ?|delete ?(?:\[\])? ?)(\w+(?:(?:\.|->)\w+|\[\w+\])+)\)?;$`)

// leftDangling tells of a statement that follows the scene's, and might have been meant to replace the pointer whose block that frees.
func (s *scene) leftDangling() (steps []Step) {
	const farthestBelow = 6
	parts := freedArgument().FindStringSubmatch(s.line().code)
	if parts == nil || s.line().assigned() == parts[1]+parts[2] {
		return nil
	}
	freed := parts[1] + parts[2]
	for n := s.site.Own.Line + 1; n <= s.site.Own.Line+farthestBelow; n++ {
		line := s.onLine(n).line()
		switch place := line.assigned(); {
		case place == freed:
			return nil
		case place == "" && line.code != "" && line.code != "}" && !(parts[1] != "" && line.statement.IsCheck()):
			return steps
		case strings.HasSuffix(line.code, " "+freed+";"):
			steps = []Step{s.bySource(n, Copied, "reads %s, and does not replace it, after line %d has freed its block", freed, s.site.Own.Line)}
		case steps == nil && nulling().MatchString(line.code) && identifier().FindString(place) == identifier().FindString(freed):
			steps = []Step{s.bySource(n, Stored, "clears %s, and not %s, whose block line %d has freed", place, freed, s.site.Own.Line)}
		}
	}
	return steps
}

var nulling = lazy.Regexp(`= ?(NULL|nullptr);$`)
