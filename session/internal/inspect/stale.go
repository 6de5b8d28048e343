package inspect

import (
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

var rootNames = lazy.Regexp(`\.?\b[A-Za-z_]\w*`)

// StaleTest returns what tells whether an expression may show a value that it has at another time. In optimised Go that
// is so of the variables which are assigned more than once, and so of any if the source is not at hand.
func (k *Stack) StaleTest(f *symbols.Frame) func(expression string) bool {
	changes := sync.OnceValue(func() map[string]flow.Change {
		if source, err := k.Program.Source(f.File); err == nil && source.Warning == "" {
			return flow.GoChanges(source.Lines, f.Line)
		}
		return nil
	})
	isReassigned := func(name string) bool {
		if !f.Declares(name) {
			return false
		} else if changes()[name] != flow.InPart {
			return changes() == nil || changes()[name] == flow.AsWhole
		}
		v, err := evaluate(f, name)
		return err != nil || !v.IsPointer() && !strings.HasPrefix(v.Type, "[]") && !strings.HasPrefix(v.Type, "map[")
	}
	return func(expression string) bool {
		return f.MayBeStale() && slices.ContainsFunc(rootNames().FindAllString(expression, -1), isReassigned)
	}
}
