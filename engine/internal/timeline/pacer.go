package timeline

import (
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

const (
	// spacing is the replay time between checkpoints where memory allows, and so about the most that a seek costs.
	spacing = 12 * time.Millisecond
	// A fork makes every page that is written next fault again. That takes faultCost, or up to coldFaultCost in a
	// virtual machine whose host has yet to provide the memory.
	faultCost, coldFaultCost = 3 * time.Microsecond, 12 * time.Microsecond
	// faultTicks is about how many ticks a program makes in the time of a fault.
	faultTicks = 1000
	// largeHeap is the memory from which the way that its pages are copied matters.
	largeHeap = 32 << 20
)

// pacer decides when a running machine takes a checkpoint, and how it copies the pages that it shares with the last.
// It reads no clock: it is told the replay time that passes.
type pacer struct {
	clock    time.Duration // replay time since the image's start, as far as it is known
	since    time.Duration // replay time since the last checkpoint
	lookAt   time.Duration // the value of since at which to look at the machine's usage again
	forkCost time.Duration // what the last fork took
	copyCost time.Duration // what it took to unshare, the faults before that included

	atFork, now replay.Usage
	copied      uint64 // bytes since the fork, other than by faults
	unshared    bool
	habit       habit
	parallel    bool // other cores index other segments, so each can afford more
}

// habit is for how many more intervals a program is taken to rewrite its heap. Then it has to show that again.
type habit uint8

const freshHabit habit = 16

func (p *pacer) elapse(d time.Duration) { p.clock, p.since = p.clock+d, p.since+d }

// looks reports whether it is time to observe the machine.
func (p *pacer) looks() bool { return p.since >= p.lookAt }

// observe waits longer the longer it has been, because each look costs reads of /proc.
func (p *pacer) observe(usage replay.Usage) {
	p.now, p.lookAt = usage, p.since+min(max(spacing/4, p.since/16), 2*spacing)
}

func (p *pacer) large() bool { return p.now.Filled >= largeHeap }

func (p *pacer) faults() uint64 { return p.now.Faults - p.atFork.Faults }

// rewritten returns the pages that have been copied by faults since the fork. Other faults are the heap's growth.
func (p *pacer) rewritten() uint64 {
	grown := (p.now.Filled - min(p.atFork.Filled, p.now.Filled)) / base.PageSize
	return p.faults() - min(grown, p.faults())
}

// dominate reports whether so many faults leave the program little of the time. The clock cannot tell, as their cost varies.
func (p *pacer) dominate(faults uint64) bool {
	return faults*faultTicks >= uint64(p.now.Tick-p.atFork.Tick)
}

// overhead returns the time that the last fork has cost.
func (p *pacer) overhead() time.Duration {
	switch pages := p.rewritten(); {
	case p.unshared:
		return p.forkCost + p.copyCost
	case p.large() && p.dominate(pages):
		return p.forkCost + time.Duration(pages)*coldFaultCost
	default:
		return p.forkCost + time.Duration(pages)*faultCost
	}
}

// own returns the memory that the machine has got since the fork.
func (p *pacer) own() uint64 {
	return max(p.faults()*base.PageSize+p.copied, p.now.Private-min(p.atFork.Private, p.now.Private))
}

// wantsUnshare reports whether to copy the whole heap at once. That costs what faults on a fifth of it do, so it waits
// until they have cost that much, unless it has lately paid.
func (p *pacer) wantsUnshare() bool {
	part := uint64(5)
	if p.habit > 0 {
		part = 50
	}
	return !p.unshared && p.large() && p.rewritten()*base.PageSize*part >= p.now.Filled && p.dominate(p.rewritten())
}

func (p *pacer) didUnshare(bytes uint64, took time.Duration) {
	p.elapse(took)
	p.unshared, p.copied, p.copyCost = true, p.copied+bytes, p.since
	if p.habit == 0 {
		p.habit = freshHabit
	}
}

// wantsConsolidate reports whether forks are slow, and enough has been written in small pages to slow them
// more, at a rate so low that copying it again adds little.
func (p *pacer) wantsConsolidate() bool {
	const halfWindow = 256
	return !p.unshared && p.forkCost >= spacing/3 && p.large() && p.faults() >= halfWindow && !p.dominate(p.faults())
}

// affordable reports whether a checkpoint now keeps forks to a sixth of the time, and all that they cause to half,
// or two thirds.
func (p *pacer) affordable() bool {
	// Each checkpoint splits the huge pages that are being written, and looks at all the others.
	const bytesPerMillisecond = 13 << 20
	least := 2 * p.overhead()
	if p.parallel {
		least = p.overhead() * 3 / 2
	}
	return p.since >= max(spacing, time.Duration(p.now.Filled/bytesPerMillisecond)*time.Millisecond, 5*p.forkCost, least)
}

// restart begins the wait for the next checkpoint.
func (p *pacer) restart() {
	p.since, p.lookAt = 0, spacing
	if p.large() {
		p.lookAt = spacing / 4
	}
}

// forked is for a machine that now shares all of its pages.
func (p *pacer) forked(usage replay.Usage) {
	p.atFork, p.now, p.copied, p.copyCost, p.unshared = usage, usage, 0, 0, false
	p.restart()
}
