package work

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// trial runs a script against a queue on a fake clock, and returns what ran to its end.
func trial(t *testing.T, script func(q *Queue, submit func(name string, kind Kind, takes time.Duration))) (done string) {
	synctest.Test(t, func(t *testing.T) {
		var log []string
		g := NewGroup(t.Context())
		q := NewQueue(g, func(context.Context) { log = append(log, "refresh") })
		script(q, func(name string, kind Kind, takes time.Duration) {
			q.Submit(Job{Kind: kind, Run: func(ctx context.Context) {
				select {
				case <-time.After(takes):
					log = append(log, name)
				case <-ctx.Done():
				}
			}})
			synctest.Wait()
		})
		time.Sleep(time.Hour)
		g.Close()
		done = strings.Join(log, " ")
	})
	return done
}

func TestQueue(t *testing.T) {
	type submitter = func(string, Kind, time.Duration)
	for want, script := range map[string]func(*Queue, submitter){
		"step1 refresh step2 step3 refresh": func(_ *Queue, submit submitter) {
			submit("step1", Slow, time.Millisecond)
			submit("step2", Slow, time.Millisecond)
			submit("step3", Slow, time.Millisecond)
		},
		"newest refresh": func(_ *Queue, submit submitter) {
			submit("long", Seek, time.Minute)
			submit("step", Slow, time.Second)
			submit("stale", Seek, time.Second)
			submit("newest", Seek, time.Second)
		},
		"brief refresh newest refresh": func(_ *Queue, submit submitter) {
			submit("brief", Seek, grace/2)
			submit("newest", Seek, time.Second)
		},
		"long refresh print refresh seek refresh": func(_ *Queue, submit submitter) {
			submit("long", Seek, time.Minute)
			submit("print", Kept, time.Second)
			submit("seek", Seek, time.Second)
		},
		"refresh": func(q *Queue, submit submitter) {
			submit("long", Slow, time.Minute)
			submit("print", Kept, time.Second)
			q.Cancel()
		},
	} {
		if got := trial(t, script); got != want {
			t.Errorf("ran %q, want %q", got, want)
		}
	}
}

func TestSlotDropsReplacedResults(t *testing.T) {
	g := NewGroup(t.Context())
	defer g.Close()
	var slot Slot
	var got []int
	for n := range 3 {
		slot.Start(g, func(_ context.Context, post func(func())) { post(func() { got = append(got, n) }) })
	}
	for g.Reading() {
		results, _ := g.Results()
		for _, result := range results {
			result()
		}
	}
	if !slices.Equal(got, []int{2}) {
		t.Errorf("got %v", got)
	}
}

func TestPanicEndsTheGroup(t *testing.T) {
	g := NewGroup(t.Context())
	new(Slot).Start(g, func(context.Context, func(func())) { panic("broken") })
	if _, err := g.Results(); !errors.As(err, &Panic{}) || !strings.Contains(err.Error(), "broken") {
		t.Errorf("got %v", err)
	}
}
