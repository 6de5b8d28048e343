package die

import "github.com/ttd/ttd/symbols/internal/wire"

// form is the encoding of an attribute.
type form uint16

const (
	formIndirect        form = 0x16
	formImplicitConst   form = 0x21
	formOldAddressIndex form = 0x1f01
	formOldStringIndex  form = 0x1f02
	formAltReference    form = 0x1f20
	formAltString       form = 0x1f21
)

// Class says what an attribute's value means.
type Class uint8

// The classes. Those in lower case are resolved by the methods of Value.
const (
	Absent   Class = iota
	Constant       // unsigned, or of unknown sign
	Signed
	Block // bytes, or an expression
	List  // an offset in another section
	ListIndex
	address
	addressIndex
	inlineString
	tableString
	lineString
	indexedString
	altString
	localReference
	globalReference
	altReference
	signature
)

// Widths that are not a fixed count of bytes.
const (
	widthOffset int8 = -1 - iota
	widthULEB
	widthSLEB
	widthCString
)

// encoding describes a form. For a Block the width is that of its length.
type encoding struct {
	class Class
	width int8
}

const formData16, formFlagPresent, formRefAddr form = 0x1e, 0x19, 0x10

var encodings = [...]encoding{
	0x01: {address, 8}, 0x03: {Block, 2}, 0x04: {Block, 4}, 0x05: {Constant, 2}, 0x06: {Constant, 4},
	0x07: {Constant, 8}, 0x08: {inlineString, widthCString}, 0x09: {Block, widthULEB}, 0x0a: {Block, 1},
	0x0b: {Constant, 1}, 0x0c: {Constant, 1}, 0x0d: {Signed, widthSLEB}, 0x0e: {tableString, widthOffset},
	0x0f: {Constant, widthULEB}, formRefAddr: {globalReference, widthOffset},
	0x11: {localReference, 1}, 0x12: {localReference, 2}, 0x13: {localReference, 4}, 0x14: {localReference, 8},
	0x15: {localReference, widthULEB}, 0x17: {List, widthOffset}, 0x18: {Block, widthULEB},
	formFlagPresent: {Constant, 0}, 0x1a: {indexedString, widthULEB}, 0x1b: {addressIndex, widthULEB},
	0x1c: {altReference, 4}, 0x1d: {altString, widthOffset}, formData16: {Block, 0}, 0x1f: {lineString, widthOffset},
	0x20: {signature, 8}, formImplicitConst: {Signed, 0}, 0x22: {ListIndex, widthULEB}, 0x23: {ListIndex, widthULEB},
	0x24: {altReference, 8},
	0x25: {indexedString, 1}, 0x26: {indexedString, 2}, 0x27: {indexedString, 3}, 0x28: {indexedString, 4},
	0x29: {addressIndex, 1}, 0x2a: {addressIndex, 2}, 0x2b: {addressIndex, 3}, 0x2c: {addressIndex, 4},
}

func (f form) encoding() encoding {
	switch {
	case int(f) < len(encodings):
		return encodings[f]
	case f == formOldAddressIndex:
		return encoding{addressIndex, widthULEB}
	case f == formOldStringIndex:
		return encoding{indexedString, widthULEB}
	case f == formAltReference:
		return encoding{altReference, widthOffset}
	case f == formAltString:
		return encoding{altString, widthOffset}
	}
	return encoding{}
}

// Value is an attribute's value.
type Value struct {
	Class  Class
	Number uint64
	Bytes  []byte
	Unit   *Unit
}

func (u *Unit) skipForm(c *wire.Cursor, f form) {
	if e := f.encoding(); e.width > 0 && e.class != Block {
		c.Bytes(uint64(e.width))
		return
	}
	u.readForm(c, field{form: f}, u.offsetSize)
}

func (u *Unit) readForm(c *wire.Cursor, f field, offsetSize int) Value {
	if f.form == formIndirect {
		f.form = form(c.ULEB())
	}
	e := f.form.encoding()
	v := Value{Class: e.class, Unit: u}
	switch {
	case e.class == Absent:
		c.Bad = true
	case f.form == formFlagPresent:
		v.Number = 1
	case f.form == formImplicitConst:
		v.Number = uint64(f.constant)
	case f.form == formData16:
		v.Number = 16
	case f.form == formRefAddr && u.Version == 2:
		v.Number = c.Uint(8)
	case e.width == widthOffset:
		v.Number = c.Uint(offsetSize)
	case e.width == widthULEB:
		v.Number = c.ULEB()
	case e.width == widthSLEB:
		v.Number = uint64(c.SLEB())
	case e.width == widthCString:
		v.Bytes = c.CString()
	default:
		v.Number = c.Uint(int(e.width))
	}
	if e.class == Block {
		v.Bytes = c.Bytes(v.Number)
	}
	return v
}

// ReadReference reads the offset of an entry in the section, as an expression's operand gives it.
func (u *Unit) ReadReference(c *wire.Cursor) Value {
	return u.readForm(c, field{form: formRefAddr}, u.offsetSize)
}

// Present reports whether the attribute exists.
func (v Value) Present() bool { return v.Class != Absent }

// IsNumber reports whether Number is the value itself.
func (v Value) IsNumber() bool { return v.Class == Constant || v.Class == Signed }

// True reports whether a flag is set.
func (v Value) True() bool { return v.Number != 0 }

// Address returns the value of an address attribute, or 0.
func (v Value) Address() uint64 {
	switch v.Class {
	case address:
		return v.Number
	case addressIndex:
		return v.Unit.IndexedAddress(v.Number)
	}
	return 0
}

// Text returns the value of a string attribute, or "".
func (v Value) Text() string {
	switch v.Class {
	case inlineString:
		return string(v.Bytes)
	case tableString:
		return wire.String(v.Unit.Data.strings(), v.Number)
	case lineString:
		return wire.String(v.Unit.Data.file.Section(".debug_line_str"), v.Number)
	case indexedString:
		u := v.Unit
		c := wire.At(u.Data.file.Section(".debug_str_offsets"), u.stringBase+v.Number*uint64(u.offsetSize))
		return wire.String(u.Data.strings(), c.Uint(u.offsetSize))
	case altString:
		if other := v.Unit.Data.Supplement; other != nil {
			return wire.String(other.strings(), v.Number)
		}
	}
	return ""
}

// Entry returns what a reference points to, or the zero Entry.
func (v Value) Entry() Entry {
	switch v.Class {
	case localReference:
		return v.Unit.EntryAt(v.Number)
	case globalReference:
		return v.Unit.Data.entryAt(v.Number)
	case altReference:
		return v.Unit.Data.Supplement.entryAt(v.Number)
	case signature:
		if u := v.Unit.Data.typeUnit(v.Number); u != nil {
			return u.EntryAt(u.typeOffset)
		}
	}
	return Entry{}
}
