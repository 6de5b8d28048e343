package value

import (
	"github.com/ttd/ttd/symbols/internal/types"
)

// Where two names are given, libc++ 20 has the second.

// llvmString reads a union of three words and of a short text. The lowest bit says which it is.
func llvmString(p *probe) *Container {
	const size, lengthAt, dataAt = 24, 8, 16
	elem := p.character()
	if long, ok := p.search(named([]string{"__l"}), anyField); ok && p.either(long, "__data_").Address != long.Address+dataAt {
		p.unknown() // the alternate layout
	}
	first := p.uint(p.Part(types.Raw(1), 0))
	if first&1 != 0 {
		return p.array(Text, elem, p.uint(p.Part(types.Size, dataAt)), p.uint(p.Part(types.Size, lengthAt)))
	}
	count, width := first>>1, elem.Size()
	p.require((count+2)*width <= size)
	return &Container{Shape: Text, Len: count, Contiguous: true, At: func(i uint64) Value { return p.Part(elem, (i+1)*width) }}
}

func llvmVector(p *probe) *Container {
	first := p.find("__begin_")
	if p.argument(p.Value, 0).Is(types.Bool) {
		return p.bits(p.uint(first), p.number("__size_"))
	}
	return p.between(p.pointee(first), p.uint(first), p.number("__end_"))
}

func llvmDeque(p *probe) *Container {
	const blockBytes, leastPerBlock = 4096, 16
	elem, blocks, next := p.argument(p.Value, 0), p.number("__map_", "__begin_"), p.number("__start_")
	size := max(elem.Size(), 1)
	perBlock := max(blockBytes/size, leastPerBlock)
	return p.linked(List, elem, p.number("__size_"), p.blocks(blocks, next, perBlock, size))
}

func llvmList(p *probe) *Container {
	elem, count := p.argument(p.Value, 0), p.uint(p.either(p.Value, "__size_alloc_", "__size_"))
	return p.linked(List, elem, count, p.chain(p.number("__end_", "__next_"), 8, after(16, elem)))
}

// element returns what a tree or hash table holds. A map wraps its pairs, and its allocator names them.
func (p *probe) element(shape Shape, table Value) *types.Type {
	elem := p.argument(table, 0)
	if shape != Map {
		return elem
	} else if fields := elem.Layout().Fields; len(fields) == 1 {
		return fields[0].Type
	}
	allocator := p.argument(p.Value, max(len(p.Type.Layout().Arguments)-1, 0))
	return p.argument(Value{Type: allocator}, 0)
}

const llvmTreeLinks = 25 // three pointers and the colour, whose padding the element may use

func llvmTree(shape Shape) reader {
	return func(p *probe) *Container {
		tree := p.find("__tree_")
		elem, root := p.element(shape, tree), p.uint(p.either(tree, "__pair1_", "__end_node_"))
		return p.linked(shape, elem, p.uint(p.either(tree, "__pair3_", "__size_")), p.inOrder(root, 0, after(llvmTreeLinks, elem)))
	}
}

func llvmHashTable(shape Shape) reader {
	return func(p *probe) *Container {
		table := p.find("__table_")
		elem, first := p.element(shape, table), p.uint(p.either(table, "__p1_", "__first_node_"))
		return p.linked(shape, elem, p.uint(p.either(table, "__p2_", "__size_")), p.chain(first, 0, after(16, elem)))
	}
}

func llvmVariant(p *probe) *Container {
	return p.alternative(p.find("__index"), p.find("__data"), "__tail", func(union Value) Value {
		return p.either(p.either(union, "__head"), "__value")
	})
}

func llvmWeak(p *probe) *Container {
	const ownersAt = 8 // after the vtable pointer; it counts from -1
	control := p.number("__cntrl_")
	return weak(p.objectPointer("__ptr_"), control != 0 && p.word(control+ownersAt) == ^uint64(0))
}

// llvmFunction follows a pointer to a __func<Callable, …>, which has the callable after its vtable pointer.
func llvmFunction(p *probe) *Container {
	object := p.number("__f_", "__f_")
	if object == 0 {
		return &Container{Shape: Wrapper, Optional: true}
	}
	class, ok := p.Process.classAt(object)
	p.require(ok)
	if !ok {
		return nil
	}
	t := class.find()
	if t == nil {
		p.unknown()
		return nil
	}
	held := p.argument(Value{Type: t}, 0)
	return callable(p.Process.At(held, object+after(8, held)), class.name, 0)
}
