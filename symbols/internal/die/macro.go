package die

import (
	"debug/dwarf"
	"iter"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// MacroAction is what the preprocessor did.
type MacroAction uint8

// The actions, numbered as both formats number them.
const (
	Define MacroAction = 1 + iota
	Undefine
	EnterFile
	LeaveFile
)

// MacroEvent is one step of the preprocessor.
type MacroEvent struct {
	Action MacroAction
	Line   uint64 // in the file that it was reading
	File   uint64 // that is entered, as the line program numbers it
	Text   string // what follows #define or #undef
}

const attrGNUMacros dwarf.Attr = 0x2119

// macroTexts gives the action and the form of the text for each opcode that has one.
var macroTexts = map[byte]struct {
	action MacroAction
	form   form
}{
	1: {Define, 0x08}, 2: {Undefine, 0x08}, 5: {Define, 0x0e}, 6: {Undefine, 0x0e},
	8: {Define, formAltString}, 9: {Undefine, formAltString}, 11: {Define, 0x1a}, 12: {Undefine, 0x1a},
}

// HasMacros reports whether the compiler described the unit's macros.
func (u *Unit) HasMacros() bool {
	root := u.Root()
	return root.Has(dwarf.AttrMacros) || root.Has(attrGNUMacros) || root.Has(dwarf.AttrMacroInfo)
}

// Macros yields what the preprocessor did, in order, from .debug_macro or the older .debug_macinfo.
func (u *Unit) Macros() iter.Seq[MacroEvent] {
	const maxOperations = 1 << 21 // imports can multiply
	return func(yield func(MacroEvent) bool) {
		r := macroReader{yield: yield, budget: maxOperations}
		for _, attr := range []dwarf.Attr{dwarf.AttrMacros, attrGNUMacros} {
			if offset := u.Root().Attr(attr); offset.Present() {
				r.list(u, offset.Number, 0)
				return
			}
		}
		if offset := u.Root().Attr(dwarf.AttrMacroInfo); offset.Present() {
			r.operations(u, wire.At(u.Data.file.Section(".debug_macinfo"), offset.Number), 0, 0)
		}
	}
}

type macroReader struct {
	yield  func(MacroEvent) bool
	budget int
}

// list reads one list of .debug_macro, and reports whether to go on.
func (r *macroReader) list(u *Unit, offset uint64, depth int) bool {
	const wideOffsets, hasLines, hasOpcodes, maxImports = 1, 2, 4, 16
	c := wire.At(u.Data.file.Section(".debug_macro"), offset)
	version, flags, offsetSize := c.Uint(2), c.Byte(), 4
	if flags&wideOffsets != 0 {
		offsetSize = 8
	}
	if flags&hasLines != 0 {
		c.Uint(offsetSize)
	}
	if version < 4 || version > 5 || flags&hasOpcodes != 0 || depth > maxImports {
		u.Data.damage("bad list of macros at %#x", offset)
		return false
	}
	return r.operations(u, c, offsetSize, depth)
}

func (r *macroReader) operations(u *Unit, c wire.Cursor, offsetSize, depth int) bool {
	const opImport, opImportSupplement = 7, 10
	more := true
	for op := c.Byte(); op != 0 && more && !c.Bad; op = c.Byte() {
		r.budget--
		text, hasText := macroTexts[op]
		switch {
		case r.budget < 0:
			c.Bad = true
		case hasText:
			more = r.yield(MacroEvent{Action: text.action, Line: c.ULEB(), Text: u.readForm(&c, field{form: text.form}, offsetSize).Text()})
		case MacroAction(op) == EnterFile:
			more = r.yield(MacroEvent{Action: EnterFile, Line: c.ULEB(), File: c.ULEB()})
		case MacroAction(op) == LeaveFile:
			more = r.yield(MacroEvent{Action: LeaveFile})
		case op == opImport:
			more = r.list(u, c.Uint(offsetSize), depth+1)
		case op == opImportSupplement && u.Data.Supplement != nil:
			more = r.list(&Unit{Data: u.Data.Supplement}, c.Uint(offsetSize), depth+1)
		default:
			c.Bad = true
		}
	}
	if c.Bad {
		u.Data.damage("bad macro at %#x", c.Pos)
	}
	return more && !c.Bad
}
