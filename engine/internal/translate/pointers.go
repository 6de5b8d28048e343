package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/x86"
)

// pointers is a copy of the words that the dynamic linker has filled in for a module and then made read-only, with
// all cleared that do not point into the module. Libraries call their own exported functions through such words.
// They are part of the module's key, and it is dropped if they change, so its code need not read them.
type pointers struct {
	span  base.Span
	words string
}

// maxPointers bounds what every process has to read. The words that calls go through come last.
const maxPointers = 64 << 10

// readPointers finds the pointers for the code of an unmodified file.
func (v *View) readPointers(code space.Region) pointers {
	for r := range v.space.Within(base.Span{Addr: code.End(), Len: maxModule}) {
		if r.Blob != code.Blob || r.Writable() {
			break
		}
		if r.Pristine || r.Shared() || !r.Readable() {
			continue
		}
		span := base.Between(r.End()-base.Addr(min(r.Len, maxPointers)), r.End())
		words := make([]byte, span.Len)
		if _, err := v.source.ReadMemory(span.Addr, words); err != nil {
			break
		}
		for rest := words; len(rest) > 0; rest = rest[8:] {
			if !code.Contains(base.Addr(le.Uint64(rest))) {
				clear(rest[:8])
			}
		}
		return pointers{span, string(words)}
	}
	return pointers{}
}

// target returns where an indirect transfer leads, if it goes through one of the pointers.
func (p pointers) target(s *step) (base.Addr, bool) {
	if !s.HasMem || !s.Mem.RIP || s.Mem.Segment != x86.Flat {
		return 0, false
	}
	word := s.RIPTarget(s.pc)
	if word%8 != 0 || !p.span.Contains(word) {
		return 0, false
	}
	to := base.Addr(le.Uint64([]byte(p.words[word-p.span.Addr:][:8])))
	return to, to != 0
}
