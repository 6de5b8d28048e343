package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// guess is code that may be needed soon, because translated code calls it or switches to it.
type guess struct {
	module *module
	pc     base.Addr
	kind   entryKind
	depth  int // calls away from code that is known to run
}

const (
	// maxDepth trades the cost of a stop against that of translating code that never runs.
	maxDepth   = 3
	caseDepth  = 2 // most cases of a switch never run, so each counts as that many calls
	maxGuesses = 4096
)

// entry returns the translation of an address in a module, making it if need be.
func (v *View) entry(m *module, pc base.Addr, kind entryKind) (offset, error) {
	to, _, err := v.translate(guess{m, pc, kind, 0})
	return to, err
}

// translate returns a translation, and how many instructions it had to translate. It notes where they may lead.
func (v *View) translate(g guess) (to offset, steps int, err error) {
	m := g.module
	m.mu.Lock()
	defer m.mu.Unlock()
	to = m.find(g.pc, g.kind)
	if to != 0 {
		return to, 0, nil
	}
	t := newTranslator(m, v.source)
	defer t.recycle()
	if to, err = t.translate(g.pc, g.kind); err != nil {
		return 0, 0, err
	}
	if g.depth < maxDepth && !m.guarded { // guarded bytes could change while they are read
		for _, run := range t.runs {
			for _, pc := range v.cases(t.steps[run.first:run.end]) {
				if m.span.Contains(pc) {
					v.guesses = append(v.guesses, guess{m, pc, jumpedTo, g.depth + caseDepth})
				}
			}
		}
		for _, call := range slices.Backward(t.calls) {
			v.guesses = append(v.guesses, guess{m, call.pc, call.kind, g.depth + 1})
		}
	}
	if len(v.guesses) > maxGuesses {
		v.guesses = slices.Delete(v.guesses, 0, len(v.guesses)-maxGuesses/2)
	}
	return to, len(t.steps), nil
}

// LookAhead translates about so many instructions that are likely to run soon, unless it is told that time is up.
// The process may be running.
func (v *View) LookAhead(steps int, timeUp func() bool) (err error) {
	for steps > 0 && len(v.guesses) > 0 && !timeUp() {
		for made := 0; made == 0 && len(v.guesses) > 0; steps -= made {
			last := len(v.guesses) - 1
			g := v.guesses[last]
			v.guesses = v.guesses[:last]
			if _, made, err = v.translate(g); err != nil {
				return err
			}
		}
	}
	return nil
}

// ForgetGuesses gives up on what LookAhead has not got to.
func (v *View) ForgetGuesses() { v.guesses = v.guesses[:0] }
