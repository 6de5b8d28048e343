package events

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// Page asks for some of the matching events.
type Page struct {
	Query     *Query
	From      engine.EventNumber // inclusive; 0 for the first, or Backward the last
	Direction engine.Direction
	Limit     int
	Fold      bool // show a run of cpuid and rdtsc as its first event, with the counts as its Detail
}

// Page returns the events of a page, oldest first whatever its direction.
func (r *Recording) Page(ctx context.Context, p Page) ([]Event, error) {
	var list []Event
	var run noise
	backward, dir := p.Direction == engine.Backward, strings.TrimSuffix(r.File.Info().Dir, "/")+"/"
	brief := func(n fileName) string {
		if inside, ok := strings.CutPrefix(n.brief(), dir); ok && dir != "/" {
			return inside
		}
		return n.brief()
	}
	err := r.eachMatch(ctx, p.Query, engine.EventRange{From: p.From, Backward: backward}, func(c *candidate) bool {
		if p.Fold && run.extend(c.Event) {
			if backward {
				list[len(list)-1] = c.describe()
			}
			list[len(list)-1].Detail = run.String()
			return true
		}
		if len(list) >= p.Limit {
			return false
		}
		run = noise{tid: c.TID}
		run.add(c.Event)
		event := c.describe()
		event.Detail, event.Life = spelling.Escape(c.textWith(brief)), lifeQuery(c.Event)
		list = append(list, event)
		return len(list) < p.Limit || p.Fold
	})
	if backward {
		slices.Reverse(list)
	}
	return list, err
}

// noiseNames are the instructions by which the loader and the runtimes get to know the processor.
var noiseNames = [...]string{"cpuid", "rdtsc", "rdtscp", "xgetbv"}

// WithoutNoise returns the query for all other events.
func WithoutNoise() *Query {
	q, _ := ParseQuery("-name:" + strings.Join(noiseNames[:], "|")) // it is well formed
	return q
}

// noise is a run of those in one thread.
type noise struct {
	tid    engine.TID
	counts [len(noiseNames)]int
	total  int
}

// maxNoise keeps a page quick to read in a program that spins on the clock.
const maxNoise = 2000

func (n *noise) add(e engine.Event) bool {
	i := slices.Index(noiseNames[:], e.Name())
	if i >= 0 {
		n.counts[i]++
		n.total++
	}
	return i >= 0
}

func (n *noise) extend(e engine.Event) bool {
	return n.total > 0 && n.total < maxNoise && e.TID == n.tid && n.add(e)
}

func (n *noise) String() string {
	var parts []string
	for i, count := range n.counts {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%s ×%d", noiseNames[i], count))
		}
	}
	return strings.Join(parts, ", ") + " (kind:instruction lists them)"
}
