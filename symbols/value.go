package symbols

import (
	"math"

	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/golang"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/spelling"
)

// Value is the result of an expression, a variable, or a part of either.
type Value struct {
	Name       string // a variable's or member's name, "[3]" for an element, or the expression
	Expression string // evaluates to this value in the same frame; empty if nothing does
	Type       string
	Argument   bool // a parameter of the frame's function

	cache   *Cache
	content content
}

// Text shows the value on one line, cut short if it is large, with control characters escaped.
func (v *Value) Text() (text string) {
	defer v.cache.guard(nil)
	text = unreadable
	return spelling.Escape(v.content.Text())
}

// Formatted is Text in one of gdb's formats, such as "x" for hexadecimal. The format applies to every number in the value.
func (v *Value) Formatted(format string) (text string, err error) {
	defer v.cache.guard(&err)
	parsed, err := value.ParseFormat(format)
	if err != nil {
		return "", err
	}
	return spelling.Escape(v.content.Formatted(parsed)), nil
}

// Integer reports whether the value is an integer or pointer that fills its bytes, and whether it is signed.
func (v *Value) Integer() (signed, ok bool) {
	defer v.cache.guard(nil)
	return v.content.Integer()
}

// IsPointer reports whether the value stands for an address, as a pointer, a smart pointer or a function does.
func (v *Value) IsPointer() bool {
	defer v.cache.guard(nil)
	return v.content.IsPointer()
}

// Address returns the bytes of memory that hold the value, if any do. For a bitfield they are the bytes it touches.
func (v *Value) Address() (address, size uint64, ok bool) {
	defer v.cache.guard(nil)
	return v.content.Address()
}

// Bits returns where in those bytes a bitfield begins, and its width. That is 0 for any other value.
func (v *Value) Bits() (first, width uint64) {
	if native, ok := v.content.(nativeContent); ok {
		return native.value.BitOffset(), native.value.Bits()
	}
	return 0, 0
}

// Format shows the value as Text would if the bytes given by Address were data.
// Unlike other methods it may be called after the thread has moved; it follows pointers in the thread's memory as it is then.
func (v *Value) Format(data []byte) (text string) {
	defer v.cache.guard(nil)
	text = unreadable
	if _, size, ok := v.Address(); !ok || uint64(len(data)) < size {
		return text
	}
	return spelling.Escape(v.content.Format(data))
}

// Absent reports whether there is no value to be had, as for a variable that is optimised out.
func (v *Value) Absent() bool {
	defer v.cache.guard(nil)
	problem := v.content.problem()
	return problem != nil && !isFault(problem)
}

// Truth returns the value as a condition.
func (v *Value) Truth() (truth bool, err error) {
	defer v.cache.guard(&err)
	return v.content.Truth()
}

// Uint returns an integer, pointer, enum or boolean as 64 bits, sign-extended if it is signed.
// For an array or function it returns the address.
func (v *Value) Uint() (n uint64, err error) {
	defer v.cache.guard(&err)
	return v.content.Uint()
}

// Len returns the number of children: members, elements, or what a pointer points to.
func (v *Value) Len() int {
	defer v.cache.guard(nil)
	return v.content.Len()
}

// Children returns up to count children, starting at first.
func (v *Value) Children(first, count int) []*Value {
	defer v.cache.guard(nil)
	if count = min(count, v.Len()-first); first < 0 || count <= 0 {
		return nil
	}
	return v.content.children(v.cache, first, count)
}

const unreadable = "<unreadable>"

// content is what differs between Go's values and the rest.
type content interface {
	Text() string
	Formatted(value.Format) string
	Integer() (signed, ok bool)
	IsPointer() bool
	Address() (address, size uint64, ok bool)
	Format(data []byte) string
	Truth() (bool, error)
	Uint() (uint64, error)
	Len() int
	children(c *Cache, first, count int) []*Value
	problem() error
}

type goContent struct{ *golang.Value }

func (c *Cache) goValue(v *golang.Value) *Value {
	return &Value{Name: spelling.Escape(v.Name), Expression: v.Path, Type: spelling.Escape(v.Type()), Argument: v.Argument, cache: c, content: goContent{v}}
}

func (g goContent) problem() error { return g.Err() }

func (g goContent) children(c *Cache, first, count int) (all []*Value) {
	for _, child := range g.Children(first, count) {
		all = append(all, c.goValue(child))
	}
	return all
}

type nativeContent struct {
	value  value.Value
	static value.Value // what path evaluates to: value, or one of its bases
	path   string
}

func (c *Cache) nativeValue(v value.Value, name, path string) *Value {
	whole := v.Dynamic()
	return &Value{Name: spelling.Escape(name), Expression: path, Type: spelling.Escape(whole.Type.String()), cache: c, content: nativeContent{whole, v, path}}
}

func (n nativeContent) Text() string          { return n.value.Text() }
func (n nativeContent) Truth() (bool, error)  { return eval.Truth(n.value) }
func (n nativeContent) Uint() (uint64, error) { return eval.Decay(n.value).Uint() }

func (n nativeContent) Formatted(format value.Format) string {
	return n.value.Show(value.Style{Format: format})
}

func (n nativeContent) IsPointer() bool { return eval.Decay(n.value).Type.Is(types.Pointer) }

func (n nativeContent) Integer() (signed, ok bool) {
	whole := n.value.Referent()
	held := whole.Unwrap()
	fills := held.Bits() == 0 && held.Size() == whole.Size() && held.InMemory == whole.InMemory && held.Address == whole.Address
	return held.Type.Underlying().Signed, fills && (held.Type.IsInteger() || held.Type.Is(types.Pointer))
}

func (n nativeContent) problem() error {
	if n.value.Err != nil {
		return n.value.Err
	}
	return n.value.Check()
}

func (n nativeContent) Address() (address, size uint64, ok bool) {
	if v := n.value.Referent(); v.InMemory && v.Err == nil {
		return v.Address, v.Size(), true
	}
	return 0, 0, false
}

func (n nativeContent) Format(data []byte) string {
	v := n.value.Referent()
	v.Process = &value.Process{Memory: machine.Overlay{Under: v.Process.Memory, Address: v.Address, Data: data}, Space: v.Process.Space}
	return v.Show(value.Style{Shallow: true})
}

func (n nativeContent) Len() int {
	count, _ := n.static.Children(n.path)
	return int(min(count, math.MaxInt))
}

func (n nativeContent) children(c *Cache, first, count int) (all []*Value) {
	_, at := n.static.Children(n.path)
	for i := range count {
		child := at(uint64(first + i))
		v := c.nativeValue(child.Value, child.Name, child.Path)
		if child.Partial {
			v.Expression = ""
		}
		all = append(all, v)
	}
	return all
}
