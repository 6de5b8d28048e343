package calls

import (
	"slices"
	"sync"

	"github.com/ttd/ttd/engine"
)

// meaning is what the entries of one tap say.
type meaning func(*engine.Entry)

// board gives ids to taps, so that the reader of a log can tell what each entry means. The engine's workers may add
// taps while it reads.
type board struct {
	mu       sync.Mutex
	meanings []meaning
	known    []meaning // the reader's copy
}

func (b *board) add(tap engine.Tap, m meaning) engine.Tap {
	b.mu.Lock()
	defer b.mu.Unlock()
	tap.ID, b.meanings = len(b.meanings), append(b.meanings, m)
	return tap
}

func (b *board) read(e *engine.Entry) {
	if e.ID >= len(b.known) {
		b.mu.Lock()
		b.known = slices.Clip(b.meanings)
		b.mu.Unlock()
	}
	b.known[e.ID](e)
}

func tapAt(pc engine.Addr, condition *engine.Term, words ...*engine.Term) engine.Tap {
	return engine.Tap{Breakpoint: engine.Breakpoint{Addr: pc, Condition: engine.Condition{If: condition}}, Words: words}
}

// starts returns the taps that tell when a call of a site begins, of which the first is at Body. The entries given to
// begins have the key, the return address, and then the site's words.
//
// Where a loop leads back to Body the jumps are tapped too, and the log must begin outside the call.
func (b *board) starts(s *site, condition engine.Condition, begins meaning) []engine.Tap {
	start := tapAt(engine.Addr(s.Body), nil, slices.Concat([]*engine.Term{s.key, s.caller}, s.filter.before)...)
	start.Condition = condition
	loops := s.loops()
	if len(loops) == 0 {
		return []engine.Tap{b.add(start, begins)}
	}
	looping := map[uint64]bool{}
	settles := func(e *engine.Entry) { delete(looping, e.Words[0]) }
	taps := []engine.Tap{
		b.add(start, func(e *engine.Entry) {
			if !looping[e.Words[0]] {
				begins(e)
			}
		}),
		b.add(tapAt(start.Addr, nil, s.key), settles),
	}
	for _, jump := range loops {
		if key := keyAt(s.Routine, jump.PC); key != nil && jump.Conditional {
			taps = append(taps, b.add(tapAt(jump.Next, nil, key), settles))
		}
	}
	for _, jump := range loops {
		if key := keyAt(s.Routine, jump.PC); key != nil {
			taps = append(taps, b.add(tapAt(jump.PC, nil, key), func(e *engine.Entry) { looping[e.Words[0]] = true }))
		}
	}
	return taps
}
