package origin

import (
	"slices"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/dataflow"
)

func memory(addr base.Addr, size uint64) dataflow.Place {
	return dataflow.InMemory(base.Span{Addr: addr, Len: size})
}

func TestPiecesMergeOnlyWithinOneStorage(t *testing.T) {
	rax := dataflow.InRegister(x86.RAX, 8)
	got := merged([]piece{
		newPiece(memory(0x18, 4), 1), newPiece(rax, 2), newPiece(memory(0x10, 8), 2),
		newPiece(rax, 1), newPiece(memory(0x12, 2), 1), newPiece(memory(0x1d, 1), 1),
	})
	want := []piece{{memory(0x10, 12), 0}, {memory(0x1d, 1), 0}, {rax, 1}, {rax, 2}}
	if len(got) != len(want) || slices.ContainsFunc(want, func(p piece) bool { return !slices.Contains(got, p) }) {
		t.Errorf("got %v, not %v", got, want)
	}
}

func TestALaterWriteHidesAnEarlierOne(t *testing.T) {
	rax := dataflow.InRegister(x86.RAX, 8)
	op := operation{tid: 1, writes: []dataflow.Write{copied(memory(0x10, 8), memory(0x100, 8)), outside(memory(0x12, 2)), outside(rax)}}
	writes, kept := op.on([]piece{{memory(0x10, 12), 0}, {rax, 2}})
	want := []dataflow.Write{copied(memory(0x10, 2), memory(0x100, 2)), outside(memory(0x12, 2)), copied(memory(0x14, 4), memory(0x104, 4))}
	if !slices.Equal(writes, want) {
		t.Errorf("the writes are %v, not %v", writes, want)
	}
	if want := []piece{{memory(0x18, 4), 0}, {rax, 2}}; !slices.Equal(kept, want) {
		t.Errorf("it leaves %v alone, not %v", kept, want)
	}
}

func TestARepeatedCopyIsListedOnce(t *testing.T) {
	var chain []Link
	for _, text := range []string{"pop", "push", "pop", "push", "pop", "load", "pop"} {
		chain = append(chain, Link{Text: text})
	}
	var got []string
	for _, link := range folded(chain) {
		got = append(got, link.Text)
	}
	if want := []string{"pop (the latest of 3 times)", "push (the latest of 2 times)", "load", "pop"}; !slices.Equal(got, want) {
		t.Errorf("got %q, not %q", got, want)
	}
}
