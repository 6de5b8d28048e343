package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/session/internal/heap"
)

// damagedHeap goes from a failure within the allocator back to the write that damaged its records.
func damagedHeap(q *inquiry) *finding {
	if q.allocatorFrame(q.here()) < 0 {
		return nil
	}
	first := q.failed("the allocator fails")
	// What the allocator tripped on is the best evidence, if its code can be followed.
	for _, rule := range []func(*inquiry) *finding{badAddress, failedCondition} {
		if !q.seek(q.start) {
			return nil
		}
		if found := rule(q); found != nil && found.cause != "" {
			if n := slices.IndexFunc(found.steps, func(s Step) bool { return s.Role == Overran || s.Role == Stale }); n >= 0 {
				first.Text += " on what the next step wrote"
				return &finding{steps: slices.Concat([]Step{first}, found.steps[n:]), cause: found.cause}
			}
		}
	}
	if found := q.earlierDamage(); found != nil {
		found.steps = slices.Insert(found.steps, 0, first)
		return found
	}
	return &finding{steps: []Step{first.ending("ttd found no write that damaged it")}}
}

// earlierDamage finds the latest mistake that a check of the heap sees, among those that can harm an allocator.
func (q *inquiry) earlierDamage() *finding {
	if q.err != nil {
		return nil
	}
	check, err := q.heap.Check(q.ctx, false)
	if !q.ok(err) {
		return nil
	}
	all, err := q.heap.Findings(q.ctx, q.replay.Engine, check)
	if !q.ok(err) {
		return nil
	}
	for _, f := range slices.Backward(all) {
		if at := f.Site.At.Position; at.Image != q.start.Image || f.Access == heap.Read || f.Access == heap.Fault || f.Block == nil {
			continue
		}
		role := Stale
		if f.Kind == heap.Overflow {
			role = Overran
		}
		steps := []Step{q.heapStep(f.Site.At.Position, role, "%s", f.Summary())}
		if f.Block.Freed != nil && role == Stale {
			steps = append(steps, q.heapStep(f.Block.Freed.At.Position, Freed, "the block is freed here"))
		}
		steps = append(steps, q.heapStep(f.Block.Allocated.At.Position, Allocated,
			"allocates the block; ttd has not shown that this mistake is the one that the allocator failed on"))
		return &finding{steps: steps, cause: fmt.Sprintf("before that, %s misused the heap: %s", placeOf(steps[0].Own), f.Summary())}
	}
	return nil
}
