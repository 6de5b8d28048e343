package explain

import (
	"slices"

	"github.com/ttd/ttd/symbols/spelling"
)

// worth is how much a step says, beside another on its line.
type worth int

const (
	slight worth = iota - 2 // it only hands on a function's own variable, or a pointer that nothing is known against
	plain                   // it only says that the line ran
	usual
	great // it is a test that says more than where its operands began
)

// withoutIdle lets a step that says little give its place to a better one on its line.
func withoutIdle(steps []Step) []Step {
	better := func(idle Step) int {
		return slices.IndexFunc(steps, func(s Step) bool {
			return idle.worth < usual && s.worth > idle.worth && sameLine(s.Site, idle.Site) && s.Who == idle.Who
		})
	}
	for _, level := range []worth{slight, plain} {
		for _, s := range steps {
			if n := better(s); n >= 0 && s.worth == level {
				steps[n].distance = min(steps[n].distance, s.distance)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return better(s) >= 0 })
}

// withoutRepeats keeps one step of each run on one line.
func withoutRepeats(steps []Step) (kept []Step) {
	for _, s := range steps {
		n := len(kept) - 1
		for n > 0 && kept[n].Role == Called && kept[n].At == kept[n-1].At { // the call that a step is in does not end its run
			n--
		}
		if n < 0 || !sameLine(kept[n].Site, s.Site) || kept[n].Who != s.Who {
			kept = append(kept, s)
			continue
		}
		nearest := min(s.distance, kept[n].distance)
		// Where an operand or an index began says less than the store of the value itself.
		isSideline := s.chain != kept[n].chain && (kept[n].Role == Stored || kept[n].Role == Began)
		if kept[n].inSummary && !s.inSummary {
			continue
		} else if s.inSummary || (s.Role == Began && !isSideline || s.Role == Unset) && kept[n].worth < great || s.Role == Differ || kept[n].Role == Copied {
			kept[n] = s
		} else if s.resultOf != "" && s.chain == kept[n].chain && kept[n].Role == Stored && kept[n].resultOf == "" {
			kept[n].Text, kept[n].resultOf = kept[n].Text+", which comes from "+spelling.Escape(s.resultOf), s.resultOf
		}
		kept[n].distance = nearest
	}
	return kept
}
