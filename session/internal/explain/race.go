package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// handingOver names the functions by which a thread leaves work to another, and so expects changes.
var handingOver = []string{"pthread_create", "pthread_join", "runtime.newproc", "sync.(*WaitGroup).Wait"}

// meeting names those by which it waits for another. A value that it had only looked at, and not tested, may well change meanwhile.
var meeting = []string{"pthread_barrier_wait", "pthread_cond_wait", "sem_wait", "runtime.chanrecv1", "runtime.chanrecv2", "runtime.selectgo"}

// changedAfterCheck proves that another thread stored a value between two reads of it, by different instructions of one call.
func changedAfterCheck(q *inquiry, a *access) *finding {
	if a.stores || a.writer == nil || a.writer.Stored.Len == 0 || a.writer.At.Image != a.at.Image || q.travel.exhausted() {
		return nil
	}
	s := q.travel.visit(a.at)
	if s == nil || !s.hasOwn() || len(s.Recording.Image(a.at.Image).Threads) == 1 {
		return nil
	}
	reader, tid := s.who, s.site.At.TID
	var live []call
	for n := s.stack.OwnFrame(0); n >= 0 && len(live) < 3; n = s.stack.OwnFrame(n + 1) {
		live = append(live, callOf(s.stack.Frame(n)))
	}
	use := s.step(Copied, "%s reads %s again, and gets %s", reader, a.what(), a.lead.shown())
	if s = q.travel.visit(a.writer.At); s == nil || s.who == reader || !s.hasOwn() {
		return nil
	}
	writer := s.who
	change := s.step(Raced, "%s stores %s in %s", writer, a.lead.shown(), a.what())
	// The search below is long if there was no earlier read, so first see that there was a call to make one.
	if focus, err := reader.Focus(s.Moment); err != nil || !slices.ContainsFunc(live, q.travel.sceneOf(focus).isIn) {
		return nil
	}
	watch := engine.Watch{Span: a.span, Access: engine.Reads, Condition: engine.Condition{Thread: tid}}
	hit, found := q.travel.runBack(a.at, engine.Probes{Watches: []engine.Watch{watch}})
	if !found || !before(hit.At, a.writer.At) || hit.At.PC == a.at.PC {
		return nil
	}
	earlier := a.lead.Input
	earlier.Value = hit.Old
	if s = q.travel.visit(hit.At); s == nil || s.who != reader || word(earlier) == word(a.lead.Input) {
		return nil
	}
	if sameLine(s.site, use.Site) { // an optimiser makes two of a loop's test
		return nil
	}
	expected := handingOver
	if !s.line().statement.IsCheck() && !s.line().names("return") {
		expected = slices.Concat(handingOver, meeting)
	}
	if _, isMeant := q.travel.firstHit(hit.At, a.at, inspect.EntriesOf(s.stack.Program, engine.Condition{Thread: tid}, expected...)...); isMeant {
		return nil
	} else if s = q.travel.visit(hit.At); s == nil {
		return nil
	}
	check := s.step(Checked, "%s reads %s, and gets %s; it does not look again before the use", reader, a.what(), a.lead.notation.of(earlier))
	// The check may be in a function that the user of the value has called, or the other way round.
	for n, tried := s.stack.OwnFrame(0), 0; n >= 0 && tried < 2; n, tried = s.stack.OwnFrame(n+1), tried+1 {
		if slices.Contains(live, callOf(s.stack.Frame(n))) {
			if !q.travel.outlives(s, n, a.at) {
				return nil
			}
			cause := fmt.Sprintf("%s changed %s in %s, between two reads by %s", writer, a.what(), placeOf(change.Own), reader)
			return &finding{steps: []Step{use, change, check}, cause: cause, doubtful: true}
		}
	}
	return nil
}
