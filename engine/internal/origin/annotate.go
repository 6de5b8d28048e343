package origin

import (
	"bytes"
	"fmt"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

// annotate adds to the next link what a reader needs to weigh it. writes are the operation's to the value.
func (f *follower) annotate(link *Link, m *moment, op operation, writes []dataflow.Write) {
	restored := f.restored
	f.restored = false
	if len(writes) == 0 {
		return
	}
	w, copies := writes[0], all(writes, is(dataflow.Copied))
	loads, stores := w.From.Space == dataflow.Memory, w.To.Space == dataflow.Memory
	if stores {
		link.Stored, link.Until = w.To.Span(), f.used
	}
	if loads && w.How == dataflow.Copied {
		link.Loaded = w.From.Span()
	}
	if w.To.Space == dataflow.General {
		link.Register, link.Offset = x86.Reg(w.To.Reg).Name(8), w.To.At
	}
	switch {
	case len(writes) == 1 && w.How == dataflow.Computed && op.instruction != nil:
		link.Inputs = m.inputs(op.instruction, w.To)
	case !copies || f.split != nil:
	case !loads && !stores:
		link.Hop = true
	case op.savesRegisters() && !stores:
		f.restored = true
	case op.savesRegisters() && !loads && restored:
		link.Hop, f.Chain[len(f.Chain)-1].Hop = true, true
	}
}

// savesRegisters reports whether the operation is one that saves or restores them: a push, a pop, or a signal's coming or going.
func (op operation) savesRegisters() bool {
	const push, pop = 0x50, 0x58
	return op.event || op.instruction.Scheme == x86.Legacy && (op.instruction.Op&^7 == push || op.instruction.Op&^7 == pop)
}

func (m *moment) inputs(in *x86.Inst, result dataflow.Place) (all []Input) {
	for _, from := range dataflow.Inputs(in, m.state(), result) {
		if input, ok := inputOf(from, m.state()); ok {
			all = append(all, input)
		}
	}
	return all
}

func inputOf(from dataflow.Input, state dataflow.State) (Input, bool) {
	value, ok := dataflow.Read(from.Place, state)
	input := Input{Text: name(from.Place), Offset: from.At, Size: from.Len, Float: from.Float}
	if ok {
		input.Value = bytes.Clone(value)
	}
	switch from.Space {
	case dataflow.Memory:
		input.Memory, input.Offset = from.Span(), 0
	case dataflow.General:
		input.Register = x86.Reg(from.Reg).Name(8)
	case dataflow.Vector:
		input.Register = fmt.Sprint("xmm", from.Reg)
		if from.At+from.Len > 16 {
			input.Register = fmt.Sprint("zmm", from.Reg)
		}
	}
	return input, ok
}
