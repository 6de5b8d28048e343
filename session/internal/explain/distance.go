package explain

import (
	"cmp"
	"slices"
)

// distance is how remote a fact is from the failure. Leads are followed nearest first, and the nearest steps are the ones told.
// The figures were chosen on bugs planted in real code.
type distance int

// What it adds to go from one fact to another.
const (
	toOperand      distance = 1
	toOneOfSeveral distance = 1
	toPointer      distance = 6 // from a load to what it was made through
	toIndex        distance = 4
	toSameLine     distance = 1 // from a test to another part of its condition
	toChoice       distance = 1 // from a constant to the test that chose it
	toNested       distance = 3 // from a test to the one that it is under
	toSource       distance = 5 // from a line to one that only the source shows to bear on it
	toPassedCheck  distance = 8 // a test that could only have ended the call early
	toLastCheck    distance = 3
	toLoop         distance = 4
	toBase         distance = 3 // from a sum to its pointer, when a number was added
	toGuard        distance = 2 // from a use to a test or a lock that could have kept it from going wrong
	toArgument     distance = 3 // from a library's result
	toSetUp        distance = 5
	toSkipped      distance = 4
	toBackground   distance = 3 // from a mistake that is proven to what lay behind it

	// farthest is where facts are no longer worth a reader's time, even if there is room.
	farthest distance = 13
)

// toReason is what it adds to ask why a step's line ran at all. That is not asked of the other roles.
var toReason = map[Role]distance{
	Failed: 7, Tested: 6, Stored: 9, Computed: 11, Overran: 6, Stale: 9, Unset: 9, Freed: 3, Called: 3, Waiting: 2, Holding: 8, Raced: 4, Checked: 8,
}

// toCaller is what it adds to go from a step in a thin function to its call.
var toCaller = map[Role]distance{Failed: 2, Overran: 2, Stale: 3, Waiting: 1, Holding: 1, Called: 2, Stored: 4, Began: 4}

// What a step adds for itself alone, because it says little.
const (
	forCall     distance = 3
	forVariable distance = 4 // of the function's own
	forResult   distance = 6 // it tests a constant that a callee returned
	forHandover distance = 8
	forRepeat   distance = 14 // its line has been shown
)

// pace is what each step along a lead adds. The history of a sound pointer soon leads into other business.
func (l *lead) pace() distance {
	switch {
	case l.direct && !l.sound:
		return 1
	case l.sound:
		return 3
	}
	return 2
}

func nearestFirst(steps []Step) []Step {
	return slices.SortedStableFunc(slices.Values(steps), func(a, b Step) int { return cmp.Compare(a.distance, b.distance) })
}

// shortened leaves out the remotest steps, but never the first.
func shortened(steps []Step) []Step {
	steps = slices.CompactFunc(steps, func(a, b Step) bool { return a.At.Position == b.At.Position && a.Who == b.Who && a.Text == b.Text })
	weighed := slices.Clone(steps)
	for n, s := range steps {
		// An optimiser gives such a line the code that belongs to no statement.
		if s.distance > 0 && s.isBlank && s.Role != Called {
			weighed[n].distance += farthest
		}
		for m, other := range steps {
			isNearer := !s.inSummary && (other.inSummary || other.distance < s.distance || other.distance == s.distance && m < n)
			isAlike := s.Role == Stored && s.Own.Function == other.Own.Function && s.Source == other.Source && stepsOn().MatchString(s.Source)
			addsToIt := s.Role == Differ || s.Role == Looping && m == 0
			if s.distance > 0 && isNearer && !addsToIt && (sameLine(s.Site, other.Site) || isAlike) {
				weighed[n].distance = s.distance + forRepeat
			}
		}
	}
	for steps = weighed; len(steps) > 1; {
		worst := 1
		for n := 1; n < len(steps); n++ {
			if steps[n].distance >= steps[worst].distance {
				worst = n
			}
		}
		if len(steps) <= MaxSteps && steps[worst].distance <= farthest {
			break
		}
		steps = slices.Delete(steps, worst, worst+1)
	}
	return steps
}
