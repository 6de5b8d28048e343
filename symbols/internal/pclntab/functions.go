package pclntab

import (
	"iter"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Function is a function that has code of its own.
type Function struct {
	Name, File string // File is that of its first instruction
	Start, End uint64
}

// Functions yields every function, by address.
func (t *Table) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for n := range t.count {
			if f := t.function(n); !yield(Function{f.name(), f.firstFile(), f.start, f.end}) {
				return
			}
		}
	}
}

func (f function) firstFile() string {
	if f.field(fieldFiles) == 0 {
		return ""
	}
	c := wire.At(f.table.values, f.field(fieldFiles))
	delta := c.ULEB()
	return f.fileName(-1 + (int64(delta>>1) ^ -int64(delta&1)))
}
