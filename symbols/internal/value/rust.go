package value

import (
	"strings"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
)

// rustReaders knows the layouts of Rust's standard library.
var rustReaders = map[string]func(*probe) *Container{
	"alloc::vec::Vec":                         rustVec,
	"alloc::string::String":                   rustString,
	"alloc::collections::vec_deque::VecDeque": rustDeque,
	"std::collections::hash::map::HashMap":    rustHashTable(Map),
	"std::collections::hash::set::HashSet":    rustHashTable(List),
	"alloc::rc::Rc":                           rustShared("value"),
	"alloc::sync::Arc":                        rustShared("data"),
	"core::cell::Cell":                        rustCell,
	"core::cell::UnsafeCell":                  rustCell,
	"core::cell::RefCell":                     rustCell,
	"core::ptr::non_null::NonNull":            func(p *probe) *Container { return wrap(p.find("pointer")) },
}

func rustReader(t *types.Type) func(*probe) *Container {
	if fields := t.Layout().Fields; len(fields) == 2 && fields[0].Name == "data_ptr" && fields[1].Name == "length" {
		return rustSlice
	}
	if !strings.HasPrefix(t.Name, "alloc::") && !strings.HasPrefix(t.Name, "core::") && !strings.HasPrefix(t.Name, "std::") {
		return nil
	}
	if strings.HasPrefix(t.Name, "core::sync::atomic::Atomic") {
		return rustCell
	}
	return rustReaders[names.Plain(t.Name)]
}

func rustSlice(p *probe) *Container {
	start, name := p.find("data_ptr"), p.Type.Underlying().Name
	elem, shape := p.pointee(start), List
	switch {
	case name == "&str" || strings.HasSuffix(name, " str") || strings.Contains(name, "Box<str,"):
		shape = Text
	case !strings.Contains(name, "&[") && !strings.Contains(name, " [") && !strings.Contains(name, "Box<["):
		p.unknown() // a struct with an unsized tail, which the length measures
	}
	return p.array(shape, elem, p.uint(start), p.number("length"))
}

func rustVec(p *probe) *Container {
	return p.array(List, p.argument(p.Value, 0), p.number("buf", "pointer"), p.number("len"))
}

func rustString(p *probe) *Container {
	return p.array(Text, types.Builtin("u8"), p.number("buf", "pointer"), p.number("len"))
}

func rustDeque(p *probe) *Container {
	elem, start := p.argument(p.Value, 0), p.number("buf", "pointer")
	head, count, capacity := p.number("head"), p.number("len"), p.number("buf", "cap")
	p.require(count <= capacity && count < maxPlausible)
	return &Container{Len: count, At: func(i uint64) Value { return p.Process.At(elem, start+(head+i)%max(capacity, 1)*elem.Size()) }}
}

// rustHashTable reads hashbrown's table: a control byte for each bucket, and the buckets backwards before them.
func rustHashTable(shape Shape) func(*probe) *Container {
	const vacant = 0x80
	return func(p *probe) *Container {
		pair, control, mask := p.argument(p.find("table"), 0), p.number("ctrl"), p.number("bucket_mask")
		var bucket uint64
		c := p.linked(shape, pair, p.number("items"), func() uint64 {
			for p.err == nil {
				state, err := machine.Uint(p.Process.Memory, control+bucket, 1)
				p.fail(err)
				p.require(bucket <= mask)
				bucket++
				if state&vacant == 0 {
					break
				}
			}
			return control - bucket*pair.Size()
		})
		if shape == List {
			pairs := *c
			c.At = func(i uint64) Value { key, _ := pairs.Entry(i); return key }
		}
		return c
	}
}

// rustShared presents Rc and Arc as pointers to what they hold.
func rustShared(member string) func(*probe) *Container {
	return func(p *probe) *Container {
		pointer := p.find("pointer")
		held, ok := p.Process.At(p.pointee(pointer), p.uint(pointer)).Member(member)
		if !ok {
			held = p.unknown()
		}
		return wrap(p.Process.Word(types.PointerTo(held.Type), held.Address))
	}
}

func rustCell(p *probe) *Container { return wrap(p.find("value")) }
