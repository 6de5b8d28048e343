package timeline

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// fence bounds a scan. Its ends are found as the scan works outwards, so that they do not delay the nearest hits.
type fence struct {
	edges       *probe.Set     // nil if there is no bound
	first, last *base.Position // nil until they are found
}

// cut returns what lies within the fence of the next intervals on each side of the cursor. They are in the order of time.
func (f *fence) cut(ctx context.Context, tl *Timeline, past, future []*interval) (_, _ []*interval, err error) {
	if f.edges == nil {
		return past, future, nil
	}
	if f.first != nil {
		past = nil
	}
	if f.last != nil {
		future = nil
	}
	if err := tl.count(ctx, f.edges, past, future); err != nil {
		return nil, nil, err
	}
	for i, s := range slices.Backward(past) {
		if s.hits > 0 {
			if f.first, err = f.find(ctx, tl, s, s.hits-1); err != nil {
				return nil, nil, err
			}
			s.from, past = replay.Goal{Position: *f.first}, past[i:]
			break
		}
	}
	for i, s := range future {
		if s.hits > 0 {
			if f.last, err = f.find(ctx, tl, s, 0); err != nil {
				return nil, nil, err
			}
			s.to, s.closed, future = replay.Goal{Position: *f.last}, false, future[:i+1]
			break
		}
	}
	return past, future, nil
}

// find returns where the edge is that follows so many others in an interval.
func (f *fence) find(ctx context.Context, tl *Timeline, s *interval, skip uint64) (*base.Position, error) {
	at := new(base.Position)
	return at, tl.visitRange(ctx, f.edges, hitRange{s, skip, 1}, func(_ *machine, hit *probe.Hit) { *at = hit.At })
}
