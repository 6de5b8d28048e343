package value

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/types"
)

// cppReaders knows the layouts of libstdc++, by the name of the template.
var cppReaders = map[string]func(*probe) *Container{
	"std::basic_string":       cppString,
	"std::basic_string_view":  cppStringView,
	"std::vector":             cppVector,
	"std::deque":              cppDeque,
	"std::list":               cppList,
	"std::map":                cppTree(Map),
	"std::multimap":           cppTree(Map),
	"std::set":                cppTree(List),
	"std::multiset":           cppTree(List),
	"std::unordered_map":      cppHashTable(Map),
	"std::unordered_multimap": cppHashTable(Map),
	"std::unordered_set":      cppHashTable(List),
	"std::unordered_multiset": cppHashTable(List),
	"std::array":              cppArray,
	"std::unique_ptr":         cppPointer("_M_head_impl"),
	"std::shared_ptr":         cppPointer("_M_ptr"),
	"std::weak_ptr":           cppPointer("_M_ptr"),
	"std::optional":           cppOptional,
	"std::atomic":             cppAtomic,
}

// cppString takes the pointer from the word before the length, as clang leaves out the type of the member that holds it.
func cppString(p *probe) *Container {
	fields := p.Type.Layout().Fields
	i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == "_M_string_length" && f.Offset >= 8 })
	if i < 0 {
		p.unknown()
		return nil
	}
	start := p.Part(fields[i].Type, fields[i].Offset-8)
	return p.array(Text, p.argument(p.Value, 0), p.uint(start), p.uint(p.Field(fields[i])))
}

func cppStringView(p *probe) *Container {
	start := p.find("_M_str")
	return p.array(Text, p.pointee(start), p.uint(start), p.number("_M_len"))
}

func cppVector(p *probe) *Container {
	first := p.find("_M_start")
	if first.Type.Is(types.Struct) {
		return cppBits(p)
	}
	elem, start, finish := p.pointee(first), p.uint(first), p.number("_M_finish")
	size := max(elem.Size(), 1)
	p.require(start <= finish && (finish-start)%size == 0)
	return p.array(List, elem, start, (finish-start)/size)
}

func cppBits(p *probe) *Container {
	start := p.number("_M_start", "_M_p")
	count := (p.number("_M_finish", "_M_p")-start)*8 + p.number("_M_finish", "_M_offset")
	p.require(count < maxPlausible)
	return &Container{Len: count, At: func(i uint64) Value {
		return p.Process.At(types.BoolType, start).Field(types.Field{Type: types.BoolType, Offset: i / 8, BitOffset: i % 8, Bits: 1})
	}}
}

func cppDeque(p *probe) *Container {
	elem := p.pointee(p.find("_M_start", "_M_cur"))
	size, blocks := max(elem.Size(), 1), p.number("_M_start", "_M_node")
	used := func(end string) uint64 { return (p.number(end, "_M_cur") - p.number(end, "_M_first")) / size }
	perBlock := max((p.number("_M_start", "_M_last")-p.number("_M_start", "_M_first"))/size, 1)
	next := used("_M_start")
	count := (p.number("_M_finish", "_M_node")-blocks)/8*perBlock + used("_M_finish") - next
	return p.linked(List, elem, count, func() uint64 {
		next++
		return p.word(blocks+(next-1)/perBlock*8) + (next-1)%perBlock*size
	})
}

// after returns where a node keeps its element, given the size of its links.
func after(links uint64, elem *types.Type) uint64 { return max(links, elem.Align()) }

func cppList(p *probe) *Container {
	elem, next := p.argument(p.Value, 0), p.number("_M_next")
	return p.linked(List, elem, p.number("_M_size"), chain(p, next, after(16, elem)))
}

func cppHashTable(shape Shape) func(*probe) *Container {
	return func(p *probe) *Container {
		elem, next := p.argument(p.find("_M_h"), 1), p.number("_M_before_begin", "_M_nxt")
		return p.linked(shape, elem, p.number("_M_element_count"), chain(p, next, after(8, elem)))
	}
}

// chain walks nodes that start with a pointer to the next.
func chain(p *probe, node, offset uint64) func() uint64 {
	return func() uint64 {
		current := node
		node = p.word(current)
		return current + offset
	}
}

func cppTree(shape Shape) func(*probe) *Container {
	const left, right, links, maxHeight = 16, 24, 32, 128
	return func(p *probe) *Container {
		elem, node := p.argument(p.find("_M_t"), 1), p.number("_M_header", "_M_parent")
		var pending []uint64
		return p.linked(shape, elem, p.number("_M_node_count"), func() uint64 {
			for ; node != 0 && len(pending) < maxHeight; node = p.word(node + left) {
				pending = append(pending, node)
			}
			p.require(node == 0 && len(pending) > 0)
			if p.err != nil {
				return 0
			}
			current := pending[len(pending)-1]
			pending, node = pending[:len(pending)-1], p.word(current+right)
			return current + after(links, elem)
		})
	}
}

func cppArray(p *probe) *Container {
	elements := p.find("_M_elems")
	if !elements.Type.Is(types.Array) {
		p.unknown()
	}
	return &Container{Len: uint64(max(elements.Type.Underlying().Count, 0)), Contiguous: p.InMemory, At: elements.Element}
}

func cppPointer(member string) func(*probe) *Container {
	return func(p *probe) *Container {
		// A deleter may be a pointer with the same name, but to a function.
		return wrap(p.first(p.Value, func(f types.Field) bool {
			return f.Name == member && f.Type.Is(types.Pointer) && !f.Type.Underlying().Elem.Is(types.Function)
		}))
	}
}

func cppOptional(p *probe) *Container {
	c := wrap(p.find("_M_value"))
	c.Len = p.number("_M_engaged")
	p.require(c.Len <= 1)
	return c
}

func cppAtomic(p *probe) *Container {
	return wrap(p.first(p.Value, func(f types.Field) bool { return f.Name == "_M_i" || f.Name == "_M_p" || f.Name == "_M_fp" }))
}
