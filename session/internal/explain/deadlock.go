package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols/spelling"
)

// deadlock shows each member of a cycle of waits, and where it took what the one before waits for.
func deadlock(q *inquiry) *finding {
	report := q.failure.Waits
	if len(report.Cycles) == 0 {
		return nil
	}
	found := &finding{}
	var members []string
	for _, n := range report.Cycles[0] {
		found.steps = append(found.steps, q.waitSteps(report.Waits[n])...)
		members = append(members, report.Waits[n].Who.String())
	}
	found.cause = fmt.Sprintf("%s wait for each other", strings.Join(members, " and "))
	if len(members) == 1 {
		found.cause = members[0] + " waits for itself"
	}
	found.steps = q.whyBlocked(found.steps, "the cycle is complete")
	return found
}

// eitherWay leaves out how a waiter wants a lock, which is not how its holder has it.
var eitherWay = strings.NewReplacer("read lock", "lock", "write lock", "lock")

func (q *inquiry) waitSteps(w waits.Wait) []Step {
	steps := []Step{q.stepOf(w.Who, w.Site, Waiting, fmt.Sprintf("%s waits: %s", w.Who, w.On))}
	for _, o := range w.Obstacles() {
		steps[0].Text += ", " + o.Text
		isQueued := func(other waits.Wait) bool {
			return other.Who == o.Who && other.Addr == w.Addr && other.Kind == waits.WriteLock
		}
		if w.Kind == waits.ReadLock && slices.ContainsFunc(q.failure.Waits.Waits, isQueued) {
			steps[0].Text = strings.TrimSuffix(steps[0].Text, o.Text) + "behind " + o.Who.String() + ", which waits to write"
		} else if o.Taken != nil {
			steps = append(steps, q.stepOf(o.Who, *o.Taken, Holding, fmt.Sprintf("%s takes %s, and keeps it", o.Who, eitherWay.Replace(w.On))))
		}
	}
	return steps
}

func (q *inquiry) stepOf(who waits.Who, site inspect.Site, role Role, text string) Step {
	if q.travel.seek(site.At.Position) {
		if focus, err := who.Focus(q.travel.replay.Moment); err == nil {
			return q.travel.sceneOf(focus).step(role, "%s", text)
		}
	}
	return Step{Site: site, Who: who, Role: role, Text: spelling.Escape(text)}
}
