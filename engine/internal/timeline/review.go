package timeline

import (
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

// lifetime says what a checkpoint is for.
type lifetime uint8

const (
	lasting   lifetime = iota
	temporary          // it serves only the next few moves
	cached             // as lasting, and it is saved for later openings
)

// review accounts for the machine's memory, and takes a checkpoint if one is due and worth its memory.
func (m *machine) review() error {
	s, p := &m.tl.store, &m.pacer
	m.observe()
	if p.wantsUnshare() {
		if err := m.unshare(); err != nil {
			return err
		}
	}
	if m.purpose == forScan {
		return nil
	}
	var err error
	switch c := s.before(m.index, replay.Goal{Position: m.Position()}); {
	case (p.affordable() || m.AtEnd()) && m.claimCache():
		err = m.takeCheckpoint(cached)
	case m.AtEnd():
	case c != nil && m.last != nil && c.Position.Compare(m.last.Position) > 0: // another machine has taken one meanwhile
		m.last, p.clock = c, max(c.clock, p.clock-p.since/2)
		p.restart()
	case p.affordable() && s.wouldKeep(m.index, p.clock, p.since):
		err = m.takeCheckpoint(lasting)
	}
	m.cover()
	return err
}

// cover notes how far the machine has taken checkpoints.
func (m *machine) cover() {
	now := m.tl.store.cover(m.index, m.segment, m.Position())
	if now != m.segment {
		m.segment, m.pacer.clock = now, now.clock
	}
}

func (m *machine) observe() {
	m.pacer.observe(m.Usage())
	m.account(0)
}

// account brings the ledger up to date, with bytes that the machine is about to copy, and makes room for it.
func (m *machine) account(soon uint64) {
	s, p := &m.tl.store, &m.pacer
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledger.measure(m.share, p.own()+soon, max(p.now.Private, soon))
	s.thin(nil)
}

func (m *machine) unshare() error {
	m.account(m.pacer.now.Filled)
	start := time.Now()
	bytes, err := m.Unshare()
	m.pacer.didUnshare(bytes, time.Since(start))
	m.observe()
	return err
}

func (m *machine) takeCheckpoint(life lifetime) error {
	s, p := &m.tl.store, &m.pacer
	c := &checkpoint{Position: m.Position(), clock: p.clock, temporary: life == temporary}
	if err := m.save(c); err != nil {
		if life == cached {
			s.update(func() { m.tl.cache.saving = false })
		}
		return err
	}
	if life != temporary && p.habit > 0 {
		p.habit--
	}
	s.update(func() { c.share, m.share, m.index.habit = m.share, s.ledger.park(m.share), p.habit })
	if life == cached {
		c.pins = 1
	}
	s.add(m.index, c)
	if life == cached {
		index, size := m.index, p.now.Filled
		m.tl.spawn(func() { m.tl.keep(index, c, size) })
	}
	m.last = c
	m.forked()
	return nil
}

// save forks the machine into a checkpoint.
func (m *machine) save(c *checkpoint) error {
	p := &m.pacer
	if !c.temporary && m.last != nil && p.wantsConsolidate() {
		copied, err := m.Consolidate()
		if err != nil {
			return err
		}
		p.copied += copied
	}
	m.observe()
	start := time.Now()
	saved, err := m.Checkpoint()
	if err != nil {
		return err
	}
	p.forkCost = time.Since(start)
	c.savedState, c.forkCost = saved, p.forkCost
	return nil
}

// forked starts with short slices if the heap is large: each tick may now cost a page fault.
func (m *machine) forked() {
	const firstSlice base.Tick = 1 << 10
	m.pacer.forked(m.Usage())
	m.slice = replay.ShortSlice
	if m.pacer.large() {
		m.slice = firstSlice
	}
}
