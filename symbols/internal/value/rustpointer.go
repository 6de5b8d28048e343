package value

import (
	"sort"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/types"
)

// rustPointers are the ways in which the name of a pointer's type starts, and whether its target is sure to be alive.
var rustPointers = []struct {
	prefix string
	alive  bool
}{{"&mut ", true}, {"&", true}, {"alloc::boxed::Box<", true}, {"*const ", false}, {"*mut ", false}}

// pointsTo returns the name of what a Rust pointer points to. DWARF gives str, [u8] and u8 the same type.
func pointsTo(t *types.Type) (target string, alive bool) {
	t = t.Underlying()
	for _, kind := range rustPointers {
		if rest, ok := strings.CutPrefix(t.Name, kind.prefix); ok && t.Language == debuginfo.Rust {
			if strings.HasSuffix(kind.prefix, "<") {
				rest = firstArgument(t.Name)
			}
			return rest, kind.alive
		}
	}
	return "", false
}

func firstArgument(name string) string {
	if arguments := names.Arguments(name); len(arguments) > 0 {
		return arguments[0]
	}
	return ""
}

// isWidePointer reports whether a type is a pointer with a length or a vtable.
func isWidePointer(t *types.Type) bool {
	f := t.Layout().Fields
	return len(f) == 2 && f[0].Type.Is(types.Pointer) &&
		(f[0].Name == "data_ptr" && f[1].Name == "length" || f[0].Name == "pointer" && f[1].Name == "vtable")
}

// rustTexts lists the unsized types that are text, and how many bytes of each end it.
var rustTexts = map[string]uint64{"str": 0, "std::path::Path": 0, "std::ffi::os_str::OsStr": 0, "core::ffi::c_str::CStr": 1}

// rustPointer is a pointer taken apart.
type rustPointer struct {
	target  *types.Type
	address uint64
	wide    bool
	extra   uint64 // the length or vtable of a wide one
	vtable  bool
}

func (p *probe) rustPointer(v Value) rustPointer {
	if !isWidePointer(v.Type) {
		return rustPointer{target: p.pointee(v), address: p.uint(v)}
	}
	fields := v.Type.Layout().Fields
	data := v.Field(fields[0])
	return rustPointer{p.pointee(data), p.uint(data), true, p.uint(v.Field(fields[1])), fields[1].Name == "vtable"}
}

func rustWidePointer(p *probe) *Container {
	name, _ := pointsTo(p.Type)
	return p.pointed(p.rustPointer(p.Value), name)
}

// pointed returns the content behind a pointer to the type of some name.
func (p *probe) pointed(to rustPointer, name string) *Container {
	terminator, isText := rustTexts[name]
	switch {
	case p.err != nil:
		return nil
	case to.vtable:
		concrete, align := p.implementer(to.extra)
		to.target = p.sized(to.target, concrete, align, 0)
	case !to.wide:
	case isText:
		return p.array(Text, types.Builtin("u8"), to.address, to.extra-terminator)
	case strings.HasPrefix(name, "["):
		return p.array(List, to.target, to.address, to.extra)
	default:
		to.target = p.withSlice(to.target, to.extra)
	}
	return own(p.Process.Word(types.PointerTo(to.target), to.address))
}

func (p *probe) tail(t *types.Type) types.Field {
	if fields := t.Layout().Fields; len(fields) > 0 {
		return fields[len(fields)-1]
	}
	return types.Field{Type: p.unknown().Type}
}

// withSlice gives a length to the slice that a struct ends in. DWARF has only the element there, which if it is a
// struct may as well be one that ends in the slice; then only a name like Packet<[Item]> tells.
func (p *probe) withSlice(t *types.Type, length uint64) *types.Type {
	p.require(length < maxPlausible)
	elem := p.tail(t).Type
	if elem.Is(types.Struct) && !strings.HasSuffix(t.Name, "["+elem.Name+"]>") {
		p.unknown()
	}
	if p.err != nil {
		return t
	}
	return t.WithTail(types.ArrayOf(elem, int64(length)), elem.Align())
}

// sized puts a concrete type in place of the trait object that a type is or ends in.
func (p *probe) sized(t, concrete *types.Type, align uint64, depth int) *types.Type {
	if t.IsDyn() || p.err != nil {
		return concrete
	} else if depth == maxNesting {
		return p.unknown().Type
	}
	tail := p.sized(p.tail(t).Type, concrete, align, depth+1)
	if p.err != nil {
		return t
	}
	return t.WithTail(tail, max(align, tail.Align()))
}

// vtableAlignAt is where a vtable has its type's alignment, after the destructor and the size.
const vtableAlignAt = 16

// implementer returns the type behind a vtable, and its alignment.
func (p *probe) implementer(vtable uint64) (*types.Type, uint64) {
	align := p.word(vtable + vtableAlignAt)
	m := p.Process.Space.At(vtable)
	p.require(m != nil && align != 0 && align&(align-1) == 0)
	if p.err != nil {
		return types.VoidType, 1
	}
	if t := m.Types().Implementer(vtable - m.Bias); t != nil {
		return t, align
	}
	return droppedType(m, p.word(vtable), p.word(vtable+8)), align
}

// droppedType goes by the name in a drop_in_place<T>, for vtables with no debug information, as the standard
// library's are.
func droppedType(m *space.Module, drop, size uint64) *types.Type {
	symbols, name := m.Symbols(), ""
	first := sort.Search(len(symbols), func(i int) bool { return symbols[i].Address >= drop-m.Bias })
	for i := first; i < len(symbols) && symbols[i].Address == drop-m.Bias; i++ {
		alias := firstArgument(symbols[i].Name())
		if i > first && alias != name {
			return types.Opaque("", debuginfo.Rust, size) // types with the same destructor share one
		}
		name = alias
	}
	if strings.HasSuffix(name, ">::from::StringError") { // what a Box<dyn Error> wraps a message in
		name = "alloc::string::String"
	}
	for _, e := range m.Info().Lookup(debuginfo.Types, name) {
		if t := m.Types().Read(e); t.Name == name && t.Size() == size {
			return t
		}
	}
	return types.Opaque(name, debuginfo.Rust, size)
}

// rustShared reads Rc and Arc, whose allocation has two counts and then the value.
func rustShared(p *probe) *Container {
	to := p.rustPointer(p.find("pointer"))
	held := p.tail(to.target)
	if to.vtable && p.err == nil {
		held.Offset = types.AlignUp(held.Offset, p.word(to.extra+vtableAlignAt))
	}
	to.target, to.address = held.Type, to.address+held.Offset
	return p.pointed(to, firstArgument(p.Type.Underlying().Name))
}

func rustWeak(p *probe) *Container {
	const dangling = ^uint64(0)
	to := p.rustPointer(p.find("pointer"))
	switch {
	case to.address == dangling:
		return &Container{Shape: Wrapper}
	case p.word(to.address) == 0: // the strong count
		return weak(p.Process.Word(types.PointerTo(types.VoidType), to.address+p.tail(to.target).Offset), true)
	}
	c := rustShared(p)
	if c != nil {
		c.Owner = false
	}
	return c
}

func rustBorrow(p *probe) *Container {
	return p.pointed(p.rustPointer(p.find("value", "pointer")), firstArgument(p.Type.Underlying().Name))
}

// Borrowed returns what a Rust reference or smart pointer leads to, and any other value itself.
func (v Value) Borrowed() Value {
	for range maxNesting {
		if _, alive := pointsTo(v.Type); alive && v.Type.Is(types.Pointer) {
			v = v.Target()
		} else if c := v.Container(); c != nil && c.Owner && v.Type.Underlying().Language == debuginfo.Rust {
			v = c.At(0).Target()
		} else {
			break
		}
	}
	return v
}
