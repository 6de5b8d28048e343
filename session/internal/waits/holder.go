package waits

import (
	"context"
	"encoding/binary"
	"go/token"
	"math/bits"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// lock is the word of a lock that changes when it is taken.
type lock struct {
	word   engine.Addr
	mask   uint32     // the bits that are zero when it is free
	shared bool       // they count its holders
	owner  engine.TID // if the lock says
	queued int        // how many of the latest readers are counted, but still wait
}

const wholeWord = 1<<32 - 1

// holds returns how many have the lock when its word has a value.
func (l lock) holds(word uint32) int {
	if l.shared {
		return int(word & l.mask >> bits.TrailingZeros32(l.mask))
	}
	return int(min(word&l.mask, 1))
}

func wordOf(data []byte) uint32 { return binary.LittleEndian.Uint32(data) }

// change returns by how many a write has changed the number of holders.
func (l lock) change(hit engine.Hit) int { return l.holds(wordOf(hit.New)) - l.holds(wordOf(hit.Old)) }

func (l lock) watch(condition engine.Condition) engine.Probes {
	return engine.Probes{Watches: []engine.Watch{{Span: engine.Span{Addr: l.word, Len: 4}, Changes: true, Condition: condition}}}
}

// findHolders fills in the holders of locks, and reports whether it did so for all.
func (s *survey) findHolders(ctx context.Context, waits []Wait) (complete bool, err error) {
	type key struct {
		pid  engine.TID
		word engine.Addr
	}
	known, complete := map[key][]Holder{}, true
	for n, w := range waits {
		if w.lock == nil {
			continue
		}
		k := key{w.PID, w.lock.word}
		if _, done := known[k]; !done && len(known) == maxLocks {
			complete = false
		} else if !done {
			if known[k], err = s.holders(ctx, w); err != nil {
				return false, err
			}
		}
		waits[n].Holders = known[k]
	}
	return complete, nil
}

func (s *survey) holders(ctx context.Context, w Wait) (holders []Holder, err error) {
	l := *w.lock
	p := s.processes[0]
	if other, ok := s.process(w.PID); ok {
		p = other
	}
	if err := s.Seek(ctx, p.at); err != nil {
		return nil, err
	}
	switch mapping, _ := inspect.MappingAt(s.View().Mappings(), l.word); {
	case l.holds(word(s.View(), l.word)) == 0:
	case l.shared:
		holders, err = s.readers(ctx, l)
	case l.owner != 0 && mapping.Shared:
		holders, err = s.sharedOwner(ctx, l)
	default:
		holders, err = s.taker(ctx, l)
		if len(holders) == 0 && l.owner != 0 {
			holders = []Holder{{Who: Who{PID: w.PID, TID: l.owner}}}
		}
	}
	for n, h := range holders {
		_, wasRead := s.members[Who{PID: h.PID}]
		holders[n].Ended = h.Ended || wasRead && !h.Forked && !s.alive[h.Who]
	}
	return holders, err
}

// sharedOwner is for a lock in shared memory, which may have been taken in another process.
func (s *survey) sharedOwner(ctx context.Context, l lock) ([]Holder, error) {
	state := word(s.View(), l.word)
	p, alive := s.processOfThread(l.owner)
	owner := []Holder{{Who: Who{PID: p.PID, TID: l.owner}, Ended: !alive}}
	if !alive {
		return owner, nil
	}
	if err := s.Seek(ctx, p.at); err != nil || word(s.View(), l.word) != state { // it may have the lock at another address
		return owner, err
	}
	found, err := s.taker(ctx, l)
	if len(found) == 0 || found[0].TID != l.owner {
		return owner, err
	}
	return found, nil
}

// taker goes back to the write that took an exclusive lock, through forks if need be.
func (s *survey) taker(ctx context.Context, l lock) ([]Holder, error) {
	for forked := false; ; forked = true {
		hit, err := s.seekTaking(ctx, l)
		switch {
		case err != nil:
			return nil, err
		case hit.Cause != engine.AtWrite:
			if found, err := s.seekFork(ctx); !found {
				return nil, err
			}
		case !l.takes(hit) || hit.ByEvent && hit.TID != l.owner: // another process wrote it
			return nil, nil
		default:
			h := s.holderHere(hit.TID)
			h.Forked = forked
			return []Holder{h}, nil
		}
	}
}

func (l lock) takes(hit engine.Hit) bool {
	if l.owner != 0 {
		return wordOf(hit.New)&futexTID == uint32(l.owner) && wordOf(hit.Old)&futexTID != uint32(l.owner)
	}
	return l.change(hit) > 0
}

// seekTaking goes back to the write by which a lock that is held was taken. It finds none if that is not in the image.
func (s *survey) seekTaking(ctx context.Context, l lock) (engine.Hit, error) {
	const nearby = 4
	for range nearby {
		hit, err := s.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: l.watch(engine.Condition{})})
		if err != nil || hit.Cause != engine.AtWrite || l.takes(hit) {
			return hit, err
		}
	}
	// Many have queued since. Only the new value can be tested with no stop, so go back to the release before, and on from there.
	start, err := s.seekFree(ctx, l)
	if err == nil {
		err = s.Seek(ctx, start)
	}
	if err != nil || l.holds(word(s.View(), l.word)) > 0 {
		return engine.Hit{}, err
	}
	probes := l.watch(engine.Condition{Ask: true})
	probes.Accept = func(_ engine.View, hit engine.Hit) bool { return l.change(hit) > 0 }
	return s.Engine.Run(ctx, engine.RunOptions{Direction: engine.Forward, Probes: probes})
}

// seekFree searches back for the moment just after a lock last became free, else for the start of the image.
func (s *survey) seekFree(ctx context.Context, l lock) (engine.Position, error) {
	constant := func(n uint64) *engine.Term { return &engine.Term{Kind: engine.TermConstant, Number: n} }
	state := &engine.Term{Kind: engine.TermLoad, Size: 4, X: constant(uint64(l.word))}
	free := state.Do(token.AND, constant(uint64(l.mask))).Do(token.EQL, constant(0))
	hit, err := s.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: l.watch(engine.Condition{If: free})})
	if hit.Cause == engine.AtWrite {
		return hit.After, err
	}
	return s.Position(), err
}

// seekFork goes from the start of a forked image to the call that made it, if the recording has that.
func (s *survey) seekFork(ctx context.Context) (found bool, err error) {
	image := s.Recording.Image(s.Position().Image)
	if !image.Forked || image.Resumed {
		return false, nil
	}
	isChild := func(t engine.Thread) bool { return t.PID == image.PID }
	for _, backward := range []bool{true, false} {
		for event, err := range s.Recording.Events(ctx, engine.EventRange{Image: image.Parent, From: image.Start.Event, Backward: backward}) {
			if err != nil {
				return false, err
			}
			if slices.ContainsFunc(event.Children(), isChild) {
				err := s.Seek(ctx, event.Position)
				return err == nil, err
			}
		}
	}
	return false, nil
}

// holderHere describes a thread that is about to take a lock.
func (s *survey) holderHere(tid engine.TID) Holder {
	site := s.Site(tid)
	return Holder{Who: whoRuns(s.Moment, tid), Taken: &site}
}

func whoRuns(m inspect.Moment, tid engine.TID) Who {
	pid := m.Recording.Image(m.Position().Image).PID
	if goroutine := m.Program().GoroutineID(inspect.ThreadOf(m.View(), tid)); goroutine != 0 {
		return Who{PID: pid, Goroutine: goroutine}
	}
	return Who{PID: pid, TID: tid}
}

// readers goes back to when a shared lock was last free, and from there pairs each release with its taking.
func (s *survey) readers(ctx context.Context, l lock) ([]Holder, error) {
	const maxHolders = 64
	end := s.Position()
	start, err := s.seekFree(ctx, l)
	if err != nil {
		return nil, err
	}
	var book ledger
	probes := l.watch(engine.Condition{})
	_, _, err = s.Engine.Walk(ctx, engine.Walk{
		From: start, To: end,
		Probes: func(view engine.View) *engine.Probes {
			book.unknown = l.holds(word(view, l.word))
			return &probes
		},
		Visit: func(view engine.View, hit engine.Hit) *engine.Probes {
			if book.enter(whoRuns(s.In(view), hit.TID), hit, l.change(hit)); book.lost {
				return nil
			}
			return &probes
		},
	})
	if err != nil || book.lost || l.queued < 0 || l.queued > len(book.open) {
		return nil, err
	}
	var holders []Holder
	for _, taking := range book.open[:min(len(book.open)-l.queued, maxHolders)] {
		if err := s.Seek(ctx, taking.at); err != nil {
			return nil, err
		}
		holders = append(holders, s.holderHere(taking.tid))
	}
	return holders, nil
}

// ledger keeps the takings of a shared lock that have not been released.
type ledger struct {
	open    []taking // oldest first
	unknown int      // holders from before the recording, or in other processes
	writes  int
	lost    bool // the holders cannot be told
}

type taking struct {
	who Who
	tid engine.TID
	at  engine.Position
}

func (b *ledger) enter(who Who, hit engine.Hit, change int) {
	const maxWrites = 50_000
	b.writes++
	switch {
	case b.writes > maxWrites:
		b.lost = true
	case hit.ByEvent:
		b.unknown += change
	case change == 1:
		b.open = append(b.open, taking{who, hit.TID, hit.At})
	case change == -1:
		b.release(who)
	case change != 0:
		b.lost = true
	}
}

func (b *ledger) release(who Who) {
	for n, taking := range slices.Backward(b.open) {
		if taking.who == who {
			b.open = slices.Delete(b.open, n, n+1)
			return
		}
	}
	b.unknown--
	b.lost = b.unknown < 0 // it has released another's
}
