package events

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// Notes says, after a scan, why it may have found less than was meant: a name that no event has, and data that could
// not be searched.
func (r *Recording) Notes(ctx context.Context, q *Query) ([]string, error) {
	if q == nil {
		return nil, nil
	}
	return WhileOpen(ctx, r, func(ctx context.Context) (notes []string, _ error) {
		for _, t := range q.terms {
			for i := 0; t.key == "name" && !t.negated && i < len(t.values); i++ {
				note, err := r.Catalog.nameNote(ctx, t.values[i])
				if err != nil {
					return nil, err
				}
				notes = append(notes, note)
			}
		}
		if s := r.searches.find(q); s != nil {
			notes = append(notes, s.notes()...)
		}
		return slices.DeleteFunc(notes, func(note string) bool { return note == "" }), nil
	})
}

func (s *dataSearch) notes() (notes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		notes = append(notes, spelling.Escape("only the first 64 bytes of some calls were searched, as the replay failed: "+s.err.Error()))
	}
	if s.inKernel != 0 {
		notes = append(notes, fmt.Sprintf(
			"not searched: what sendfile, splice, tee or copy_file_range moved inside the kernel, as in event %d", s.inKernel))
	}
	return notes
}

// nameNote is empty if some event has the name.
func (c *Catalog) nameNote(ctx context.Context, name string) (string, error) {
	var all []string
	list := func() { all = slices.Sorted(maps.Keys(c.names)) }
	for _, through := range []engine.EventNumber{0, math.MaxUint64 - 1} { // what has been read may be enough
		if err := c.covering(ctx, through, list); err != nil {
			return "", err
		}
		if slices.ContainsFunc(all, func(other string) bool { return strings.EqualFold(name, other) }) {
			return "", nil
		}
	}
	note := fmt.Sprintf("no event is named %q", name)
	if near := nearestNames(strings.ToLower(name), all); len(near) > 0 {
		note += "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return note, nil
}

// nearestNames returns up to three. A name that holds the other comes first, as open means openat and send sendto.
func nearestNames(name string, all []string) []string {
	const most, relative = 3, 0
	distance := func(other string) int {
		other = strings.ToLower(other)
		if min(len(name), len(other)) >= 3 && (strings.Contains(other, name) || strings.HasPrefix(name, other)) {
			return relative
		}
		return min(spelling.Distance(name, other), 1+spelling.Distance(name, other[:min(len(other), len(name))]))
	}
	all = slices.DeleteFunc(all, func(other string) bool { return distance(other) > len(name)/2 })
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Or(distance(a)-distance(b), len(a)-len(b)) })
	n := 0
	for n < min(len(all), most) && distance(all[n]) == distance(all[0]) {
		n++
	}
	return all[:n]
}
