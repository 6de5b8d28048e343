package value

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Shape is how a library type is presented.
type Shape uint8

// The shapes.
const (
	List    Shape = iota
	Text          // a List of bytes
	Map           // a List of pairs
	Wrapper       // stands for its one element, if it has one: a smart pointer, an optional, an atomic
)

// Container is the content of a standard library type.
type Container struct {
	Shape Shape
	Len   uint64
	At    func(i uint64) Value
	// Contiguous means that the elements are an array in memory.
	Contiguous bool
	Err        error
}

// Entry returns a Map's ith key and value.
func (c *Container) Entry(i uint64) (key, item Value) {
	pair := c.At(i)
	fields := shownFields(pair.Type)
	if len(fields) != 2 {
		return pair, pair
	}
	return pair.Field(fields[0]), pair.Field(fields[1])
}

var (
	errLayout  = errors.New("unknown layout")
	errInvalid = errors.New("not initialised, or damaged")
)

// probe reads a library type's private members, and remembers the first thing that went wrong.
type probe struct {
	Value
	err error
}

// Container returns the content of a standard library type, or nil for other types and unknown versions.
func (v Value) Container() *Container {
	t := v.Type.Underlying()
	if t.Kind != types.Struct {
		return nil
	}
	var open func(*probe) *Container
	if t.Language == debuginfo.Rust {
		open = rustReader(t)
	} else if strings.HasPrefix(t.Name, "std::") {
		open = cppReaders[strings.Replace(names.Plain(t.Name), "__cxx11::", "", 1)]
	}
	if open == nil {
		return nil
	}
	p := &probe{Value: v}
	c := open(p)
	if p.err == errLayout {
		return nil
	} else if p.err != nil {
		return &Container{Err: p.err}
	}
	return c
}

func (p *probe) fail(err error) {
	if p.err == nil || err == errLayout {
		p.err = err
	}
}

func (p *probe) require(plausible bool) {
	if !plausible {
		p.fail(errInvalid)
	}
}

func (p *probe) unknown() Value {
	p.fail(errLayout)
	return p.Process.Failed(types.VoidType, errLayout)
}

// first returns the first member, at any depth, that is wanted.
func (p *probe) first(in Value, wanted func(types.Field) bool) Value {
	if found, ok := in.search(wanted, func(types.Field) bool { return true }); ok {
		return found
	}
	return p.unknown()
}

// find follows a path of members, each at any depth inside the one before.
func (p *probe) find(path ...string) Value {
	v := p.Value
	for _, name := range path {
		v = p.first(v, func(f types.Field) bool { return f.Name == name })
	}
	return v
}

func (p *probe) uint(v Value) uint64 {
	if !v.Type.IsInteger() && !v.Type.Is(types.Pointer) {
		v = p.first(v, func(f types.Field) bool { return f.Type.IsInteger() || f.Type.Is(types.Pointer) })
	}
	n, err := v.Uint()
	p.fail(err)
	return n
}

func (p *probe) number(path ...string) uint64 { return p.uint(p.find(path...)) }

// argument returns one of a type's template arguments.
func (p *probe) argument(of Value, i int) *types.Type {
	if arguments := of.Type.Layout().Arguments; i < len(arguments) {
		return arguments[i]
	}
	return p.unknown().Type
}

func (p *probe) pointee(pointer Value) *types.Type {
	if !pointer.Type.Is(types.Pointer) {
		return p.unknown().Type
	}
	return pointer.Type.Underlying().Elem
}

const maxPlausible = 1 << 40

func (p *probe) array(shape Shape, elem *types.Type, start, count uint64) *Container {
	p.require(count < maxPlausible && (count == 0 || start != 0))
	size := elem.Size()
	if count > 0 && size > 0 && p.err == nil {
		p.require(p.Process.At(elem, start).Check() == nil && p.Process.At(elem, start+(count-1)*size).Check() == nil)
	}
	if shape == Text && size != 1 {
		shape = List
	}
	return &Container{Shape: shape, Len: count, Contiguous: true, At: func(i uint64) Value { return p.Process.At(elem, start+i*size) }}
}

// linked returns a container whose elements are found one after another. Next returns the next one's address.
func (p *probe) linked(shape Shape, elem *types.Type, count uint64, next func() uint64) *Container {
	p.require(count < maxPlausible)
	var found []uint64
	return &Container{Shape: shape, Len: count, At: func(i uint64) Value {
		for uint64(len(found)) <= i && p.err == nil {
			address := next()
			if p.err == nil {
				found = append(found, address)
			}
		}
		if i >= uint64(len(found)) {
			return p.Process.Failed(elem, p.err)
		}
		return p.Process.At(elem, found[i])
	}}
}

func (p *probe) word(address uint64) uint64 {
	n, err := machine.Word(p.Process.Memory, address)
	p.fail(err)
	return n
}

func wrap(inner Value) *Container {
	return &Container{Shape: Wrapper, Len: 1, At: func(uint64) Value { return inner }}
}

// Unwrap returns what a smart pointer, optional or atomic holds, and any other value itself.
func (v Value) Unwrap() Value {
	switch c := v.Container(); {
	case c == nil || c.Err == nil && c.Shape != Wrapper:
		return v
	case c.Err != nil || c.Len == 0:
		return v.Process.Failed(v.Type, cmp.Or(c.Err, errors.New("it is empty")))
	default:
		return c.At(0)
	}
}

// IsString reports whether String can read the value.
func (v Value) IsString() bool {
	if t := v.Type.Underlying(); t.Kind == types.Pointer || t.Kind == types.Array {
		return t.Elem.IsInteger() && t.Elem.Size() == 1
	}
	c := v.Container()
	return c != nil && c.Shape == Text
}

// String reads up to limit bytes of a C string or of a library's string.
func (v Value) String(limit uint64) (text string, cut bool, err error) {
	switch c := v.Container(); {
	case c != nil && c.Err != nil:
		return "", false, c.Err
	case c != nil && c.Shape == Text:
		data, err := c.At(0).read(min(c.Len, limit))
		return string(data), c.Len > limit, err
	case v.Type.Is(types.Array) && v.Size() > 0:
		data, err := v.read(min(v.Size(), limit))
		data, _, ended := bytes.Cut(data, []byte{0})
		return string(data), !ended && v.Size() > limit, err
	case v.Type.Is(types.Pointer):
		v = v.Target()
	case !v.Type.Is(types.Array):
		return "", false, fmt.Errorf("a value of type %s is not a string", v.Type)
	}
	return v.terminated(limit)
}

// terminated reads up to a zero byte, in pieces that do not cross into a page that may be unmapped.
func (v Value) terminated(limit uint64) (text string, cut bool, err error) {
	const piece = 256
	for uint64(len(text)) <= limit {
		rest := v.Part(types.Char, uint64(len(text)))
		data, err := rest.read(piece - rest.Address%piece)
		if err != nil && text == "" {
			return "", false, err
		} else if err != nil {
			return text, true, nil
		}
		data, _, ended := bytes.Cut(data, []byte{0})
		if text += string(data); ended && uint64(len(text)) <= limit {
			return text, false, nil
		}
	}
	return text[:limit], true, nil
}
