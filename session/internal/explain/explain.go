// Package explain walks from a failure back to its cause.
//
// A failure rule recognises what went wrong, and gives the leads: the values that it turned on. A trail follows each lead
// back through its copies and its arithmetic, and asks of each step why its line ran. On the way, every load and store is shown
// to the access rules, and the first that proves one wrong ends the walk. A rule reports only what it has read from the replay.
// If none applies, the steps are the facts at the least distance from the failure, and the last says why the walk stopped.
package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols/spelling"
)

// Kind is a kind of failure.
type Kind string

// The kinds.
const (
	Crash    Kind = "crash"
	Abort    Kind = "abort"
	Panic    Kind = "panic"
	Deadlock Kind = "deadlock"
	Hang     Kind = "hang"
	Exit     Kind = "exit"
	None     Kind = "none"
)

// Role says what part a step plays.
type Role string

// The roles.
const (
	Failed    Role = "failure"
	Tested    Role = "test"
	Copied    Role = "copy"
	Stored    Role = "store"
	Computed  Role = "computed"
	Differ    Role = "difference"
	Began     Role = "origin"
	Overran   Role = "overrun"
	Stale     Role = "stale"
	Unset     Role = "unset"
	Allocated Role = "allocated"
	Freed     Role = "freed"
	Checked   Role = "check"
	Raced     Role = "race"
	Waiting   Role = "waits"
	Holding   Role = "holds"
	Called    Role = "call"
	Looping   Role = "loop"
)

// MaxSteps is the most that an explanation has.
const MaxSteps = 12

// Step is one fact. Its texts are escaped.
type Step struct {
	inspect.Site
	Who    waits.Who
	Role   Role
	Text   string
	Source string   // the line, if it is at hand
	Values []string // "n = 3", for what the line names, before the step
	Caller string   // "main at list.c:40": the next frame out in own code

	end       string // why the chain would end here; it is said only if the step is the last
	isOwn     bool   // the site is in own code
	worth     worth
	isMoved   bool   // its line is in doubt
	isBlank   bool   // its line is no statement
	isThin    bool   // its function is so short that what it does is up to the caller
	resultOf  string // the function whose result the step receives, if it does just that
	inSummary bool   // so it must stay
	chain     int    // that of the lead on which it was found
	distance  distance
	toReason  distance // what it adds to ask why the line ran; 0 if that is not asked
}

// Explanation is the chain from a failure back to its cause, or as far as it could be followed.
type Explanation struct {
	Kind    Kind
	Summary string
	Proven  bool // a rule has found a mistake
	Steps   []Step
}

// Cause returns the step to look at first: one that a rule has found wrong, else where a value began, else the last.
func (e Explanation) Cause() int {
	for _, role := range []Role{Overran, Stale, Unset, Raced, Freed, Holding, Called, Began} {
		nearest := -1
		for n, s := range e.Steps {
			// Of calls, only one that recurs is a cause.
			if s.Role == role && (role != Called || s.distance == 0 && e.Proven) && (nearest < 0 || s.distance < e.Steps[nearest].distance) {
				nearest = n
			}
		}
		if nearest >= 0 {
			return nearest
		}
	}
	return max(len(e.Steps)-1, 0)
}

// Failure is what went wrong at the replay's position.
type Failure struct {
	Kind     Kind
	Headline string
	Focus    inspect.Focus
	Waits    waits.Report // of a hang or a deadlock
}

// failureRules are tried in order, each at the failure. One that does not apply returns nil.
var failureRules = []func(*inquiry) *finding{
	deadlock, sanitizedAccess, stackOverflow, busyLoop, blocked, divisionByZero, badFree, damagedHeap, badJump, badAddress, badStatus, failedCondition,
}

// accessRules are tried in order on each load and store of a value that is being followed.
var accessRules = []func(*inquiry, *access) *finding{
	freedBlock, pastBlock, pastArray, overReturnAddress, stalePointer, intoNextBlock, returnedFrame, deadFrame, neverSet, neverSetInGo, changedAfterCheck,
}

// finding is what a rule has found out.
type finding struct {
	steps []Step
	cause string // empty if the steps prove none
	// remark goes into the summary if there is no cause. It is a fact that may be no mistake, such as where a null came from.
	remark string
	// doubtful marks what sound programs do too. It is the cause only if the failure turned on nothing else.
	doubtful bool
	// mayBeMeant marks a zero that the language gives. It is never more than a remark.
	mayBeMeant bool
}

// insert adds a step after the first and before those that are older, unless it is there.
func (f *finding) insert(s Step) {
	n := slices.IndexFunc(f.steps[1:], func(other Step) bool { return newestFirst(s, other) < 0 })
	if n < 0 {
		n = len(f.steps) - 1
	}
	if !slices.ContainsFunc(f.steps, s.isAt) {
		f.steps = slices.Insert(f.steps, n+1, s)
	}
}

// insertNew inserts those of some steps whose lines are not there.
func (f *finding) insertNew(steps []Step) {
	for _, s := range steps {
		if !onLineOf(f.steps, s) {
			f.insert(s)
		}
	}
}

// Explain starts from a failure at the replay's position, and leaves the replay anywhere.
func Explain(ctx context.Context, r *cursor.Replay, h *heap.Heap, failure Failure) (Explanation, error) {
	e := Explanation{Kind: failure.Kind, Summary: failure.Headline}
	if failure.Kind == None {
		return e, nil
	}
	q, cancel := newInquiry(ctx, r, h, failure)
	defer cancel()
	found := &finding{steps: []Step{q.failed("").ending("ttd has no rule that leads further back")}}
	for _, rule := range failureRules {
		if !q.travel.seek(q.travel.start) {
			break
		}
		if f := rule(q); f != nil {
			found = f
			break
		}
	}
	if found.cause == "" || found.doubtful {
		found = q.withEarlierDamage(found)
	}
	found = q.withSurroundings(q.withInterleaving(found))
	steps := shortened(found.steps)
	q.checkLines(steps)
	nameOthers(steps)
	if err := q.travel.fatal(ctx); err != nil {
		return e, err
	}
	e.Steps, e.Proven = steps, found.cause != ""
	if e.Proven {
		e.Summary += "; " + found.cause
	} else if found.remark != "" {
		e.Summary += "; " + found.remark
	}
	last := &e.Steps[len(e.Steps)-1]
	if q.travel.err != nil && !e.Proven {
		last.end = "the search was cut off here: " + q.travel.whyStopped()
	}
	last.Text += "; " + spelling.Escape(cmp.Or(last.end, "ttd followed it no further"))
	return e, nil
}

// nameOthers says who makes each step that the one who failed does not, unless its text does.
func nameOthers(steps []Step) {
	for n, s := range steps {
		if s.Who != steps[0].Who && s.Who != (waits.Who{}) && !strings.HasPrefix(s.Text, s.Who.String()) {
			steps[n].Text = "in " + s.Who.String() + ", " + s.Text
		}
	}
}

// ending notes why the chain goes no further.
func (s Step) ending(why string) Step {
	s.end = why
	return s
}

func (s Step) isAt(other Step) bool { return s.At == other.At && s.Own == other.Own }

func newestFirst(a, b Step) int {
	return cmp.Or(cmp.Compare(b.At.Position.Event, a.At.Position.Event), b.At.Position.Compare(a.At.Position))
}
