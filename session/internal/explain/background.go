package explain

import "slices"

// withBackground adds to a finding, whose first step is the mistake, the history of some values that led to it.
func (q *inquiry) withBackground(found *finding, gather func() ([]Step, []lead)) *finding {
	return q.behind(found, func(t *trail, from lead) {
		tests, leads := gather()
		t.gathered(from, tests, leads)
	})
}

// gathered adds some tests, and queues some leads, that branch off from a lead.
func (t *trail) gathered(from lead, tests []Step, leads []lead) {
	for i := range leads {
		leads[i].aside = true
		leads[i].distance += from.distance
	}
	for _, test := range tests {
		t.add(&from, test)
	}
	t.enqueue(from, leads)
}

// behind adds to a finding why its lines ran, and what comes of the searches that ask queues. If that has a mistake of its own,
// the earlier one is the cause.
func (q *inquiry) behind(found *finding, ask func(t *trail, from lead)) *finding {
	const maxMistakes = 2
	if q.backgrounds == maxMistakes || q.backgrounds > 0 && found.doubtful || q.travel.exhausted() {
		return found
	}
	q.backgrounds++
	defer func() { q.backgrounds-- }()
	t := q.newTrail(found.steps[:1:1], nil)
	t.known = found.steps[1:]
	for n, s := range t.known {
		// Only the outermost of the calls that wrap an allocator has a reason of its own.
		if isOutermost := n+1 == len(t.known) || t.known[n+1].Role != Called; isOutermost && !wrapsAllocation(t.known[:n+1]) {
			t.askWhy([]Step{found.steps[0], s}, s.distance)
		}
	}
	ask(t, lead{path: t.start, distance: toBackground, aside: true})
	earlier := t.run()
	if earlier.cause != "" {
		return earlier
	}
	more := slices.DeleteFunc(earlier.steps[1:], func(s Step) bool { return onLineOf(found.steps, s) })
	found.steps = append(found.steps, more...)
	slices.SortStableFunc(found.steps[1:], newestFirst)
	return found
}

// wrapsAllocation reports whether the last of some steps is a call on the way to an allocation, whose reason does not matter.
func wrapsAllocation(steps []Step) bool {
	for _, s := range slices.Backward(steps) {
		if s.Role != Called {
			return s.Role == Allocated
		}
	}
	return false
}
