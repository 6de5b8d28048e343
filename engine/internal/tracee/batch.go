package tracee

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/layout"
)

// bootCall is one step of Boot. If it has a purpose, its failure is that of Boot.
type bootCall struct {
	purpose string
	number  uint64
	args    [6]uint64
}

func (c bootCall) check(pid int, result int64) {
	if err := Errno(result); err != nil && c.purpose != "" {
		Fail("cannot %s in process %d: %w", c.purpose, pid, err)
	}
}

// callAll makes calls in order, also past one that fails, and runs meanwhile. The code cache must be mapped.
func (b *booter) callAll(calls []bootCall, meanwhile func()) (results []int64) {
	if b.filtered {
		results = b.callInBatch(calls, meanwhile)
	} else {
		meanwhile()
		for _, c := range calls {
			results = append(results, b.call(c.number, c.args[:]...))
		}
	}
	for i, c := range calls {
		c.check(b.ID, results[i])
	}
	return results
}

// callInBatch takes one stop. Before that the thread has the kernel clear the page of its tables, which takes longer than all else.
func (b *booter) callInBatch(calls []bootCall, meanwhile func()) (results []int64) {
	var list []byte
	for _, c := range calls {
		list = append(append(list, words(c.number)...), words(c.args[:]...)...)
	}
	b.mem.Store(layout.BatchList, list)
	regs := blankRegs(layout.Batch)
	regs.Rsp, regs.Rbx, regs.Rbp = layout.BatchList, layout.BatchList, layout.BatchList+uint64(len(list))
	b.SetRegs(&regs)
	b.Resume(Freely, 0)
	meanwhile()
	b.waitFor(Freely, AtCall)
	b.mem.Load(layout.BatchList, list)
	for ; len(list) > 0; list = list[layout.BatchCallSize:] {
		results = append(results, int64(binary.LittleEndian.Uint64(list)))
	}
	return results
}
