package value

import (
	"strings"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
)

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
func rustHashTable(shape Shape) reader {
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

func rustCString(p *probe) *Container {
	return p.pointed(p.rustPointer(p.find("inner")), "core::ffi::c_str::CStr")
}

func rustList(p *probe) *Container {
	elem, count := p.argument(p.Value, 0), p.number("len")
	if count == 0 || p.err != nil {
		return &Container{}
	}
	head, some := p.find("head").Member("0")
	p.require(some)
	if p.err != nil {
		return nil
	}
	pointer := p.either(head, "pointer")
	node := p.Process.At(p.pointee(pointer), 0)
	return p.linked(List, elem, count, p.chain(p.uint(pointer), p.either(node, "next").Address, p.either(node, "element").Address))
}

func rustAtomic(p *probe) *Container {
	if name := p.Type.Underlying().Name; strings.HasSuffix(name, "::AtomicBool") || strings.HasSuffix(name, "::Atomic<bool>") {
		return wrap(p.Part(types.BoolType, 0))
	}
	return wrap(p.find("value"))
}

func rustNonZero(p *probe) *Container {
	return wrap(p.first(p.Value, func(f types.Field) bool { return f.Type.IsInteger() }))
}
