package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
)

// damagedHeap goes from a failure within the allocator back to the write that damaged its records.
func damagedHeap(q *inquiry) *finding {
	if q.blocks.allocatorFrame(q.travel.here()) < 0 {
		return nil
	}
	first := q.failed("the allocator fails")
	q.failedInAllocator = true
	// What the allocator tripped on is the best evidence, if its code can be followed.
	for _, rule := range []func(*inquiry) *finding{badAddress, failedCondition} {
		if !q.travel.seek(q.travel.start) {
			return nil
		}
		if found := rule(q); found != nil && found.cause != "" {
			if n := slices.IndexFunc(found.steps, func(s Step) bool { return s.Role == Overran || s.Role == Stale }); n >= 0 {
				first.Text += " on what " + placeOf(found.steps[n].Own) + " wrote"
				return &finding{steps: slices.Concat([]Step{first}, found.steps[n:]), cause: found.cause}
			}
		}
	}
	q.failedInAllocator = false
	if found := q.earlierDamage(false); found != nil {
		first.Text += "; the heap was first misused in " + placeOf(found.steps[0].Own) + ", though ttd has not shown that this is what the allocator failed on"
		found.cause = "before that, " + found.cause
		found.steps = slices.Insert(found.steps, 0, first)
		return found
	}
	return &finding{steps: []Step{first.ending("ttd found no write that damaged it")}}
}

// withEarlierDamage adds a misuse of the heap to a chain that proves nothing for certain. One that has bent the program's logic is on no
// chain of values.
func (q *inquiry) withEarlierDamage(chain *finding) *finding {
	const longestRun engine.Tick = 50_000_000 // a check takes several times a replay
	var ticks engine.Tick
	for _, image := range q.travel.replay.Recording.File.Images() {
		ticks += image.End.Tick - image.Start.Tick
	}
	s := q.travel.visit(q.travel.start)
	if s == nil || ticks > longestRun || !slices.Contains([]Kind{Crash, Abort, Exit}, q.failure.Kind) || s.stack.Program.IsGo() || !q.heap.HasAllocator(s.stack.Program) {
		return chain
	}
	damage := q.earlierDamage(true)
	if damage == nil || !before(damage.steps[0].At.Position, q.travel.start) {
		return chain
	}
	for i := 1; i < len(chain.steps); i++ {
		chain.steps[i].distance += toBackground
	}
	if first := damage.steps[0]; first.Role == Overran && first.Who == s.who && first.At.Position.PC == q.travel.start.PC && !q.travel.returnsBetween(first.At.Position, q.travel.start) {
		damage.steps[0].Text += "; the same instruction goes on until it fails"
		return &finding{steps: slices.Concat(chain.steps, damage.steps), cause: damage.cause}
	}
	damage.steps[0].Text += "; ttd has not shown that this led to the failure"
	return &finding{steps: slices.Concat(chain.steps, damage.steps), remark: "earlier, and perhaps unrelated, " + damage.cause}
}

// misuse tells of a mistake in the words of the check that found it.
func (q *inquiry) misuse(f heap.Finding) *finding {
	const near = 32
	role, text := Stale, f.Summary()
	if f.Kind == heap.Overflow {
		role = Overran
	}
	// The nearest block may have nothing to do with an access that is far from it.
	isFar := role == Overran && min(f.Block.Addr-f.Span.Addr, f.Span.Addr-f.Block.Addr-engine.Addr(f.Block.Size)) > near && f.Span.Len <= near
	if isFar {
		text = fmt.Sprintf("an access to %#x, which is in no block", uint64(f.Span.Addr))
	}
	steps := []Step{q.blocks.heapStep(f.Site.At.Position, role, "%s", text)}
	if f.Block.Freed != nil && role == Stale {
		steps = append(steps, q.blocks.heapStep(f.Block.Freed.At.Position, Freed, "the block is freed here"))
	}
	if !isFar {
		steps = append(steps, q.blocks.heapStep(f.Block.Allocated.At.Position, Allocated, "allocates the block").ending("its life begins here"))
	}
	return &finding{steps: steps, cause: fmt.Sprintf("%s misused the heap: %s", placeOf(steps[0].Own), text)}
}

// earlierDamage finds the first mistake that a check of the heap sees, with or without reads, which cannot harm an allocator.
func (q *inquiry) earlierDamage(reads bool) *finding {
	if q.travel.err != nil || q.checked {
		return nil
	}
	q.checked, q.travel.origins, q.travel.searched = true, 0, 0
	check, err := q.heap.Check(q.travel.ctx, false)
	if !q.travel.ok(err) {
		return nil
	}
	all, err := q.heap.Findings(q.travel.ctx, q.travel.replay.Engine, check)
	if !q.travel.ok(err) {
		return nil
	}
	for _, f := range all {
		if at := f.Site.At.Position; at.Image != q.travel.start.Image || f.Access == heap.Read && !reads || f.Access == heap.Fault || f.Block == nil {
			continue
		}
		a := &access{span: engine.Span{Addr: f.Span.Addr, Len: 1}, at: f.Site.At.Position, stores: f.Access == heap.Write, byCall: true, lead: &lead{}}
		if end := f.Block.Addr + engine.Addr(f.Block.Size); f.Kind == heap.Overflow && f.Span.Contains(end) {
			a.span.Addr = end
		}
		for _, rule := range []func(*inquiry, *access) *finding{freedBlock, pastBlock} {
			if f.Access != heap.Write && f.Access != heap.Read {
				break
			} else if found := rule(q, a); found != nil {
				return found
			}
		}
		found := q.misuse(f)
		if b := q.blocks.nearest(a.at, f.Block.Addr); f.Kind == heap.DoubleFree && b != nil && b.Addr == f.Block.Addr && b.FreedBy(a.at) {
			return q.afterFreeing(found.steps[:1], b, found.cause+", by ", func() []lead { return q.pointers.wrongPointerOf(a) })
		}
		return q.withBackground(found, func() ([]Step, []lead) { return nil, q.pointers.wrongPointerOf(a) })
	}
	return nil
}
