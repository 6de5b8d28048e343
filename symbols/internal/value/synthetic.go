package value

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/types"
)

// Pointee is the error for the bytes of a pointer that was optimised away, while what it points to is still known.
type Pointee struct {
	Whole  func() Value // the variable that is pointed into
	Offset uint64
}

func (*Pointee) Error() string { return "synthetic pointer" }

func (p *Pointee) as(t *types.Type) Value { return p.Whole().Part(t, p.Offset) }

// Synthetic returns a pointer or reference that can be followed, but has no number.
func (p *Process) Synthetic(t *types.Type, to *Pointee) Value {
	v := p.Of(t, make([]byte, min(t.Size(), MaxBytes)))
	v.Lost = slices.Repeat([]error{to}, len(v.Data))
	return v
}
