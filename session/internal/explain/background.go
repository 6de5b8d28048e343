package explain

import (
	"slices"
)

// backgroundLeads limits the search for what lay behind a mistake that has been proven.
const backgroundLeads = 12

// withBackground adds to a finding, whose first step is the mistake, the history of some values that led to it.
// If that has a mistake of its own, the earlier one is the cause.
func (q *inquiry) withBackground(found *finding, gather func() ([]Step, []lead)) *finding {
	if q.inBackground || q.travel.exhausted() {
		return found
	}
	q.inBackground = true
	defer func() { q.inBackground = false }()
	tests, leads := gather()
	if len(leads) == 0 {
		return found
	}
	for i := range leads {
		leads[i].aside = true
	}
	behind := q.pursue(slices.Concat(found.steps[:1], withoutRepeats(tests)), leads)
	if behind.cause != "" {
		return behind
	}
	var more []Step
	for _, s := range behind.steps[1:] {
		if !slices.ContainsFunc(found.steps, func(known Step) bool { return sameLine(known.Site, s.Site) }) {
			s.cost++
			more = append(more, s)
		}
	}
	rest := slices.Concat(found.steps[1:], more)
	slices.SortStableFunc(rest, newestFirst)
	if n := len(rest) - 1; n >= 0 && rest[n].end == "" {
		rest[n] = rest[n].ending("ttd followed it no further")
	}
	found.steps = slices.Concat(found.steps[:1], rest)
	return found
}
