package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/origin"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Walk is one pass over a stretch of an image, with probes that may change on the way.
type Walk = probe.Walk

// AtTick stands for the first moment of an image that has a count, as an end of a Walk. It cannot be compared.
func AtTick(image ImageID, tick Tick) Position { return replay.AtTick(image, tick).Position }

// Walk makes a walk, on one core, and returns where it began and ended. The cursor stays.
func (p *Replayer) Walk(ctx context.Context, walk Walk) (first, last Position, err error) {
	if p.err != nil {
		return first, last, p.err
	}
	return p.timeline.Walk(ctx, walk)
}

// Visit shows each of some positions, with its index. It is quickest if they are in order of time. The cursor stays.
func (p *Replayer) Visit(ctx context.Context, positions []Position, visit func(int, View)) error {
	if p.err != nil {
		return p.err
	}
	return p.timeline.Visit(ctx, positions, visit)
}

// VisitAll is Visit on all cores, for positions that are in order of time. visit is called on several goroutines at once.
func (p *Replayer) VisitAll(ctx context.Context, positions []Position, visit func(int, View)) error {
	if p.err != nil {
		return p.err
	}
	return p.timeline.VisitAll(ctx, positions, visit)
}

// StepsInto returns for each hit the position of its thread's last step before it. The cursor stays.
func (p *Replayer) StepsInto(ctx context.Context, hits []Hit) ([]Position, error) {
	if p.err != nil {
		return nil, p.err
	}
	return p.timeline.StepsInto(ctx, hits)
}

// MayWrite returns all that the instruction at the start of code can write in any state, with a bit for each register.
// What a call's target or a signal's handler does is not included.
func MayWrite(code []byte) (general uint16, vector uint32, memory bool) {
	var in x86.Inst
	if x86.Decode(code, &in) != nil {
		return ^uint16(0), ^uint32(0), true
	}
	return origin.MayWrite(&in)
}
