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
	s := q.travel.sceneOf(q.failure.Focus)
	if !q.outOfStack(s) {
		return nil
	}
	found, outcome := &finding{steps: []Step{q.failed("the stack has run out")}}, "was used up"
	if q.failure.Kind == Hang {
		found.steps[0], outcome = q.failed("the stack has grown to "+bytesText(s.goStackInUse())), "keeps growing"
	}
	calls, depth := repeatedCalls(s)
	largest, size, all := largestFrame(s, depth)
	if calls == nil && q.failure.Kind == Hang {
		return nil
	} else if calls == nil || depth < deep && size > all/2 {
		step := s.inFrame(largest).step(Called, "has the largest frame, of %s; the others have %d in all", bytesText(size), all-size)
		cause := fmt.Sprintf("the stack ran out, with %s in the frame of %s", bytesText(size), Brief(s.stack.Describe(largest).Function))
		return &finding{steps: []Step{found.steps[0], step}, cause: cause}
	}
	found.cause = "the stack " + outcome + " by recursion through " + placeOf(calls[len(calls)-1].Own)
	early := q.earlyRecursion(s, calls)
	if early != nil {
		calls = early
	}
	calls[len(calls)-1].end = "none of them has returned"
	if found.steps = append(found.steps, calls...); early == nil && q.failure.Kind == Hang {
		return found
	}
	// What matters is why it went deeper, and with what. Where the stack ran out is chance.
	found.steps[0].toReason, found.steps[0].isThin = 0, false
	t := q.newTrail(found.steps, nil)
	t.recurs = true
	for n := 1; n < len(found.steps); n++ {
		t.later(lead{path: found.steps[:n+1], distance: toIndex, aside: true, forked: true}, found.steps[n].At.Position, t.arguments)
	}
	behind := t.run()
	behind.cause = cmp.Or(behind.cause, found.cause)
	return behind
}

// deep is how many frames are looked at.
const deep = 2000

// repeatedCalls tells of the calls in own code that many of the innermost frames make.
func repeatedCalls(s *scene) (steps []Step, depth int) {
	const manyTimes = 16
	times := map[symbols.Location]int{}
	var calls []int // the innermost frame of each
	for ; depth < deep && s.stack.Frame(depth) != nil; depth++ {
		f := s.stack.Frame(depth)
		if times[f.Location]++; times[f.Location] == 1 && f.IsOwn() {
			calls = append(calls, depth)
		}
	}
	for _, n := range calls {
		if count := times[s.stack.Frame(n).Location]; count >= manyTimes {
			steps = append(steps, s.inFrame(n).step(Called, "makes this call in %d of the innermost %d frames", count, depth))
		}
	}
	return steps, depth
}

// hugeStack is more than sound Go needs, and enough for its copies to slow every search.
const hugeStack = 16 << 20

func (s *scene) goStackInUse() uint64 {
	if stack := s.frame().GoStack(); stack != nil {
		return stack.End - min(s.frame().CFA, stack.End)
	}
	return 0
}

// earlyRecursion returns the same calls of a goroutine at a time when its stack was not yet huge, or nil.
func (q *inquiry) earlyRecursion(s *scene, calls []Step) []Step {
	const parts = 1 << 10 // of the run, most of which has gone in copying the stack
	if s.goStackInUse() < hugeStack {
		return nil
	}
	for ticks := q.travel.length() / parts; ticks > 0 && ticks < q.travel.length(); ticks *= 2 {
		if s = q.hangerAt(q.travel.earlier(q.travel.start, q.travel.length()-ticks)); s == nil {
			continue
		} else if s.goStackInUse() >= hugeStack {
			break
		}
		if early, depth := repeatedCalls(s); depth == deep && len(early) == len(calls) && onLineOf(early, calls[0]) && q.travel.here().who == s.who {
			return early
		}
	}
	return nil
}

func (q *inquiry) outOfStack(s *scene) bool {
	if s.stack.Program.IsGo() {
		const deeperThanSound = 1000
		running := q.travel.here()
		grows := running.stack.Find(0, func(f *symbols.Frame) bool { return slices.Contains(stackGrowers, f.Function) }) >= 0
		return strings.Contains(q.failure.Headline, "fatal error: stack overflow") || q.failure.Kind == Hang && s.goStackInUse() >= hugeStack ||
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
