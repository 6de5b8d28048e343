package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// switchTable is where a compiler keeps the cases of a switch.
type switchTable struct {
	base.Span
	entrySize int // 8 for addresses, and 4 for offsets from the table
}

// switchAtEnd finds the table if a run of steps ends like a switch: a comparison with the last case, and an indirect jump.
// A wrong answer only costs time.
func switchAtEnd(steps []step) (table switchTable, ok bool) {
	const longest, maxCases = 8, 1024
	jump := &steps[len(steps)-1]
	if jump.Flow != x86.IndirectJump {
		return table, false
	}
	if table.entrySize = 4; jump.HasMem && !jump.Mem.RIP && jump.Mem.Base == x86.NoReg && jump.Mem.Shift == 3 {
		table.Addr, table.entrySize = base.Addr(jump.Mem.Disp), 8
	}
	for _, s := range slices.Backward(steps[max(len(steps)-longest, 0):]) {
		if _, isLEA := s.LEA(); isLEA && s.Mem.RIP && table.Addr == 0 {
			table.Addr = s.RIPTarget(s.pc)
		} else if last, compares := s.ComparedWith(); compares && table.Len == 0 && last >= 0 && last < maxCases {
			table.Len = uint64(last+1) * uint64(table.entrySize)
		}
	}
	return table, table.Addr != 0 && table.Len != 0
}

// targets returns where some entries lead, each place once.
func (t switchTable) targets(entries []byte) (all []base.Addr) {
	for entry := range slices.Chunk(entries, t.entrySize) {
		if t.entrySize == 8 {
			all = append(all, base.Addr(le.Uint64(entry)))
		} else {
			all = append(all, t.Addr+base.Addr(int32(le.Uint32(entry))))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// cases returns where a run of steps is likely to lead, if it ends in a switch.
func (v *View) cases(steps []step) []base.Addr {
	table, ok := switchAtEnd(steps)
	if !ok {
		return nil
	}
	// To read other memory than a file's could have an effect.
	if r, ok := v.space.Find(table.Addr); !ok || !r.Pristine || r.End() < table.End() {
		return nil
	}
	entries := make([]byte, table.Len)
	if _, err := v.source.ReadMemory(table.Addr, entries); err != nil {
		return nil
	}
	return table.targets(entries)
}
