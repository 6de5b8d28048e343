package eval

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Returned reads a result from a thread that stands just after the return.
func Returned(p *value.Process, thread *machine.Thread, place abi.Place) value.Value {
	if place.Indirect {
		address, _ := thread.Registers.Get(place.Pieces[0].Register)
		return p.At(place.Type, address)
	} else if place.Type.Size() > value.MaxBytes {
		return p.Failed(place.Type, fmt.Errorf("%d bytes are too many to read at once", place.Type.Size()))
	}
	data := make([]byte, place.Type.Size())
	for _, piece := range place.Pieces {
		if err := readPiece(thread, piece, data[piece.Offset:][:piece.Size]); err != nil {
			return p.Failed(place.Type, err)
		}
	}
	return p.Of(place.Type, data)
}

func readPiece(thread *machine.Thread, piece abi.Piece, into []byte) error {
	if piece.OnStack {
		return machine.Read(thread, thread.Registers.SP()+piece.At, into)
	}
	if word, ok := thread.Registers.Get(piece.Register); ok {
		if piece.Bit {
			word &= 1
		}
		copy(into, wire.Word(word))
		return nil
	}
	floats, err := thread.Floats()
	if piece.Register >= machine.ST0 {
		copy(into, floats.ST[piece.Register-machine.ST0][:])
	} else {
		copy(into, floats.XMM[piece.Register-machine.XMM0][:])
	}
	return err
}

// ResultIndex says which of the scope's results "$name" is. The first is $result or $result0, and the next $result1.
func (s *Scope) ResultIndex(name string) (int, bool) { return resultIndex(name, len(s.Results)) }

func resultIndex(name string, count int) (int, bool) {
	digits, ok := strings.CutPrefix(name, "result")
	n, err := strconv.ParseUint("0"+digits, 10, 16)
	return int(n), ok && err == nil && int(n) < count
}
