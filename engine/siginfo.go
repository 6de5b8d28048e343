package engine

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/trace"
)

// SigInfo returns the siginfo_t of a SignalEvent: its number and code, and then a fault's address, or else the sender,
// the user and the value or status. What is not recorded is zero.
func (e Event) SigInfo() (info [128]byte) {
	const sigsys, seccomp = 31, 1
	if !e.is(trace.Signal) {
		return info
	}
	r := e.record
	first := uint64(uint32(r.Arg(2))) | r.Arg(4)<<32
	if r.Has(trace.Fault) {
		first = r.Arg(1)
	} else if r.Number() == sigsys && r.Arg(0) == seccomp {
		first = uint64(e.Position.PC) + 2 // the address after the call
	}
	for i, word := range []uint64{uint64(r.Number()), uint64(uint32(r.Arg(0))), first, r.Arg(5)} {
		binary.LittleEndian.PutUint64(info[8*i:], word)
	}
	return info
}
