package value

import "github.com/ttd/ttd/symbols/internal/types"

// An iterator stands for a pointer to its element. That is not followed, since it may be past the end.

// iterated returns the type of the element. GCC often leaves out an iterator's template arguments.
func (p *probe) iterated() *types.Type {
	if t := p.Type.Layout().Dereferenced; t != nil && t.Is(types.Reference) {
		return t.Underlying().Elem
	}
	return p.unknown().Type
}

// pointing presents the address of an element, or an end that has none.
func (p *probe) pointing(elem *types.Type, address uint64, isEnd bool) *Container {
	if isEnd {
		return &Container{Shape: Wrapper, Label: "end"}
	}
	pointer := types.PointerTo(elem)
	pointer.Lone = true
	return wrap(p.Process.Word(pointer, address))
}

// blockIterator reads a deque's.
func blockIterator(member string) reader {
	return func(p *probe) *Container {
		current := p.find(member)
		return p.pointing(p.pointee(current), p.uint(current), false)
	}
}

// nodeIterator reads one that has a node, whose element comes after so many bytes of links.
func nodeIterator(links uint64, member ...string) reader {
	return func(p *probe) *Container {
		elem, node := p.iterated(), p.uint(p.either(p.Value, member...))
		return p.pointing(elem, node+after(links, elem), node == 0)
	}
}

// gnuTreeIterator knows the header, which is the end: it is red, and it and the root are each other's parent.
func gnuTreeIterator(p *probe) *Container {
	const parentAt, links = 8, 32
	elem, node := p.iterated(), p.number("_M_node")
	isEnd := node == 0
	if !isEnd {
		parent := p.word(node + parentAt)
		isEnd = uint32(p.word(node)) == 0 && (parent == 0 || p.word(parent+parentAt) == node)
	}
	return p.pointing(elem, node+after(links, elem), isEnd)
}
