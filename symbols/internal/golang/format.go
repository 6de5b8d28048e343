package golang

import (
	"fmt"
	"go/constant"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/value"
)

type printer struct {
	strings.Builder
	process  *value.Process
	load     func(*proc.Variable) *proc.Variable
	followed int
	format   value.Format
}

func (p *printer) value(v *proc.Variable) {
	switch {
	case v.Unreadable != nil:
		p.WriteString(value.Placeholder(explain(v.Unreadable)))
	case p.number(v):
	case v.Kind == reflect.Pointer || v.Kind == reflect.UnsafePointer:
		p.WriteString(p.process.Pointer(pointerValue(v)))
	case v.OnlyAddr:
		p.WriteString("...")
	case v.Kind == reflect.Invalid, v.Kind == reflect.Interface && isNilInterface(v),
		v.Base == 0 && v.Len == 0 && (v.Kind == reflect.Slice || v.Kind == reflect.Map || v.Kind == reflect.Chan || v.Kind == reflect.Func):
		p.WriteString("nil")
	case v.Kind == reflect.Interface:
		p.boxed(&v.Children[0])
	case v.Kind == reflect.Chan:
		p.channel(v)
	case v.Value != nil:
		p.WriteString(scalarText(v))
	case v.Kind == reflect.Struct:
		p.list(v, 1, func(parts []proc.Variable) {
			p.WriteString(parts[0].Name + ": ")
			p.value(&parts[0])
		})
	case v.Kind == reflect.Map:
		p.list(v, 2, func(parts []proc.Variable) {
			p.value(&parts[0])
			p.WriteString(": ")
			p.value(&parts[1])
		})
	case v.Kind == reflect.Slice || v.Kind == reflect.Array:
		p.list(v, 1, func(parts []proc.Variable) { p.value(&parts[0]) })
	default:
		p.WriteString("...")
	}
}

func isNilInterface(v *proc.Variable) bool {
	return len(v.Children) == 0 || v.Children[0].Kind == reflect.Invalid && v.Children[0].Addr == 0 && v.Children[0].Unreadable == nil
}

// boxed shows what an interface holds. It follows a few pointers, since an error's address says little.
func (p *printer) boxed(v *proc.Variable) {
	const maxFollowed = 4
	if v.Kind == reflect.Pointer && pointerValue(v) != 0 && p.followed < maxFollowed {
		p.followed++
		p.WriteString("&" + typeName(&v.Children[0]) + "(")
		p.value(p.load(&v.Children[0]))
	} else {
		p.WriteString(typeName(v) + "(")
		p.value(v)
	}
	p.WriteByte(')')
}

func (p *printer) channel(v *proc.Variable) {
	p.WriteString(p.process.Pointer(v.Base))
	if len(v.Children) >= 2 && v.Children[0].Value != nil && v.Children[1].Value != nil {
		fmt.Fprintf(p, " (holds %s of %s)", v.Children[0].Value, v.Children[1].Value)
	}
}

func (p *printer) list(v *proc.Variable, width int, item func([]proc.Variable)) {
	p.WriteByte('{')
	shown := 0
	for parts := v.Children; len(parts) >= width && p.Len() <= value.MaxText; parts = parts[width:] {
		shown++
		if shown > 1 {
			p.WriteString(", ")
		}
		item(parts)
	}
	if shown == 0 && v.Len > 0 {
		p.WriteString("...")
	} else if int64(shown) < v.Len {
		fmt.Fprintf(p, ", ... %d more", v.Len-int64(shown))
	}
	p.WriteByte('}')
}

func scalarText(v *proc.Variable) string {
	switch v.Kind {
	case reflect.String:
		text := constant.StringVal(v.Value)
		if int64(len(text)) < v.Len {
			return strconv.Quote(text) + "..."
		}
		return strconv.Quote(text)
	case reflect.Func, reflect.Struct: // a function's name, or a time
		return constant.StringVal(v.Value)
	case reflect.Float32:
		return value.FormatFloat(floatOf(v), 4)
	case reflect.Float64:
		return value.FormatFloat(floatOf(v), 8)
	case reflect.Complex64, reflect.Complex128:
		if v.Value.Kind() == constant.Unknown {
			return "<unsupported: not finite>"
		}
		re, _ := constant.Float64Val(constant.Real(v.Value))
		im, _ := constant.Float64Val(constant.Imag(v.Value))
		return strconv.FormatComplex(complex(re, im), 'g', -1, 64<<(v.Kind-reflect.Complex64))
	}
	return v.Value.ExactString()
}

func floatOf(v *proc.Variable) float64 {
	switch v.FloatSpecial {
	case proc.FloatIsNaN:
		return math.NaN()
	case proc.FloatIsPosInf:
		return math.Inf(1)
	case proc.FloatIsNegInf:
		return math.Inf(-1)
	}
	x, _ := constant.Float64Val(v.Value)
	return x
}
