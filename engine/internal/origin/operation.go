package origin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
	"github.com/ttd/ttd/engine/internal/x86/disasm"
)

// piece is some bytes of memory, or of one thread's register.
type piece struct {
	dataflow.Place
	tid base.TID // zero for memory
}

func newPiece(place dataflow.Place, tid base.TID) piece {
	if place.Space == dataflow.Memory {
		tid = 0
	}
	return piece{place, tid}
}

// merged joins the pieces that touch.
func merged(pieces []piece) (out []piece) {
	storage := func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.tid, b.tid), cmp.Compare(a.Reg, b.Reg))
	}
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(storage(a, b), cmp.Compare(a.At, b.At)) })
	for _, p := range pieces {
		if n := len(out) - 1; n >= 0 && storage(out[n], p) == 0 && p.At <= out[n].At+out[n].Len {
			out[n].Len = max(out[n].Len, p.At+p.Len-out[n].At)
		} else {
			out = append(out, p)
		}
	}
	return out
}

// operation is what one instruction or event writes. Later writes replace earlier ones, and a register that is read is
// always tid's.
type operation struct {
	name        string
	syscall     string
	event       bool
	instruction *x86.Inst // nil for an event

	tid    base.TID
	writes []dataflow.Write // to memory and to tid's registers

	child     base.TID         // a thread that it makes
	inherited []dataflow.Write // to that one's registers
}

// moment is a machine that stands still to be looked at. Its vector state is read at once, so that no look can fail.
type moment struct {
	*replay.Machine
	vectors x86.XState
}

func inspect(machine *replay.Machine) (*moment, error) {
	vectors, err := machine.XState()
	return &moment{machine, vectors}, err
}

// instruction returns the one at the position. Bytes that are none count as an unsupported one.
func instruction(machine *replay.Machine) x86.Inst {
	in, ok := machine.Decode()
	if !ok {
		in.Flow = x86.Unsupported
	}
	return in
}

func instructionText(in *x86.Inst, pc base.Addr) string {
	text, _ := disasm.Text(in.Bytes[:in.Len], uint64(pc), false, nil)
	return "`" + strings.Join(strings.Fields(text), " ") + "`"
}

func (m *moment) state() dataflow.State {
	regs, _ := m.Registers(m.Current().TID) // the current thread is always there
	return dataflow.State{PC: base.Addr(regs.Rip), Regs: &regs, Vectors: func() x86.XState { return m.vectors }, Memory: m.Machine}
}

// on returns what the operation writes to some pieces, and the parts of them that it leaves alone.
func (op operation) on(pieces []piece) (writes []dataflow.Write, kept []piece) {
	for _, p := range pieces {
		var layers []dataflow.Write
		switch p.tid {
		case 0, op.tid:
			layers = op.writes
		case op.child:
			layers = op.inherited
		}
		left := []dataflow.Place{p.Place}
		for _, layer := range slices.Backward(layers) {
			var rest []dataflow.Place
			for _, part := range left {
				found := dataflow.Effect{layer}.Sources(part)
				writes, rest = append(writes, found...), append(rest, uncovered(part, found)...)
			}
			left = rest
		}
		for _, part := range left {
			kept = append(kept, piece{part, p.tid})
		}
	}
	slices.SortStableFunc(writes, func(a, b dataflow.Write) int { return cmp.Compare(a.To.At, b.To.At) })
	return writes, kept
}

// uncovered returns the parts of a place around some writes, which are within it and in order.
func uncovered(p dataflow.Place, writes []dataflow.Write) (parts []dataflow.Place) {
	for _, w := range writes {
		before := p
		if w.To.At > p.At {
			before.Len = w.To.At - p.At
			parts = append(parts, before)
		}
		end := w.To.At + w.To.Len
		p.At, p.Len = end, p.At+p.Len-end
	}
	if p.Len > 0 {
		parts = append(parts, p)
	}
	return parts
}

var phrases = map[dataflow.How]string{
	dataflow.Computed:    "computed in %s by %s",
	dataflow.Constant:    "a constant put in %s by %s",
	dataflow.Extended:    "zero or sign bits put in %s by %s",
	dataflow.Outside:     "put in %s by %s",
	dataflow.NotModelled: "%s may be written by %s, which is not modelled",
}

// describe puts some of the operation's writes into words.
func (op operation) describe(writes []dataflow.Write) string {
	const most = 3
	var texts []string
	for _, w := range joined(writes) {
		if len(texts) == most {
			texts = append(texts, "and more")
			break
		}
		texts = append(texts, op.phrase(w))
	}
	if len(texts) == 0 {
		return "filled in part with zero or sign bits by " + op.name
	}
	return strings.Join(texts, ", ")
}

func (op operation) phrase(w dataflow.Write) string {
	switch {
	case w.How != dataflow.Copied:
		return fmt.Sprintf(phrases[w.How], name(w.To), op.name)
	case w.To == w.From && op.event:
		return fmt.Sprintf("inherited in %s through %s", name(w.To), op.name)
	case w.To == w.From:
		return fmt.Sprintf("written back to %s unchanged", name(w.To))
	case op.event:
		return fmt.Sprintf("copied from %s to %s by %s", name(w.From), name(w.To), op.name)
	}
	return fmt.Sprintf("copied from %s to %s", name(w.From), name(w.To))
}

// joined makes one write of neighbours that say the same, as the bytes of a broadcast do.
func joined(writes []dataflow.Write) (out []dataflow.Write) {
	for _, w := range writes {
		n := len(out) - 1
		if n >= 0 && out[n].How == w.How && out[n].From == w.From && len(merged([]piece{{Place: out[n].To}, {Place: w.To}})) == 1 {
			out[n].To.Len += w.To.Len
		} else {
			out = append(out, w)
		}
	}
	return out
}

// name leaves out the length of memory that is no more than a word.
func name(p dataflow.Place) string {
	if p.Space == dataflow.Memory && p.Len <= 8 {
		return fmt.Sprintf("%#x", p.At)
	}
	return p.String()
}
