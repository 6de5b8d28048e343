package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// stackOverflow shows the calls that repeat on a stack which has run out, or else its largest frame.
func stackOverflow(q *inquiry) *finding {
	const deep, manyTimes = 2000, 16
	s := q.travel.sceneOf(q.failure.Focus)
	if !q.outOfStack(s) {
		return nil
	}
	times, depth := map[symbols.Location]int{}, 0
	var calls []int // the innermost frame of each call in own code
	for ; depth < deep && s.stack.Frame(depth) != nil; depth++ {
		f := s.stack.Frame(depth)
		if times[f.Location]++; times[f.Location] == 1 && f.IsOwn() {
			calls = append(calls, depth)
		}
	}
	found, outcome := &finding{steps: []Step{q.failed("the stack has run out")}}, "was used up"
	if q.failure.Kind == Hang {
		found.steps[0], outcome = q.failed("the stack is being enlarged"), "keeps growing"
	}
	for _, n := range calls {
		if count := times[s.stack.Frame(n).Location]; count >= manyTimes {
			found.steps = append(found.steps, s.inFrame(n).step(Called, "makes this call in %d of the innermost %d frames", count, depth))
			found.cause = "the stack " + outcome + " by recursion through " + placeOf(s.describe(n))
		}
	}
	largest, size, all := largestFrame(s, depth)
	if found.cause == "" && q.failure.Kind == Hang {
		return nil
	} else if found.cause == "" || depth < deep && size > all/2 {
		step := s.inFrame(largest).step(Called, "has the largest frame, of %s; the others have %d in all", bytesText(size), all-size)
		cause := fmt.Sprintf("the stack ran out, with %s in the frame of %s", bytesText(size), s.stack.Describe(largest).Function)
		return &finding{steps: []Step{found.steps[0], step}, cause: cause}
	}
	last := &found.steps[len(found.steps)-1]
	*last = last.ending("none of them has returned")
	if q.failure.Kind == Hang { // a search would copy a huge stack again and again
		return found
	}
	// What matters is why it went deeper, and with what. Where the stack ran out is chance.
	found.steps[0].toReason = 0
	t := q.newTrail(found.steps, nil)
	t.recurs = true
	for n := 1; n < len(found.steps); n++ {
		t.later(lead{path: found.steps[:n+1], distance: toIndex, aside: true, forked: true}, q.travel.start, t.arguments)
	}
	behind := t.run()
	behind.cause = cmp.Or(behind.cause, found.cause)
	return behind
}

func (q *inquiry) outOfStack(s *scene) bool {
	if s.stack.Program.IsGo() {
		const deeperThanSound = 1000
		running := q.travel.here()
		grows := running.stack.Find(0, func(f *symbols.Frame) bool { return slices.Contains(stackGrowers, f.Function) }) >= 0
		return strings.Contains(q.failure.Headline, "fatal error: stack overflow") ||
			(grows || callsNext(s, "runtime.morestack")) && s.stack.Frame(deeperThanSound) != nil
	}
	addr, faults := q.memoryFault()
	sp := engine.Addr(s.register(symbols.RSP))
	below, ok := inspect.MappingAt(s.View().Mappings(), sp-inspect.RedZone)
	// A frame or stack pointer that was overwritten leaves no caller to be found.
	return faults && (!ok || !below.Write) && addr >= sp-inspect.RedZone && uint64(addr) < s.stack.Frame(0).CFA && s.stack.Frame(1) != nil
}

var stackGrowers = []string{"runtime.newstack", "runtime.morestack"}

// callsNext reports whether the instruction calls a function whose name begins so.
func callsNext(s *scene, prefix string) bool {
	const longest = 15
	pc := s.Position().PC
	branches := engine.Branches(s.stack.Program.Code(symbols.Range{Start: uint64(pc), End: uint64(pc) + longest}), pc)
	return len(branches) > 0 && branches[0].PC == pc && strings.HasPrefix(s.stack.Program.LocationAt(uint64(branches[0].Target)).Function, prefix)
}

// largestFrame returns the largest of the innermost frames, its size, and that of them all.
func largestFrame(s *scene, depth int) (largest int, size, all uint64) {
	below := s.register(symbols.RSP)
	for n := range depth {
		if f := s.stack.Frame(n); f.CFA > below {
			if f.CFA-below > size {
				largest, size = n, f.CFA-below
			}
			below = f.CFA
		}
	}
	return largest, size, below - s.register(symbols.RSP)
}

// arguments queues what the call of a path's last step has passed in registers.
func (t *trail) arguments(l *lead) {
	call := l.path[len(l.path)-1]
	s := t.q.travel.revisit(call)
	if s == nil || call.Own.Number == 0 || s.stack.Frame(call.Own.Number-1).Inlined {
		return
	}
	count := min(len(s.stack.Frame(call.Own.Number-1).Arguments()), followedArguments)
	if t.q.travel.backToCall(s.stack, call.Own.Number-1) {
		s = t.q.travel.here()
		for n := 1; n <= count; n++ {
			t.enqueue(*l, s.leads(*l, s.argument(n)))
		}
	}
}
