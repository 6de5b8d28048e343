package analysis

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Operand is one input of the arithmetic at which a chain ends.
type Operand struct {
	Number int    // by which to follow it
	Place  string // the register or address
	Name   string // of the variable that is there, if one is known to be
	Value  string

	at    inspect.At
	place engine.Place
}

// describeChain goes to each link, to tell it in terms of the program's source.
func describeChain(ctx context.Context, r *cursor.Replay, origin engine.Origin) ([]Link, error) {
	last := len(origin.Chain) - 1
	chain, frames := make([]Link, last+1), make([]*track.Call, last+1)
	var oldestFirst []engine.Position
	for _, link := range slices.Backward(origin.Chain) {
		oldestFirst = append(oldestFirst, link.At)
	}
	err := r.Engine.Visit(ctx, oldestFirst, func(i int, view engine.View) {
		m, n := r.In(view), last-i
		link := origin.Chain[n]
		k, _ := m.Stack(inspect.Focus{TID: link.TID}) // a thread's cannot fail
		l := Link{
			At: m.At(link.At, link.TID, m.Program().LocationAt(uint64(link.At.PC))), Text: spelling.Escape(link.Text), Syscall: link.Syscall,
			Own: k.Describe(max(k.OwnFrame(0), 0)), Goroutine: k.Goroutine(),
		}
		// A move into the register that was asked about is an assignment, but its being restored is not.
		assigns := n == 0 && n != last && !(origin.Chain[1].Hop && origin.Chain[1].Stored.Len > 0)
		l.Hop = n != last && (link.Hop && !assigns || l.Goroutine != 0 && isGoHousekeeping(k))
		for _, input := range link.Inputs {
			l.Operands = append(l.Operands, operandOf(k, l.At, input))
		}
		if owner := frameHolding(k, link.Stored); owner >= 0 && !l.Hop && link.Until.Image == link.At.Image {
			frames[n] = track.NewCall(m, k, owner)
		}
		chain[n] = l
	})
	if err != nil {
		return nil, err
	}
	for n, call := range frames {
		if call == nil {
			continue
		}
		if live, err := call.Outlives(ctx, r.Tracked(), origin.Chain[n].Until); err != nil {
			return nil, err
		} else if !live {
			chain[n].Leftover = call.Function()
		}
	}
	for n := 1; n < last; n++ {
		chain[n].Hop = chain[n].Hop || chain[n].Leftover == "" && inOneLibraryCall(chain[n], chain[n-1])
	}
	chain[last].End = string(origin.End)
	return chain, nil
}

// inOneLibraryCall reports whether two links are both below the same call that the program's own code has made.
func inOneLibraryCall(a, b Link) bool {
	return a.Own.Number > 0 && b.Own.Number > 0 && a.Own.Location == b.Own.Location && a.At.TID == b.At.TID && a.Goroutine == b.Goroutine
}

// isGoHousekeeping reports whether the runtime is moving a stack, or is preempting a goroutine.
func isGoHousekeeping(k *inspect.Stack) bool {
	for n := 0; n < 2 && k.Frame(n) != nil; n++ {
		if name := k.Frame(n).Function; name == "runtime.copystack" || name == "runtime.asyncPreempt" {
			return true
		}
	}
	return false
}

// frameHolding returns the machine frame that some bytes are part of, or -1.
func frameHolding(k *inspect.Stack, span engine.Span) int {
	regs, err := k.Thread.Registers()
	if err != nil || span.Len == 0 || uint64(span.Addr) < regs.General[symbols.RSP]-inspect.RedZone {
		return -1
	}
	// Beyond a signal's frame, or Go's system stack, the next frame may be anywhere.
	elsewhere := func(f *symbols.Frame) bool { return f.Signal || f.ID().Goroutine != k.Frame(0).ID().Goroutine }
	n := k.Find(0, func(f *symbols.Frame) bool { return elsewhere(f) || !f.Inlined && uint64(span.Addr) < f.CFA })
	if n < 0 || elsewhere(k.Frame(n)) || k.Frame(n).Function == "" || k.Frame(n).ReturnAddress == 0 {
		return -1
	}
	return n
}

func operandOf(k *inspect.Stack, at inspect.At, input engine.Input) Operand {
	o := Operand{Place: input.Text, Value: numberText(input), at: at}
	o.place = engine.Place{Memory: input.Memory, Register: input.Register, Offset: input.Offset}
	if input.Register != "" {
		o.place.Size = uint64(len(input.Value))
	}
	for n := 0; n == 0 || k.Frame(n) != nil && k.Frame(n-1).Inlined; n++ {
		for _, local := range k.Frame(n).Locals() {
			if holderOf(k, n, local) == o.place {
				o.Name, o.Value = local.Name, local.Text()
				return o
			}
		}
	}
	if symbol, ok := k.Program.SymbolAt(uint64(input.Memory.Addr)); ok && input.Register == "" {
		o.Name = spelling.Escape(inspect.WithOffset(symbol.Name, uint64(input.Memory.Addr)-symbol.Address))
	}
	return o
}

// holderOf returns the one register or range of memory that holds all of a local, if any does.
func holderOf(k *inspect.Stack, n int, local *symbols.Value) engine.Place {
	if address, size, ok := local.Address(); ok {
		return engine.Place{Memory: engine.Span{Addr: engine.Addr(address), Len: size}}
	}
	expression, err := symbols.Parse(local.Expression)
	if err != nil {
		return engine.Place{}
	}
	if variable := k.Frame(n).Roaming(expression); variable != nil && len(variable.At(k.PCOf(n))) == 1 {
		return track.HolderOf(variable, k, n)
	}
	return engine.Place{}
}

// numberText shows bytes that have no type.
func numberText(input engine.Input) string {
	const smallestAddress = 1 << 32
	var word [8]byte
	size := copy(word[:], input.Value)
	bits, spare := binary.LittleEndian.Uint64(word[:]), 64-8*size
	signed := int64(bits<<spare) >> spare
	switch {
	case size < len(input.Value):
		return fmt.Sprintf("%x", input.Value)
	case input.Float && size == 8:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	case input.Float && size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case signed >= smallestAddress || signed <= -smallestAddress:
		return fmt.Sprintf("%#x", bits)
	}
	return strconv.FormatInt(signed, 10)
}
