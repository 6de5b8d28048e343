package golang

import (
	"fmt"
	"go/constant"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

func isSigned(kind reflect.Kind) bool  { return kind >= reflect.Int && kind <= reflect.Int64 }
func isInteger(kind reflect.Kind) bool { return kind >= reflect.Int && kind <= reflect.Uintptr }

// Integer reports whether the value is a whole number or pointer, and whether it is signed.
func (v *Value) Integer() (signed, ok bool) {
	return isSigned(v.variable.Kind), isInteger(v.variable.Kind) || v.IsPointer()
}

// IsPointer reports whether the value is an address.
func (v *Value) IsPointer() bool {
	return v.variable.Kind == reflect.Pointer || v.variable.Kind == reflect.UnsafePointer
}

// Formatted is Text with the numbers in a format.
func (v *Value) Formatted(format value.Format) string {
	p := v.printer(v.frame.stack.Thread)
	p.format = format
	p.value(v.variable)
	return p.String()
}

// number shows an integer or pointer in the printer's format, if it has one for numbers.
func (p *printer) number(v *proc.Variable) bool {
	holder, bits := Value{variable: v}, uint64(64)
	if !p.format.Numeric() || !isInteger(v.Kind) && !holder.IsPointer() {
		return false
	}
	n, err := holder.Uint()
	if err != nil {
		return false
	}
	if v.RealType != nil {
		bits = uint64(v.RealType.Size()) * 8
	}
	number, _ := p.process.Word(types.Size, n).Int()
	p.WriteString(p.process.Number(number, bits, isSigned(v.Kind), p.format))
	return true
}

// Native returns a number, boolean, pointer or string as our own reader would hold it. Named finds a type, or nil.
func (v *Value) Native(named func(string) *types.Type) (value.Value, bool) {
	x, process := v.variable, v.frame.own.Process
	t := named(v.Type())
	if n, err := v.Uint(); err == nil && (isInteger(x.Kind) || v.IsPointer() || x.Kind == reflect.Bool) {
		if t == nil {
			t = types.Long
		} else if t.Kind == types.Pointer && x.DwarfType.Common().Offset == 0 {
			t = types.PointerTo(t.Elem) // Delve made it up for an &, and would not find it by name
		}
		return process.Word(t, n), true
	}
	switch {
	case x.Unreadable != nil || x.Value == nil:
	case x.Kind == reflect.Float32:
		return process.Float(types.Float32, floatOf(x)), true
	case x.Kind == reflect.Float64:
		return process.Float(types.Double, floatOf(x)), true
	case x.Kind == reflect.String && int64(len(constant.StringVal(x.Value))) == x.Len:
		return process.Of(types.ArrayOf(types.Char, x.Len+1), append([]byte(constant.StringVal(x.Value)), 0)), true
	}
	return value.Value{}, false
}

// literal spells a register or a kept value for Delve.
func literal(v value.Value) (string, error) {
	switch t := v.Type.Underlying(); {
	case t.Kind == types.Array && v.IsString():
		data, err := v.Bytes()
		return strconv.Quote(strings.TrimSuffix(string(data), "\x00")), err
	case t.Kind == types.Float:
		x, err := v.Float()
		return "(" + strconv.FormatFloat(x, 'e', -1, 64) + ")", err
	case t.Kind == types.Bool:
		n, err := v.Uint()
		return strconv.FormatBool(n != 0), err
	case t.Kind == types.Pointer && strings.HasPrefix(t.Name, "*"):
		address, err := v.Uint()
		return fmt.Sprintf("((%q)(%#x))", t.Name, address), err
	case t.Kind == types.Pointer && t.Language == debuginfo.Go && t.Name == "":
		address, err := v.Uint()
		return fmt.Sprintf("((*%q)(%#x))", t.Elem.Name, address), err
	}
	n, err := v.Int()
	return fmt.Sprintf("(%d)", n), err
}
