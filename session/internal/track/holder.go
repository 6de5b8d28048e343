package track

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// HolderOf returns the register or memory that holds a variable in frame n, or its first piece if it has several.
// It is zero if nothing does, or if that is a register and the frame is making a call.
func HolderOf(variable *symbols.Roaming, k *inspect.Stack, n int) engine.Place {
	pc, running := k.PCOf(n), k.CalleeOf(n) == nil
	pieces := variable.At(pc)
	if len(pieces) == 0 || pieces[0].Offset != 0 {
		return engine.Place{}
	}
	p := pieces[0]
	regs, _ := k.Thread.Registers() // the stack has been unwound from them
	memory := func(base uint64) engine.Place {
		return engine.Place{Memory: engine.Span{Addr: engine.Addr(base + uint64(p.At)), Len: uint64(p.Size)}}
	}
	register, offset, framed := k.Program.FrameRule(pc)
	switch {
	case p.Kind == symbols.PieceInMemory && running:
		return memory(regs.General[p.Register])
	case p.Kind == symbols.PieceInMemory && framed && register == p.Register:
		return memory(k.Frame(n).CFA - uint64(offset))
	case p.Kind == symbols.PieceInRegister && running:
		return engine.Place{Register: engine.Register(p.Register).Name(8), Offset: uint64(p.At), Size: uint64(p.Size)}
	case p.Kind == symbols.PieceInVector && running:
		return engine.Place{Register: fmt.Sprint("xmm", p.Register), Offset: uint64(p.At), Size: uint64(p.Size)}
	}
	return engine.Place{}
}

// Holder takes the replay back to where the variable's value is in a register or in memory, and returns that and
// its thread. If the debug information has only a formula or a constant, it returns the last change instead.
func (v *Variable) Holder(ctx context.Context, r Replay) (engine.Place, engine.TID, *Change, error) {
	from := r.Position()
	k, n := v.call.find(r.Moment)
	if n >= 0 && HolderOf(v.variable, k, n) == (engine.Place{}) && k.CalleeOf(n) != nil && !v.IsHidden(r.Moment) {
		if err := v.backToCall(ctx, r, engine.Addr(k.Frame(n).PC), k.CalleeOf(n).Signal); err != nil {
			return engine.Place{}, 0, nil, err
		}
		k, n = v.call.find(r.Moment)
	}
	if n >= 0 && v.isDescribedAt(k, n) {
		if holder := HolderOf(v.variable, k, n); holder != (engine.Place{}) {
			return holder, engine.TID(k.Thread.ID()), nil, nil
		}
	}
	last, err := v.Nearest(ctx, r, Query{Direction: engine.Backward, From: from})
	switch {
	case err != nil:
		return engine.Place{}, 0, nil, err
	case last == nil:
		return engine.Place{}, 0, nil, fmt.Errorf("%s has had no value so far %s", v.text, v.Caveat())
	case last.Holder == engine.Place{}:
		return engine.Place{}, 0, last, nil
	}
	return last.Holder, last.At.TID, nil, r.Engine.Seek(ctx, last.After)
}

// backToCall takes the replay back to where the frame last ran, which will go on at resume.
func (v *Variable) backToCall(ctx context.Context, r Replay, resume engine.Addr, interrupted bool) error {
	sites := inspect.CallsBefore(r.View(), resume)
	if interrupted || len(sites) == 0 {
		return nil
	}
	add := func(t *traps) {
		for _, pc := range sites {
			if register, offset, ok := r.Program().FrameRule(uint64(pc)); ok {
				t.addAt(pc, register, offset)
			} else {
				t.add(pc, nil, nil)
			}
		}
	}
	_, err := v.call.runBack(ctx, r, add, func(view engine.View) bool {
		k, _ := r.In(view).Stack(inspect.Focus{}) // a thread's cannot fail
		return v.call.holds(k.Frame(0))
	})
	return err
}
