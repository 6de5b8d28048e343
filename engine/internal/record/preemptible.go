package record

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// preemptibleIn returns the function that finds own code in a mapping. own gives it by offset in a file, in order.
func preemptibleIn(own func(path string) []base.Span) func(space.Region) []base.Span {
	known := map[trace.BlobID][]base.Span{}
	return func(region space.Region) (spans []base.Span) {
		if own == nil {
			return []base.Span{region.Span}
		}
		if _, asked := known[region.Blob]; !asked {
			known[region.Blob] = own(region.Name)
		}
		for _, part := range known[region.Blob] {
			if part.Overlaps(region.InObject()) {
				spans = append(spans, region.Showing(part))
			}
		}
		return spans
	}
}

// mayShare reports whether the instruction that a thread stands before may use what another thread writes.
func mayShare(r *runner.Runner, regs *x86.Regs) bool {
	const nearFrames = 1024 // what lies deeper in the stack has lived long enough to have been lent out
	pc := base.Addr(regs.Rip)
	in, _ := r.Decode(pc)
	if in.Flow != x86.Plain || in.Lock {
		return true
	}
	addr := in.Mem.Address(pc+base.Addr(in.Len), regs)
	region, mapped := r.Space.Find(addr)
	return uint64(addr)-regs.Rsp >= nearFrames && (!mapped || region.Writable() || region.Shared())
}

// goroutine returns the one that a thread is running, if any. Go keeps it in r14, and it begins with its stack's bounds.
func goroutine(mem *tracee.Memory, regs *x86.Regs) chaos.Task {
	const largestStack = 1 << 30
	var bounds [16]byte
	if _, err := mem.ReadMemory(base.Addr(regs.R14), bounds[:]); err != nil {
		return 0
	}
	low, high := binary.LittleEndian.Uint64(bounds[:]), binary.LittleEndian.Uint64(bounds[8:])
	if regs.Rsp < low || regs.Rsp >= high || high-low > largestStack || bits.OnesCount64(high-low) != 1 {
		return 0
	}
	return chaos.Task(regs.R14)
}

// seedRuntime replaces the random bytes that the kernel gives a new program, whose stack pointer is sp.
// Go takes from them the order in which it steals goroutines, selects among channels and walks maps.
func seedRuntime(mem *tracee.Memory, sp base.Addr, seed uint64) {
	const atRandom = 25
	next := func() uint64 {
		word, _ := mem.Word(sp) // zero ends each loop
		sp += 8
		return word
	}
	arguments := next()
	sp += 8 * base.Addr(arguments+1)
	for next() != 0 { // the environment
	}
	for key := next(); key != 0; key = next() {
		if value := next(); key == atRandom {
			source := rand.NewPCG(seed, atRandom)
			mem.Store(base.Addr(value), binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, source.Uint64()), source.Uint64()))
		}
	}
}
