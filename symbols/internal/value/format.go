package value

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Limits on what one line shows.
const (
	MaxElements = 200
	MaxString   = 1024
	MaxText     = 2000
	maxDepth    = 20
	maxRawBytes = 4096
)

// Placeholder is the text that stands for a value which cannot be shown.
func Placeholder(err error) string {
	if at, ok := errors.AsType[machine.Unreadable](err); ok {
		return fmt.Sprintf("<unreadable at %#x>", uint64(at))
	}
	return "<" + err.Error() + ">"
}

// Pointer shows an address, with the symbol that it is in.
func (p *Process) Pointer(address uint64) string {
	symbol, start, ok := p.Space.SymbolAt(address)
	switch {
	case !ok:
		return fmt.Sprintf("%#x", address)
	case start == address:
		return fmt.Sprintf("%#x <%s>", address, symbol.Name())
	}
	return fmt.Sprintf("%#x <%s+%d>", address, symbol.Name(), address-start)
}

// Text shows the value on one line.
func (v Value) Text() string { return v.Show(Style{}) }

// Style says how to show a value.
type Style struct {
	Format Format
	// Shallow leaves out what references and smart pointers lead to, for bytes of another moment than the memory's.
	Shallow bool
}

// Show is Text in a style.
func (v Value) Show(style Style) string {
	p := printer{Style: style}
	p.value(v)
	return p.String()
}

type printer struct {
	strings.Builder
	Style
	depth  int
	within []object // the targets that are being shown
}

// object tells a struct from its first member.
type object struct {
	address uint64
	name    string
}

func (p *printer) value(v Value) {
	p.depth++
	if p.depth > maxDepth {
		p.WriteString("...")
	} else if err := p.byKind(v); err != nil {
		p.WriteString(Placeholder(err))
	}
	p.depth--
}

func (p *printer) byKind(v Value) error {
	if v.Err != nil {
		return v.Err
	}
	if !p.Shallow {
		v = v.Dynamic()
	}
	if c := v.Container(); c != nil {
		return p.container(v, c)
	}
	if v.Type.Incomplete() {
		return fmt.Errorf("incomplete type %s", v.Type)
	}
	if p.Format.Numeric() && isScalar(v.Type) {
		return p.write(v.formatted(p.Format))
	}
	switch v.Type.Underlying().Kind {
	case types.Reference:
		p.value(v.Target())
	case types.Array:
		return p.array(v)
	case types.Struct:
		return p.structure(v)
	case types.Pointer:
		_, alive := pointsTo(v.Type)
		return p.pointer(v, alive)
	case types.Function:
		p.WriteString(v.Process.Pointer(v.Address))
	case types.Void:
		p.WriteString("()")
	case types.Bytes:
		data, err := v.read(min(v.Size(), maxRawBytes))
		return p.write(hex.EncodeToString(data)+ellipsis(v.Size() > maxRawBytes), err)
	case types.Float, types.Complex:
		return p.write(realText(v))
	case types.Unsupported:
		return fmt.Errorf("unsupported type %s", v.Type)
	default:
		return p.write(integerText(v))
	}
	return nil
}

func (p *printer) write(text string, err error) error {
	if err == nil {
		p.WriteString(text)
	}
	return err
}

func ellipsis(cut bool) string {
	if cut {
		return "..."
	}
	return ""
}

func realText(v Value) (string, error) {
	data, err := v.Bytes()
	if err != nil {
		return "", err
	}
	if v.Type.Is(types.Float) {
		return floatText(v.Type, data)
	}
	re, _ := floatText(v.Type, data[:len(data)/2])
	im, err := floatText(v.Type, data[len(data)/2:])
	return re + " + " + im + "i", err
}

func integerText(v Value) (string, error) {
	n, err := v.Int()
	if err != nil {
		return "", err
	}
	switch t, low := v.Type.Underlying(), Low(n); {
	case t.Kind == types.Enum:
		return enumText(t, n), nil
	case t.Kind == types.Bool && low <= 1:
		return strconv.FormatBool(low == 1), nil
	case t.Kind == types.Character && (low < utf8.RuneSelf || t.Size() > 1 && low <= utf8.MaxRune && utf8.ValidRune(rune(low))):
		return n.String() + " " + strconv.QuoteRune(rune(low)), nil
	}
	return n.String(), nil
}

// isChar reports whether an array of the type is shown as text.
func (p *printer) isChar(t *types.Type) bool {
	return t.Size() == 1 && (t.Is(types.Character) && p.Format == Natural || t.IsInteger() && p.Format == asString)
}

// pointer shows an address, and its target too if that is text or is sure to be alive.
func (p *printer) pointer(v Value, alive bool) error {
	address, err := v.Uint()
	target := v.Target()
	switch {
	case err != nil && (!alive || target.Err != nil):
		return err
	case err != nil:
		p.WriteString(Placeholder(err))
	default:
		p.WriteString(v.Process.Pointer(address))
	}
	switch {
	case err == nil && address == 0:
	case !alive && p.isChar(target.Type):
		p.WriteByte(' ')
		return p.text(v)
	case p.Shallow || target.Type.Underlying() == types.VoidType:
	case alive:
		p.WriteString(arrow)
		p.follow(target)
	default:
		p.WriteString(derivedName(target))
	}
	return nil
}

const arrow = " -> "

// derivedName names the class of the object that a base is part of, even if that has no debug information.
func derivedName(base Value) string {
	if class, ok := base.derivedClass(); ok {
		return arrow + class.name
	}
	return ""
}

// follow shows a pointer's target, unless that leads round in a circle or far away.
func (p *printer) follow(target Value) {
	const maxFollowed = 4
	here := object{target.Address, target.Type.Underlying().Name}
	if len(p.within) == maxFollowed || slices.Contains(p.within, here) {
		p.WriteString("...")
		return
	}
	p.within = append(p.within, here)
	p.value(target)
	p.within = p.within[:len(p.within)-1]
}

func (p *printer) text(v Value) error {
	text, cut, err := v.String(MaxString)
	return p.write(strconv.Quote(text)+ellipsis(cut), err)
}

func (p *printer) array(v Value) error {
	t := v.Type.Underlying()
	switch {
	case t.Count < 0 && v.InMemory:
		p.WriteString(v.Process.Pointer(v.Address))
	case p.isChar(t.Elem) && v.Check() == nil && v.Lost == nil:
		// Bytes after the first zero count too, or a write to them would seem to change nothing.
		data, err := v.read(min(v.Size(), MaxBytes))
		text := strings.TrimRight(string(data), "\x00")
		return p.write(strconv.Quote(text[:min(len(text), MaxString)])+ellipsis(len(text) > MaxString), err)
	case t.Language == debuginfo.Rust:
		p.list("[", "]", uint64(max(t.Count, 0)), func(i uint64) { p.value(v.Element(i)) })
	default:
		p.list("{", "}", uint64(max(t.Count, 0)), func(i uint64) { p.value(v.Element(i)) })
	}
	return nil
}

func (p *printer) list(open, close string, count uint64, item func(i uint64)) {
	p.WriteString(open)
	for i := range count {
		if i > 0 {
			p.WriteString(", ")
		}
		if i == MaxElements || p.Len() > MaxText {
			fmt.Fprintf(p, "... %d more", count-i)
			break
		}
		item(i)
	}
	p.WriteString(close)
}

func (p *printer) structure(v Value) error {
	if v.Type.Layout().Tagged {
		if v = v.Variant(); v.Err != nil {
			return v.Err
		}
	}
	fields := shownFields(v.Type)
	open, close, equals := "{", "}", " = "
	if t := v.Type.Underlying(); t.Language == debuginfo.Rust {
		open, close, equals = rustBrackets(t, fields)
	}
	p.list(open, close, uint64(len(fields)), func(i uint64) {
		if name := fields[i].Label(); name != "" && equals != "" {
			p.WriteString(name + equals)
		}
		p.value(v.Field(fields[i]))
	})
	return nil
}

func rustBrackets(t *types.Type, fields []types.Field) (open, close, equals string) {
	name := names.Base(t.Name)
	switch {
	case strings.HasPrefix(t.Name, "("):
		return "(", ")", ""
	case len(fields) == 0:
		return name, "", ""
	case fields[0].Name == "__0":
		return name + "(", ")", ""
	}
	return name + " {", "}", ": "
}

// shownFields leaves out what only the compiler cares about: empty bases.
func shownFields(t *types.Type) (fields []types.Field) {
	for _, f := range t.Layout().Fields {
		empty := f.Base && len(f.Type.Layout().Fields) == 0 && !f.Type.Incomplete()
		if !empty {
			fields = append(fields, f)
		}
	}
	return fields
}

func (p *printer) container(v Value, c *Container) error {
	switch {
	case c.Err != nil:
		return c.Err
	case c.Shape == Text && (!p.Format.Numeric() || p.depth > 1):
		return p.text(v)
	case c.Shape == List && c.Contiguous && c.Len > 0 && p.Format == asString && p.isChar(c.At(0).Type):
		data, err := c.At(0).read(min(c.Len, MaxString))
		return p.write(strconv.Quote(string(data))+ellipsis(c.Len > MaxString), err)
	case c.wide && !p.Format.Numeric():
		return p.wideText(c)
	case c.Shape == Wrapper && c.Len == 0:
		p.WriteString(cmp.Or(c.Label, "empty"))
	case c.Shape == Wrapper:
		return p.wrapper(c)
	case c.Shape == Map:
		p.list("{", "}", c.Len, func(i uint64) {
			key, item := c.Entry(i)
			p.WriteByte('[')
			p.value(key)
			p.WriteString("] = ")
			p.value(item)
		})
	case v.Type.Underlying().Language == debuginfo.Rust:
		p.list("[", "]", c.Len, func(i uint64) { p.value(c.At(i)) })
	default:
		p.list("{", "}", c.Len, func(i uint64) { p.value(c.At(i)) })
	}
	return nil
}

func (p *printer) wrapper(c *Container) error {
	if c.Label != "" {
		p.WriteString(c.Label + " ")
	}
	if c.Owner && !p.Format.Numeric() {
		return p.pointer(c.At(0), true)
	}
	if c.Optional && isEmptyOptional(c.At(0)) {
		p.WriteString("{empty}") // or it would seem to be empty itself
		return nil
	}
	p.value(c.At(0))
	return nil
}

func isEmptyOptional(v Value) bool {
	c := v.Container()
	return c != nil && c.Optional && c.Len == 0
}

// wideText shows a string of wide characters as C++ spells it, and one that is not valid Unicode as its numbers.
func (p *printer) wideText(c *Container) error {
	width := c.At(0).Size()
	data, err := c.At(0).read(min(c.Len, MaxString) * width)
	if err != nil {
		return err
	}
	var runes []rune
	var units []uint16
	for unit := range slices.Chunk(data, int(max(width, 1))) {
		runes, units = append(runes, rune(wire.Uint(unit))), append(units, uint16(wire.Uint(unit)))
	}
	if decoded := utf16.Decode(units); width == 2 && slices.Equal(utf16.Encode(decoded), units) {
		runes = decoded
	}
	prefix := map[string]string{"wchar_t": "L", "char16_t": "u", "char32_t": "U"}[c.At(0).Type.Underlying().Name]
	if prefix == "" || slices.ContainsFunc(runes, func(r rune) bool { return !utf8.ValidRune(r) }) {
		p.list("{", "}", c.Len, func(i uint64) { p.value(c.At(i)) })
		return nil
	}
	return p.write(prefix+strconv.Quote(string(runes))+ellipsis(c.Len > MaxString), nil)
}
