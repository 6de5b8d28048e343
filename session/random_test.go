package session

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
)

var walkLength = flag.Int("walk", 60, "how many commands each random walk gives")

// TestRandomWalks checks what holds of every step, wherever it starts, while other goroutines read the recording.
func TestRandomWalks(t *testing.T) {
	moves := strings.Fields("step step next next finish nexti stepi")
	for _, source := range []string{
		"programs/signal_nested_altstack.c", "programs/thread_queue_order.c", "programs/single_unwind.cc", "programs/go_channels_gc.go",
	} {
		t.Run(source, func(t *testing.T) {
			d := debug(t, source).followingSource()
			defer readAlongside(d)()
			random := rand.New(rand.NewPCG(1, 2))
			for n := range *walkLength {
				if n%10 == 0 {
					d.ask("goto %d%%", 30+random.IntN(70))
					threads := d.ask("threads").Threads
					d.ask("thread %d", threads[random.IntN(len(threads))].TID)
				}
				command, direction := moves[random.IntN(len(moves))], Forward
				if random.IntN(2) == 0 {
					command, direction = "reverse-"+command, Backward
				}
				checkStep(d, command, direction)
			}
		})
	}
}

func checkStep(d driver, command string, direction Direction) {
	before := d.State()
	r := d.try(command)
	after := d.State()
	what := fmt.Sprintf("%s from %+v (frame %d) to %+v", command, before.At, before.Frame.Number, after.At)
	order := after.Position.Compare(before.Position) * int(direction)
	switch {
	case !r.OK && (order != 0 || !strings.Contains(r.Error, "outermost")):
		d.Errorf("%s: %s", what, r.Error)
	case order < 0:
		d.Errorf("%s went the wrong way", what)
	case r.Stop != "done":
	case order == 0 && after.focus.Hidden == before.focus.Hidden:
		d.Errorf("%s went nowhere", what)
	case after.TID != before.TID && (before.Goroutine == 0 || after.Goroutine != before.Goroutine):
		d.Errorf("%s changed thread", what)
	}
}

func readAlongside(d driver) (stop func()) {
	ctx, cancel := context.WithCancel(d.Context())
	var readers sync.WaitGroup
	readers.Go(func() {
		for range 20 {
			at := d.State().Position
			line, err := d.Timeline(ctx, at.Image)
			if err == nil {
				_, err = line.Strip(ctx, 0, 1, 80)
			}
			if err == nil {
				_, err = d.Events(ctx, nil, at.Event, Backward, 20)
			}
			if err == nil {
				_, err = d.Session.Output(ctx, at, 20)
			}
			d.Complete("p wit")
			if err != nil && ctx.Err() == nil {
				d.Errorf("reading during a move: %v", err)
			}
		}
	})
	return func() {
		cancel()
		readers.Wait()
	}
}
