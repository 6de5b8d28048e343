package record

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/layout"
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

// nextAccess describes what a thread does at the point that it stands at.
func nextAccess(r *runner.Runner, regs *x86.Regs, kind layout.PointKind) chaos.Access {
	const stackReach = 16 << 10 // above rsp
	access := chaos.Access{Kind: kind, Task: goroutine(r.Mem, regs)}
	switch pc := base.Addr(regs.Rip); {
	case kind != layout.CallPoint:
		in, _ := r.Decode(pc)
		access.Addr = in.Mem.Address(pc+base.Addr(in.Len), regs)
	case access.Task != 0:
		access.Addr = base.Addr(regs.Rax)
	default:
		access.Addr = base.Addr(regs.Rdi)
	}
	region, mapped := r.Space.Find(access.Addr)
	access.Local = mapped && !region.Writable() && !region.Shared()
	if access.Task == 0 { // Go's heap lies among its stacks, and select takes its channels from the stack
		onStack := uint64(access.Addr)-regs.Rsp < stackReach
		access.Local = access.Local || onStack && kind != layout.AtomicPoint || !mapped && kind == layout.CallPoint
	}
	return access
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
