package snapshot

import (
	"context"
	"slices"

	"github.com/ttd/ttd/session"
)

// LastValues is what variables that are optimised out last held, by Variable.ID.
type LastValues map[string]*session.LastValue

// HasAbsent reports whether there may be last values to find.
func (s *Snapshot) HasAbsent() bool {
	return slices.ContainsFunc(s.Variables, func(v Variable) bool { return v.Absent && v.Expression != "" })
}

// LastValues searches for those of a snapshot of the cursor. That takes too long to be part of Take.
func (r *Reader) LastValues(ctx context.Context, s *Snapshot) (LastValues, error) {
	variables := make([]session.Variable, len(s.Variables))
	for n, v := range s.Variables {
		variables[n] = v.Variable
	}
	lasts, err := r.session.LastValues(ctx, variables)
	if err != nil {
		return nil, err
	}
	found := LastValues{}
	for n, last := range lasts {
		found[s.Variables[n].ID] = last
	}
	_, err = r.session.Where(ctx) // brings the replay back, so that the next move need not
	return found, err
}
