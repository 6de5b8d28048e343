package golang

import (
	"fmt"
	"go/constant"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Value is a Go value.
type Value struct {
	Name     string
	Path     string // an expression for it, or ""
	Argument bool

	frame    *Frame
	variable *proc.Variable
}

// Type returns the name of the value's type.
func (v *Value) Type() string { return typeName(v.variable) }

func typeName(v *proc.Variable) string {
	if v.DwarfType == nil {
		return strings.Replace(v.Kind.String(), "invalid", "nil", 1)
	}
	return v.TypeString()
}

// Err returns why the value cannot be shown, if it cannot.
func (v *Value) Err() error { return explain(v.variable.Unreadable) }

// Text shows the value on one line.
func (v *Value) Text() string { return v.textOf(v.variable, v.frame.stack.Thread) }

func (v *Value) printer(from machine.Memory) *printer {
	return &printer{process: v.frame.own.Process, load: func(part *proc.Variable) *proc.Variable { return v.frame.reload(part, from) }}
}

func (v *Value) textOf(variable *proc.Variable, from machine.Memory) string {
	p := v.printer(from)
	p.value(variable)
	return p.String()
}

func inMemory(v *proc.Variable) bool {
	firstFake := resultAddress(0) // Delve's addresses for registers are higher still
	return v.Addr != 0 && v.Addr < firstFake && v.RealType != nil && v.Flags&(proc.VariableFakeAddress|proc.VariableCPURegister|proc.VariableConstant) == 0
}

// Address returns the bytes that hold the value.
func (v *Value) Address() (address, size uint64, ok bool) {
	if !inMemory(v.variable) || v.variable.Unreadable == eval.ErrNotAllocated {
		return 0, 0, false
	}
	return v.variable.Addr, uint64(max(v.variable.RealType.Size(), 0)), true
}

// reload reads a value afresh from its address, as deeply as for an expression of its own.
func (f *Frame) reload(v *proc.Variable, from machine.Memory) *proc.Variable {
	t := v.DwarfType
	if parametric, ok := t.(*godwarf.ParametricType); ok {
		t = parametric.TypedefType.Type
	}
	fresh, err := f.load(t.Common().Name, v.Addr, from)
	if err != nil {
		return &proc.Variable{Name: v.Name, DwarfType: v.DwarfType, RealType: v.RealType, Addr: v.Addr, Unreadable: err}
	}
	return fresh
}

func (f *Frame) load(typeName string, address uint64, from machine.Memory) (v *proc.Variable, err error) {
	err = f.with(func() (err error) {
		v, err = f.globalScope(from).EvalExpression(fmt.Sprintf("*(*%q)(%#x)", typeName, address), loading)
		return err
	})
	return v, err
}

// Format shows the value as if its bytes were data.
func (v *Value) Format(data []byte) string {
	// The history of a counter asks for this many thousands of times.
	switch kind := v.variable.Kind; {
	case kind >= reflect.Int && kind <= reflect.Int64:
		return strconv.FormatInt(wire.SignExtend(wire.Uint(data), len(data)*8), 10)
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return strconv.FormatUint(wire.Uint(data), 10)
	case kind == reflect.Pointer || kind == reflect.UnsafePointer:
		return v.frame.own.Pointer(wire.Uint(data))
	}
	changed := machine.Overlay{Under: v.frame.stack.Thread, Address: v.variable.Addr, Data: data}
	return v.textOf(v.frame.reload(v.variable, changed), changed)
}

// Uint returns an integer, boolean or pointer, or the address of an array or function.
func (v *Value) Uint() (uint64, error) {
	switch x := v.variable; {
	case x.Unreadable != nil:
		return 0, v.Err()
	case x.Kind == reflect.Pointer || x.Kind == reflect.UnsafePointer:
		return pointerValue(x), nil
	case x.Kind == reflect.Array || x.Kind == reflect.Func:
		return x.Base, nil
	case x.Value != nil && x.Value.Kind() == constant.Bool:
		return v.frame.own.Bool(constant.BoolVal(x.Value)).Uint()
	case x.Value != nil && x.Value.Kind() == constant.Int:
		if n, exact := constant.Int64Val(x.Value); exact {
			return uint64(n), nil
		}
		n, _ := constant.Uint64Val(x.Value)
		return n, nil
	}
	return 0, fmt.Errorf("a value of type %s is not an integer", v.Type())
}

// Truth returns the value as a condition.
func (v *Value) Truth() (bool, error) {
	n, err := v.Uint()
	return n != 0, err
}

func pointerValue(v *proc.Variable) uint64 {
	if len(v.Children) == 0 {
		return 0
	}
	return v.Children[0].Addr
}

// Len returns the number of children.
func (v *Value) Len() int {
	x := v.variable
	switch {
	case x.Unreadable != nil:
	case x.Kind == reflect.Slice || x.Kind == reflect.Array || x.Kind == reflect.Map:
		return int(max(x.Len, 0))
	case x.Kind == reflect.Struct || x.Kind == reflect.Chan:
		return len(x.Children)
	case x.Kind == reflect.Pointer && pointerValue(x) != 0, x.Kind == reflect.Interface && !isNilInterface(x):
		return 1
	}
	return 0
}

// Children returns up to count parts, starting at first.
func (v *Value) Children(first, count int) []*Value {
	var children []*Value
	end := first + min(count, v.Len()-first)
	for first < end {
		page := v.page(first)
		if len(page) == 0 {
			break
		}
		page = page[:min(len(page), end-first)]
		children, first = append(children, page...), first+len(page)
	}
	for _, c := range children {
		if x := c.variable; inMemory(x) && x.Unreadable == nil && (x.OnlyAddr || x.Value == nil || x.Kind == reflect.Struct) {
			c.variable = v.frame.reload(x, v.frame.stack.Thread)
		}
	}
	return children
}

// page returns as many children, from the given one on, as Delve reads at once.
func (v *Value) page(first int) (page []*Value) {
	x := v.variable
	add := func(part *proc.Variable, name, prefix, suffix string) {
		page = append(page, &Value{frame: v.frame, variable: part, Name: name, Path: value.Extend(prefix, v.Path, suffix)})
	}
	switch x.Kind {
	case reflect.Pointer:
		add(&x.Children[0], "*", "*", "")
	case reflect.Interface:
		add(&x.Children[0], "data", "", ".(data)")
	case reflect.Struct, reflect.Chan:
		for i := first; i < len(x.Children); i++ {
			add(&x.Children[i], x.Children[i].Name, "", "."+x.Children[i].Name)
		}
	case reflect.Map:
		for parts := v.from(first); len(parts) >= 2; parts = parts[2:] {
			key := "[" + v.textOf(&parts[0], v.frame.stack.Thread) + "]"
			add(&parts[1], key, "", key)
			if k := parts[0].Kind; k > reflect.Uintptr && !(k == reflect.String && strings.HasSuffix(key, `"]`)) {
				page[len(page)-1].Path = ""
			}
		}
	default:
		parts := v.from(first)
		for i := range parts {
			index := fmt.Sprintf("[%d]", first+i)
			add(&parts[i], index, "", index)
		}
	}
	return page
}

// from reads the elements of an array, slice or map, starting at one.
func (v *Value) from(first int) []proc.Variable {
	if first == 0 && len(v.variable.Children) > 0 {
		return v.variable.Children
	}
	var rest *proc.Variable
	if v.frame.with(func() (err error) { rest, err = v.variable.LoadResliced(first, loading); return err }) != nil {
		return nil
	}
	return rest.Children
}

// Show formats bytes that our own reader has gathered, if Delve knows their type.
func (f *Frame) Show(v value.Value) (string, bool) {
	switch u := v.Type.Underlying(); {
	case u.Kind == types.Integer && u.Signed:
		return strconv.FormatInt(wire.SignExtend(wire.Uint(v.Data), len(v.Data)*8), 10), true
	case u.Kind == types.Integer:
		return strconv.FormatUint(wire.Uint(v.Data), 10), true
	case concrete(v.Type).Kind == types.Pointer:
		return f.own.Pointer(wire.Uint(v.Data)), true
	}
	variable, memory, err := f.loadGathered(v)
	if err != nil {
		return "", false
	}
	return (&Value{frame: f}).textOf(variable, memory), true
}

// concrete looks through the name that a generic function has for a type.
func concrete(t *types.Type) *types.Type {
	for t.Kind == types.Typedef && strings.HasPrefix(t.Name, ".param") {
		t = t.Elem
	}
	return t
}

// loadGathered has Delve read a value that is not in memory, from a memory that has it.
func (f *Frame) loadGathered(v value.Value) (*proc.Variable, machine.Memory, error) {
	const anywhere = 0x100 // no program has memory there
	data := slices.Clone(v.Data)
	if strings.HasPrefix(v.Type.Underlying().Name, "[]") && len(data) == 24 && v.Lost[16] != nil {
		copy(data[16:], data[8:16]) // Delve refuses a capacity below the length
	}
	memory := machine.Overlay{Under: f.stack.Thread, Address: anywhere, Data: data}
	variable, err := f.load(concrete(v.Type).Name, anywhere, memory)
	return variable, memory, err
}
