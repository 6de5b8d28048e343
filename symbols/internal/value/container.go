package value

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ttd/ttd/symbols/internal/machine"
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

	// The rest is about a Wrapper.
	Label    string  // is shown before the element, or in place of none
	Owner    bool    // the element is a pointer whose target is shown with it
	Optional bool    // as a condition it says whether there is an element
	Index    *uint64 // which alternative of a variant the element is

	item    func(i uint64) Value // set for a Map that keeps its values apart; At then gives the keys
	wide    bool                 // the List is a string of UTF-16 or UTF-32
	adapted *Value               // set by a reader whose type has the content of this member
}

// Entry returns a Map's ith key and value.
func (c *Container) Entry(i uint64) (key, item Value) {
	if c.item != nil {
		return c.At(i), c.item(i)
	}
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
func (v Value) Container() *Container { return v.container(0) }

func (v Value) container(depth int) *Container {
	open := readerOf(v.Type.Underlying())
	if open == nil || depth > maxNesting {
		return nil
	}
	p := &probe{Value: v}
	c := open(p)
	if p.err == errLayout {
		return nil
	} else if p.err != nil {
		return &Container{Err: p.err}
	}
	if c.adapted != nil {
		return c.adapted.container(depth + 1)
	}
	if c.Shape == Text && c.At(0).Size() != 1 {
		c.Shape, c.wide = List, true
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
	if found, ok := in.search(wanted, anyField); ok {
		return found
	}
	return p.unknown()
}

func anyField(types.Field) bool { return true }

func named(names []string) func(types.Field) bool {
	return func(f types.Field) bool { return slices.Contains(names, f.Name) }
}

// either returns the first member, at any depth, that has one of some names.
func (p *probe) either(in Value, names ...string) Value { return p.first(in, named(names)) }

// find follows a path of members, each at any depth inside the one before.
func (p *probe) find(path ...string) Value {
	v := p.Value
	for _, name := range path {
		v = p.either(v, name)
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
	return &Container{Shape: shape, Len: count, Contiguous: true, At: func(i uint64) Value { return p.Process.At(elem, start+i*size) }}
}

// linked returns a container whose elements are found one after another. Next returns the next one's address.
func (p *probe) linked(shape Shape, elem *types.Type, count uint64, next func() uint64) *Container {
	p.require(count < maxPlausible)
	address := remember(p, next)
	return &Container{Shape: shape, Len: count, At: func(i uint64) Value {
		if at, ok := address(i); ok {
			return p.Process.At(elem, at)
		}
		return p.Process.Failed(elem, p.err)
	}}
}

// remember gives access by number to the places that a walk finds. One that comes twice ends the walk as damaged.
func remember[Place comparable](p *probe, next func() Place) func(i uint64) (Place, bool) {
	var found []Place
	seen := map[Place]bool{}
	return func(i uint64) (none Place, ok bool) {
		for uint64(len(found)) <= i && p.err == nil {
			place := next()
			p.require(!seen[place])
			if p.err == nil {
				found, seen[place] = append(found, place), true
			}
		}
		if i >= uint64(len(found)) {
			return none, false
		}
		return found[i], true
	}
}

func (p *probe) word(address uint64) uint64 {
	n, err := machine.Word(p.Process.Memory, address)
	p.fail(err)
	return n
}

func wrap(inner Value) *Container {
	return &Container{Shape: Wrapper, Len: 1, At: func(uint64) Value { return inner }}
}

func own(pointer Value) *Container {
	c := wrap(pointer)
	c.Owner = true
	return c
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
