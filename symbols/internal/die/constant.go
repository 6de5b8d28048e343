package die

import (
	"debug/dwarf"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Wide returns a constant attribute as 16 bytes, or nil if there is none. A form of fixed size does not say whether
// it is signed, so the caller does.
func (e Entry) Wide(attr dwarf.Attr, signed bool) []byte {
	v := e.Attr(attr)
	if v.Class == Block {
		wide := make([]byte, 16)
		copy(wide, v.Bytes)
		return wide
	} else if !v.IsNumber() {
		return nil
	}
	fields := e.fieldsUpTo(attr)
	if width := fields[len(fields)-1].form.encoding().width; signed && width > 0 {
		v.Class, v.Number = Signed, uint64(wire.SignExtend(v.Number, int(width)*8))
	}
	var high uint64
	if v.Class == Signed {
		high = uint64(int64(v.Number) >> 63)
	}
	return append(wire.Word(v.Number), wire.Word(high)...)
}
