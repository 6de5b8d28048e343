package tracee

import (
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
)

// Where seccomp_data keeps its fields.
const (
	numberAt = 0
	archAt   = 4
	ipAt     = 8
	argsAt   = 16
)

// field is a 32-bit word of seccomp_data and the value that it must have.
type field struct{ at, value uint32 }

const freeReturn uint64 = layout.FreeGate + 2

var fromFreeGate = []field{{ipAt, uint32(freeReturn & 0xffff_ffff)}, {ipAt + 4, uint32(freeReturn >> 32)}}

// allowing returns a filter that allows a call if all fields of some rule match, and sends every other to the tracer.
// With no tracer such a call fails.
func allowing(rules ...[]field) (filter []bpf.Instruction) {
	for _, rule := range rules {
		for i, f := range rule {
			rest := uint8(2*(len(rule)-1-i) + 1)
			filter = append(filter, bpf.LoadAbsolute{Off: f.at, Size: 4}, bpf.JumpIf{Cond: bpf.JumpEqual, Val: f.value, SkipFalse: rest})
		}
		filter = append(filter, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})
	}
	return append(filter, bpf.RetConstant{Val: unix.SECCOMP_RET_TRACE})
}

// RecordFilter stops a recorded program at every call but the fast path's.
func RecordFilter() []bpf.Instruction { return allowing(fromFreeGate) }

// GateFilter sends only calls from layout.Gate to the tracer, so a process can run natively with it.
func GateFilter() []bpf.Instruction {
	const gateReturn uint64 = layout.Gate + 2
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: ipAt, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(gateReturn & 0xffff_ffff), SkipFalse: 3},
		bpf.LoadAbsolute{Off: ipAt + 4, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(gateReturn >> 32), SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_TRACE},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	}
}

// ReplayFilter confines a replay. By itself it can only wait and exit;
// ttd skips every other call that it did not inject.
func ReplayFilter() []bpf.Instruction {
	call := func(number uint32, args ...field) []field {
		return append([]field{{archAt, unix.AUDIT_ARCH_X86_64}, {numberAt, number}}, args...)
	}
	return allowing(
		call(unix.SYS_READ, field{argsAt, layout.Lifeline}),
		call(unix.SYS_EXIT_GROUP),
	)
}
