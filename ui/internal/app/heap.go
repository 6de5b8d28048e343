package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/work"
)

// heapFinder asks about the heap, and has its history read in the background for the labels of pointers.
type heapFinder struct {
	session *session.Session
	screen  *screen
	prompts *prompter
	worker  *worker
	axis    *axis

	reading work.Slot
	image   session.ImageID // whose history has been asked for
}

// prepare is called whenever the panes have caught up.
func (h *heapFinder) prepare() {
	image := h.screen.image.ID
	if image == h.image || h.screen.snapshot == nil || !h.screen.snapshot.MayShowHeap() {
		return
	}
	h.image = image
	h.reading.Start(h.worker.group, func(ctx context.Context, post func(func())) {
		h.awaitIndex(ctx)
		if h.session.PrepareHeap(ctx, image) == nil { // else the panes merely say less
			post(h.relabel)
		}
	})
}

// awaitIndex leaves the processors to the indexer, which moves depend on, for as long as that gets anywhere.
func (h *heapFinder) awaitIndex(ctx context.Context) {
	const pause = 250 * time.Millisecond
	for last, now := -1.0, h.session.Progress().Indexed; now < 1 && now > last; last, now = now, h.session.Progress().Indexed {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (h *heapFinder) relabel() {
	h.screen.heapVersion++
	h.worker.refresh()
}

// findLives lists the blocks at an address, else at the selection. Else it asks.
func (h *heapFinder) findLives(address string) {
	selected := h.screen.focused().Selection()
	if address = cmp.Or(address, selected.Byte, selected.Address); address == "" {
		h.prompts.askExpression("heap blocks at: ", h.findLives)
		return
	}
	h.worker.submit(work.Slow, "Following the allocator", func(ctx context.Context) (func(), error) {
		lives, err := h.session.Lives(ctx, address)
		now := h.session.State().Position
		return func() {
			h.screen.focus(layout.Heap)
			h.screen.panes.lives.Set(address, lives, now)
			h.relabel()
		}, err
	}, nil)
}

func (h *heapFinder) check(argument string) {
	if argument != "" && argument != "leaks" {
		h.screen.report(errors.New("usage: check [leaks]"))
		return
	}
	h.worker.submit(work.Slow, "Checking the heap", func(ctx context.Context) (func(), error) {
		check, err := h.session.Check(ctx, session.CheckOptions{Leaks: argument != ""})
		return func() {
			h.screen.focus(layout.Findings)
			h.screen.panes.findings.Set(check)
			h.axis.showMarks()
		}, err
	}, nil)
}
