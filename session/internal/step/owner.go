package step

import (
	"math"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// owner is the thread or goroutine that a step stays on. It turns "in this frame or further out" into comparisons
// that the replayed program makes itself, so that other threads and deeper calls cost no stops.
type owner struct {
	tid       engine.TID
	goroutine int64 // if not zero it is the owner, and tid is merely where it was last seen
	// Compiled Go code keeps the goroutine's descriptor in r14. Both are zero until that has been seen.
	descriptor, stackTop uint64
}

// stackTopOffset is where a goroutine's descriptor holds the top of its stack.
const stackTopOffset = 8

// anyDepth is the floor that lets every frame through. Other floors are in the terms of FrameID.Base.
const anyDepth = math.MinInt64

// observe notes that the owner is on a thread.
func (o *owner) observe(view engine.View, program *symbols.Program, tid engine.TID) {
	o.tid = tid
	if o.goroutine == 0 {
		return
	}
	regs, err := view.Registers(tid)
	if err != nil {
		return
	}
	if o.descriptor == 0 {
		// The runtime keeps the same pointer just below the thread pointer.
		if stored, err := inspect.ReadWord(view, engine.Addr(regs.FSBase-8)); err != nil || stored != regs.R14 {
			return
		}
		if id, _, err := program.FrameID(inspect.ThreadOf(view, tid)); err != nil || id.Goroutine != o.goroutine {
			return
		}
		o.descriptor = regs.R14
	}
	o.stackTop, _ = inspect.ReadWord(view, engine.Addr(o.descriptor+stackTopOffset))
}

// breakpoints returns those that stop the owner at pc when its stack pointer is at or above floor.
func (o *owner) breakpoints(program *symbols.Program, pc engine.Addr, floor int64) []engine.Breakpoint {
	at := func(c engine.Condition) engine.Breakpoint { return engine.Breakpoint{Addr: pc, Condition: c} }
	if o.goroutine == 0 {
		c := engine.Condition{Thread: o.tid}
		if floor != anyDepth {
			c.When = []engine.Comparison{registerIs(symbols.RSP, engine.GreaterOrEqual, uint64(floor))}
		}
		return []engine.Breakpoint{at(c)}
	}
	if row, ok := program.RowAt(uint64(pc)); o.descriptor == 0 || !ok || !strings.HasSuffix(row.File, ".go") {
		return []engine.Breakpoint{at(engine.Condition{Ask: true})}
	}
	own := []engine.Comparison{registerIs(symbols.R14, engine.Equal, o.descriptor)}
	if floor == anyDepth {
		return []engine.Breakpoint{at(engine.Condition{When: own})}
	}
	// The floor holds only until the stack is moved. After that the first hit stops, to have it worked out again.
	moved := engine.Comparison{
		Operand:  engine.Operand{Register: engine.Register(symbols.R14), InMemory: true, Offset: stackTopOffset, Size: 8},
		Relation: engine.NotEqual, Constant: o.stackTop,
	}
	above := registerIs(symbols.RSP, engine.GreaterOrEqual, o.stackTop+uint64(floor))
	return []engine.Breakpoint{
		at(engine.Condition{When: append(slices.Clip(own), above)}),
		at(engine.Condition{When: append(slices.Clip(own), moved)}),
	}
}

func registerIs(register symbols.Register, relation engine.Relation, constant uint64) engine.Comparison {
	return engine.Comparison{Operand: engine.Operand{Register: engine.Register(register), Size: 8}, Relation: relation, Constant: constant}
}
