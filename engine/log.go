package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/term"
)

// A log is made by taps, whose conditions and words are terms.
type (
	Log       = probe.Log
	Tap       = probe.Tap
	Entry     = probe.Entry
	Term      = term.Term
	TermKind  = term.Kind
	TermState = term.State
)

// The kinds of Term.
const (
	TermConstant   = term.Constant
	TermRegister   = term.Register
	TermVector     = term.Vector
	TermThreadBase = term.ThreadBase
	TermLoad       = term.Load
	TermExtend     = term.Extend
	TermBinary     = term.Binary
)

// MaxTapWords is the most that one tap logs.
const MaxTapWords = probe.MaxWords

// ConstantTerm returns a number as a term.
func ConstantTerm(n uint64) *Term { return term.Number(n) }

// RegisterTerm returns a general register as a term.
func RegisterTerm(r Register) *Term { return term.Reg(r) }

// Log replays a stretch of any image on all cores, without stopping at its taps. Either end may come from AtTick.
// Its memory is bounded however many entries there are. The cursor stays.
func (p *Replayer) Log(ctx context.Context, log Log) error {
	if p.err != nil {
		return p.err
	}
	return p.timeline.Log(ctx, log)
}
