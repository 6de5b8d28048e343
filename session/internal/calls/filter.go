package calls

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// filter is a condition on calls, as one site tests it.
//
// One that uses the result is cut in three: the largest parts that can be logged at the start of the call, those
// that can be logged at its end, and the rest, which is computed here from both.
type filter struct {
	start         engine.Condition
	before, after []*engine.Term
	rest          *engine.Term // its general registers stand for the words before, and its vectors for those after
}

var (
	errInlined = errors.New("an inlined call leaves no result")
	usesResult = regexp.MustCompile(`\$result\d*\b`)
)

func (s *site) compile(condition *symbols.Expression) error {
	if condition == nil || !usesResult.MatchString(condition.String()) {
		s.filter.start = inspect.CompileCondition(s.Program(), s.Body, s.Hidden, condition)
		return nil
	}
	if _, err := s.result(); err != nil {
		return fmt.Errorf("%s has no $result: %w", s.Name, err)
	}
	late := func(f *symbols.Formula) bool { return f.Returned }
	early := func(f *symbols.Formula) bool { return inspect.IsRegister(f) && !f.Returned }
	word := func(words *[]*engine.Term, kind engine.TermKind, f *symbols.Formula) *engine.Term {
		*words = append(*words, inspect.TermOf(f))
		return &engine.Term{Kind: kind, Number: uint64(len(*words) - 1)}
	}
	f := &s.filter
	f.rest = inspect.Substitute(s.Compile(condition), func(part *symbols.Formula) *engine.Term {
		switch {
		case part.Kind == symbols.FormulaConstant:
		case !inspect.Uses(part, late):
			return word(&f.before, engine.TermRegister, part)
		case !inspect.Uses(part, early):
			return word(&f.after, engine.TermVector, part)
		case part.Kind == symbols.FormulaLoad: // an address that is made from both
			return &engine.Term{Kind: engine.TermLoad}
		}
		return nil
	})
	if f.rest == nil {
		return fmt.Errorf("cannot test %s in %s: beside $result a condition may use arguments and globals that are numbers, pointers or strings, and their fields",
			condition, s.Name)
	}
	return nil
}

// words is what was logged at one end of a call.
type words struct {
	values  []uint64
	missing uint32
}

// keep copies an entry's words from one on.
func (w *words) keep(e *engine.Entry, first int) {
	w.values, w.missing = append(w.values[:0], e.Words[first:]...), e.Missing>>first
}

func (c *call) Leaf(t *engine.Term) (uint64, bool) {
	w := &c.before
	if t.Kind == engine.TermVector {
		w = &c.after
	}
	return w.values[t.Number], w.missing>>t.Number&1 == 0
}

func (c *call) Load(engine.Addr, int) (uint64, bool) { return 0, false }

// matches tests the part of the condition that needs the result.
func (c *call) matches() bool { return c.returned() && c.route.filter.rest.Holds(c) }
