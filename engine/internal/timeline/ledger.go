package timeline

import "slices"

// processCost is the kernel's memory for a process, its page tables aside.
const processCost = 128 << 10

// share is the memory of one checkpoint or machine that the checkpoint which it was forked from does not have.
// Shares form a tree. One whose owner is gone stays in it for as long as several others have its pages.
type share struct {
	parent    *share
	children  []*share
	own       uint64
	inherited uint64 // from shares that have been merged into it
	resident  uint64
	running   bool
	released  bool
}

func (s *share) pages() uint64 { return min(s.own+s.inherited, s.resident) }

func (s *share) size() uint64 {
	const bytesPerTableByte = 512
	return s.pages() + s.resident/bytesPerTableByte + processCost
}

// ledger adds up the memory of a timeline's processes. It errs on the high side.
type ledger struct {
	total   uint64
	running uint64 // all that machines have resident, which dropping checkpoints cannot free
	largest uint64 // the most that one machine has had
}

// change keeps the sums right across a change to a share.
func (l *ledger) change(s *share, change func()) {
	l.total -= s.size()
	if s.running {
		l.running -= s.resident
	}
	change()
	l.total += s.size()
	if s.running {
		l.running += s.resident
	}
}

// fork returns the share of a machine that is a copy of parent, or with nil of one that starts empty.
func (l *ledger) fork(parent *share) *share {
	s := &share{parent: parent, running: true}
	if parent != nil {
		s.resident, parent.children = parent.resident, append(parent.children, s)
	}
	l.total, l.running = l.total+s.size(), l.running+s.resident
	return s
}

// measure notes how much a machine has resident, and how much of that it has written since its fork.
func (l *ledger) measure(s *share, own, resident uint64) {
	l.change(s, func() { s.own, s.resident = own, resident })
	l.largest = max(l.largest, resident)
}

// park turns a machine's share into that of its checkpoint, and returns a new one for the machine.
func (l *ledger) park(s *share) *share {
	l.change(s, func() { s.running = false })
	return l.fork(s)
}

// release is for a share whose process has ended.
func (l *ledger) release(s *share) {
	l.change(s, func() { s.running, s.released = false, true })
	for ; s != nil && s.released && len(s.children) <= 1; s = s.parent {
		l.total -= s.size()
		if s.parent != nil {
			siblings := slices.DeleteFunc(s.parent.children, func(other *share) bool { return other == s })
			s.parent.children = append(siblings, s.children...)
		}
		for _, heir := range s.children {
			l.change(heir, func() { heir.parent, heir.inherited = s.parent, heir.inherited+s.pages() })
		}
	}
}
