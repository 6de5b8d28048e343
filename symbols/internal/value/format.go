package value

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Limits on what one line shows.
const (
	MaxElements = 200
	MaxString   = 1024
	MaxText     = 2000
	maxDepth    = 8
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
func (v Value) Text() string {
	var p printer
	p.value(v)
	return p.String()
}

type printer struct {
	strings.Builder
	depth int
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
	if v.Type.Incomplete() {
		return fmt.Errorf("incomplete type %s", v.Type)
	}
	switch v.Type.Underlying().Kind {
	case types.Reference:
		p.value(v.Target())
	case types.Array:
		return p.array(v)
	case types.Struct:
		return p.structure(v)
	case types.Pointer:
		return p.pointer(v)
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

func isChar(t *types.Type) bool { return t.Is(types.Character) && t.Size() == 1 }

func (p *printer) pointer(v Value) error {
	address, err := v.Uint()
	if err != nil {
		return err
	}
	p.WriteString(v.Process.Pointer(address))
	if address != 0 && isChar(v.Type.Underlying().Elem) {
		p.WriteByte(' ')
		return p.text(v)
	}
	return nil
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
	case isChar(t.Elem) && v.Check() == nil && v.Lost == nil:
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
	if c := v.Container(); c != nil {
		return p.container(v, c)
	}
	if len(v.Type.Layout().Variants) > 0 {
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
		if name := fieldName(fields[i]); name != "" && equals != "" {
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

// shownFields leaves out what only the compiler cares about: virtual table pointers and empty bases.
func shownFields(t *types.Type) (fields []types.Field) {
	for _, f := range t.Layout().Fields {
		empty := f.Base && len(f.Type.Layout().Fields) == 0 && !f.Type.Incomplete()
		if !empty && !(f.Artificial && strings.HasPrefix(f.Name, "_vptr")) {
			fields = append(fields, f)
		}
	}
	return fields
}

func fieldName(f types.Field) string {
	if f.Base {
		return "<" + f.Type.String() + ">"
	}
	if number, ok := strings.CutPrefix(f.Name, "__"); ok && strings.Trim(number, "0123456789") == "" {
		return number
	}
	return f.Name
}

func (p *printer) container(v Value, c *Container) error {
	switch {
	case c.Err != nil:
		return c.Err
	case c.Shape == Text:
		return p.text(v)
	case c.Shape == Wrapper && c.Len == 0:
		p.WriteString("empty")
	case c.Shape == Wrapper:
		p.value(c.At(0))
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
