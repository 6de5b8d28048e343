package trace

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// AddUnfinished appends a call that the record's event has kept from returning.
func (r Record) AddUnfinished(call Record) Record { return r.Add(Unfinished, 0, call) }

// UnfinishedCalls returns those calls as records at the same tick and pc, with the event numbers just below the record's.
func (r Record) UnfinishedCalls() (calls []Record) {
	for c := range r.Chunks() {
		if c.Role == Unfinished {
			calls = append(calls, slices.Clone(c.Data))
		}
	}
	for i, call := range calls {
		call.setClock(r.Event()-base.EventNumber(len(calls)-i), r.Tick())
		le.PutUint64(call[PCAt:], uint64(r.PC()))
	}
	return calls
}

// validUnfinished checks the data of an Unfinished chunk.
func validUnfinished(data []byte) bool {
	call, err := cut(data)
	if err != nil || len(call) != len(data) || call.Kind() != Syscall {
		return false
	}
	var c Chunk
	for rest := call[HeadSize:]; len(rest) > 0; {
		rest = c.cut(rest)
		if rest == nil || c.Role != Note && c.Role != Time || !c.valid() {
			return false
		}
	}
	return true
}
