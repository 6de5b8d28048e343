package value

import (
	"debug/dwarf"
	"strings"

	"github.com/ttd/ttd/symbols/internal/types"
)

// gnuString goes by offsets, as compilers may leave out the string's members or their types. An allocator's state comes first.
func gnuString(p *probe) *Container {
	if !strings.HasPrefix(p.Type.Underlying().Name, "std::__cxx11::") {
		p.unknown() // the copy-on-write string of the old ABI
	}
	const stateless = 32
	at := max(p.Size(), stateless) - stateless
	return p.array(Text, p.character(), p.uint(p.Part(types.Size, at)), p.uint(p.Part(types.Size, at+8)))
}

// character returns what a string is made of. The only one that has a size but no definition is of char.
func (p *probe) character() *types.Type {
	if p.Type.Incomplete() && p.Size() > 0 {
		return types.Char
	}
	return p.argument(p.Value, 0)
}

func gnuVector(p *probe) *Container {
	first := p.find("_M_start")
	if first.Type.Is(types.Struct) {
		start := p.number("_M_start", "_M_p")
		return p.bits(start, (p.number("_M_finish", "_M_p")-start)*8+p.number("_M_finish", "_M_offset"))
	}
	return p.between(p.pointee(first), p.uint(first), p.number("_M_finish"))
}

// between returns the array that two pointers enclose.
func (p *probe) between(elem *types.Type, start, finish uint64) *Container {
	size := max(elem.Size(), 1)
	p.require(start <= finish && (finish-start)%size == 0)
	return p.array(List, elem, start, (finish-start)/size)
}

func gnuDeque(p *probe) *Container {
	elem := p.pointee(p.find("_M_start", "_M_cur"))
	size, blocks := max(elem.Size(), 1), p.number("_M_start", "_M_node")
	used := func(end string) uint64 { return (p.number(end, "_M_cur") - p.number(end, "_M_first")) / size }
	perBlock := max((p.number("_M_start", "_M_last")-p.number("_M_start", "_M_first"))/size, 1)
	next := used("_M_start")
	count := (p.number("_M_finish", "_M_node")-blocks)/8*perBlock + used("_M_finish") - next
	return p.linked(List, elem, count, p.blocks(blocks, next, perBlock, size))
}

// blocks walks a deque's table of blocks, from the slot numbered next.
func (p *probe) blocks(table, next, perBlock, size uint64) func() uint64 {
	return func() uint64 {
		slot := next
		next++
		return p.word(table+slot/perBlock*8) + slot%perBlock*size
	}
}

func gnuList(p *probe) *Container {
	elem, next := p.argument(p.Value, 0), p.number("_M_next")
	return p.linked(List, elem, p.number("_M_size"), p.chain(next, 0, after(16, elem)))
}

func gnuHashTable(shape Shape) reader {
	return func(p *probe) *Container {
		elem, next := p.argument(p.find("_M_h"), 1), p.number("_M_before_begin", "_M_nxt")
		return p.linked(shape, elem, p.number("_M_element_count"), p.chain(next, 0, after(8, elem)))
	}
}

func gnuTree(shape Shape) reader {
	const left, links = 16, 32
	return func(p *probe) *Container {
		elem, root := p.argument(p.find("_M_t"), 1), p.number("_M_header", "_M_parent")
		return p.linked(shape, elem, p.number("_M_node_count"), p.inOrder(root, left, after(links, elem)))
	}
}

func gnuVariant(p *probe) *Container {
	return p.alternative(p.find("_M_index"), p.find("_M_u"), "_M_rest", func(union Value) Value {
		storage := p.either(union, "_M_first")
		return storage.Part(p.argument(storage, 0), 0)
	})
}

func gnuWeak(p *probe) *Container {
	const countAt = 8 // after the vtable pointer
	control := p.number("_M_pi")
	return weak(p.objectPointer("_M_ptr"), control != 0 && uint32(p.word(control+countAt)) == 0)
}

// gnuFunction learns what is held from the class of the function that manages it, a _Base_manager<Callable> or one
// derived from that.
func gnuFunction(p *probe) *Container {
	manager := p.number("_M_manager")
	if manager == 0 {
		return &Container{Shape: Wrapper, Optional: true}
	}
	symbol, start, ok := p.Process.Space.SymbolAt(manager)
	p.require(ok && start == manager)
	if class := p.Process.classOfMethod(manager); class != nil {
		inPlace := Value{Type: class, Process: p.Process}.Static("__stored_locally")
		if flag := inPlace.Attr(dwarf.AttrConstValue); flag.Present() {
			storage := p.find("_M_functor")
			held := storage.Part(p.argument(Value{Type: p.Process.Space.At(manager).Types().Read(inPlace.Parent())}, 0), 0)
			if !flag.True() {
				held = storage.Part(types.PointerTo(held.Type), 0).Target()
			}
			return callable(held, symbol.Name(), 1)
		}
	}
	return callable(p.find("_M_invoker"), "", 0)
}
