package die

import (
	"debug/dwarf"
	"iter"
	"math"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Range is the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

// Contains reports whether the address is in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }

// Ranges returns the code that an entry covers, in the order it is listed, without empty ranges.
func (e Entry) Ranges() []Range {
	var out []Range
	if list := e.Attr(dwarf.AttrRanges); list.Present() {
		for r := range list.items(false) {
			if r.Start < r.End {
				out = append(out, r)
			}
		}
		return out
	}
	high := e.Attr(dwarf.AttrHighpc)
	r := Range{e.Attr(dwarf.AttrLowpc).Address(), high.Address()}
	if high.IsNumber() {
		r.End = r.Start + high.Number
	}
	if r.Start < r.End {
		out = append(out, r)
	}
	return out
}

// Covers reports whether an entry's code includes an address.
func (e Entry) Covers(address uint64) bool {
	for _, r := range e.Ranges() {
		if r.Contains(address) {
			return true
		}
	}
	return false
}

// Expression returns the expression that a location attribute gives for an address, or nil.
// At a function's entry an empty range counts too: GCC describes a parameter that dies at once with one.
func (v Value) Expression(address uint64, atEntry bool) []byte {
	if v.Class == Block || v.Class == Absent {
		return v.Bytes
	}
	var fallback []byte
	for r, code := range v.items(true) {
		if r.Contains(address) && r != everywhere {
			return code
		}
		if r == everywhere || atEntry && fallback == nil && r == (Range{address, address}) {
			fallback = code
		}
	}
	return fallback
}

var everywhere = Range{0, math.MaxUint64}

// items yields the ranges of a list, each with its expression if it is a location list.
type items = iter.Seq2[Range, []byte]

func (v Value) items(locations bool) items {
	u := v.Unit
	old, current, base := ".debug_ranges", ".debug_rnglists", u.rangeBase
	if locations {
		old, current, base = ".debug_loc", ".debug_loclists", u.locationBase
	}
	switch skeleton := u.Skeleton(); {
	case u.Version >= 5:
	case skeleton != u && locations:
		return u.oldSplitItems(wire.At(u.Data.file.Section(old), v.Number))
	case skeleton != u: // ranges stay in the program
		return u.oldItems(wire.At(skeleton.Data.file.Section(old), skeleton.Root().Attr(attrOldRangesBase).Number+v.Number), false)
	default:
		return u.oldItems(wire.At(u.Data.file.Section(old), v.Number), locations)
	}
	section, offset := u.Data.file.Section(current), v.Number
	if skeleton := u.Skeleton(); len(section) == 0 && !locations { // as they did in GCC 10's DWARF 5
		section, base = skeleton.Data.file.Section(current), skeleton.rangeBase
	}
	if v.Class == ListIndex {
		c := wire.At(section, base+v.Number*uint64(u.offsetSize))
		offset = base + c.Uint(u.offsetSize)
	}
	return u.items(wire.At(section, offset), locations)
}

func (u *Unit) oldItems(c wire.Cursor, locations bool) items {
	return func(yield func(Range, []byte) bool) {
		for base := u.base; ; {
			start, end := c.Uint(8), c.Uint(8)
			if start == math.MaxUint64 {
				base = end
				continue
			}
			var code []byte
			if locations {
				code = c.Bytes(c.Uint(2))
			}
			if c.Bad || start == 0 && end == 0 || !yield(Range{base + start, base + end}, code) {
				return
			}
		}
	}
}

// Kinds of item in a DWARF 5 location list. Range lists lack itemDefault, and number the later ones one lower.
const (
	itemBaseIndex = iota + 1
	itemIndexes
	itemIndexLength
	itemOffsets
	itemDefault
	itemBase
	itemAddresses
	itemAddressLength
	itemViews // GNU's
)

func (u *Unit) items(c wire.Cursor, locations bool) items {
	return func(yield func(Range, []byte) bool) {
		for base := u.base; ; {
			kind := c.Byte()
			if !locations && kind >= itemDefault {
				kind++
			}
			var r Range
			switch kind {
			case itemBaseIndex:
				base = u.IndexedAddress(c.ULEB())
				continue
			case itemBase:
				base = c.Uint(8)
				continue
			case itemViews:
				c.ULEB()
				c.ULEB()
				continue
			case itemIndexes:
				r = Range{u.IndexedAddress(c.ULEB()), u.IndexedAddress(c.ULEB())}
			case itemIndexLength:
				r.Start = u.IndexedAddress(c.ULEB())
				r.End = r.Start + c.ULEB()
			case itemOffsets:
				r = Range{base + c.ULEB(), base + c.ULEB()}
			case itemDefault:
				r = everywhere
			case itemAddresses:
				r = Range{c.Uint(8), c.Uint(8)}
			case itemAddressLength:
				r.Start = c.Uint(8)
				r.End = r.Start + c.ULEB()
			default:
				return
			}
			var code []byte
			if locations {
				code = c.Bytes(c.ULEB())
			}
			if c.Bad || !yield(r, code) {
				return
			}
		}
	}
}
