package value

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
)

// The readers here serve both libstdc++, whose members start with _M_, and libc++, whose members start with __.

func cppStringView(p *probe) *Container {
	start := p.either(p.Value, "_M_str", "__data", "__data_")
	return p.array(Text, p.pointee(start), p.uint(start), p.uint(p.either(p.Value, "_M_len", "__size", "__size_")))
}

func cppArray(p *probe) *Container {
	elements := p.either(p.Value, "_M_elems", "__elems_")
	count := uint64(max(elements.Type.Underlying().Count, 0))
	if numbers := p.Type.Layout().Numbers; len(numbers) == 1 && numbers[0] == 0 {
		count = 0 // libc++ keeps room for one all the same
	} else if !elements.Type.Is(types.Array) {
		p.unknown()
	}
	return &Container{Len: count, Contiguous: p.InMemory, At: elements.Element}
}

func cppSpan(p *probe) *Container {
	const dynamic = ^uint64(0)
	start, extent := p.either(p.Value, "_M_ptr", "__data", "__data_"), p.Type.Layout().Numbers
	if len(extent) == 1 && extent[0] != dynamic {
		return p.array(List, p.pointee(start), p.uint(start), extent[0])
	}
	return p.array(List, p.pointee(start), p.uint(start), p.uint(p.either(p.Value, "_M_extent_value", "__size", "__size_")))
}

// bits returns the content of a vector<bool>.
func (p *probe) bits(start, count uint64) *Container {
	p.require(count < maxPlausible)
	return &Container{Len: count, At: func(i uint64) Value {
		return p.Process.At(types.BoolType, start).Field(types.Field{Type: types.BoolType, Offset: i / 8, BitOffset: i % 8, Bits: 1})
	}}
}

// chain walks nodes that have a pointer to the next at one offset and an element at another.
func (p *probe) chain(node, link, element uint64) func() uint64 {
	return func() uint64 {
		current := node
		node = p.word(current + link)
		return current + element
	}
}

// inOrder walks a binary tree whose nodes have their left link at an offset, and the right one after it.
func (p *probe) inOrder(node, left, element uint64) func() uint64 {
	const maxHeight = 128
	var pending []uint64
	return func() uint64 {
		for ; node != 0 && len(pending) < maxHeight; node = p.word(node + left) {
			pending = append(pending, node)
		}
		p.require(node == 0 && len(pending) > 0)
		if p.err != nil {
			return 0
		}
		current := pending[len(pending)-1]
		pending, node = pending[:len(pending)-1], p.word(current+left+8)
		return current + element
	}
}

// after returns where a node keeps its element, given the size of its links.
func after(links uint64, elem *types.Type) uint64 { return types.AlignUp(links, elem.Align()) }

// cppForwardList has to count the nodes, since the list does not.
func cppForwardList(p *probe) *Container {
	const maxCounted = 1 << 20
	elem, first := p.argument(p.Value, 0), p.uint(p.either(p.Value, "_M_next", "__next_"))
	seen := map[uint64]bool{}
	for node := first; node != 0 && p.err == nil; node = p.word(node) {
		p.require(!seen[node])
		seen[node] = true
		if len(seen) > maxCounted {
			p.fail(fmt.Errorf("a list of more than %d elements", maxCounted))
		}
	}
	return p.linked(List, elem, uint64(len(seen)), p.chain(first, 0, after(8, elem)))
}

// tupleLeaf matches the base class that holds one element of a tuple, and gives the element's number unless
// the compiler leaves a template's arguments out of its name.
var tupleLeaf = regexp.MustCompile(`^std::(?:_Head_base|\w+::__tuple_leaf)(?:<(\d+)|$)`)

func cppTuple(p *probe) *Container {
	elements := map[uint64]Value{}
	budget := maxSearched
	var collect func(Value)
	collect = func(v Value) {
		budget--
		fields := v.Type.Layout().Fields
		if leaf := tupleLeaf.FindStringSubmatch(v.Type.Underlying().Name); leaf != nil && len(fields) == 1 {
			i, _ := strconv.ParseUint(leaf[1], 10, 64)
			if numbers := v.Type.Layout().Numbers; len(numbers) > 0 {
				i = numbers[0]
			}
			elements[i] = v.Field(fields[0])
			return
		} else if leaf != nil || v.Type.Incomplete() || budget < 0 {
			p.unknown()
			return
		}
		for _, f := range fields {
			collect(v.Field(f))
		}
	}
	collect(p.Value)
	for i := range uint64(len(elements)) {
		if elements[i].Type == nil {
			p.unknown()
		}
	}
	return &Container{Len: uint64(len(elements)), At: func(i uint64) Value { return elements[i] }}
}

// alternative reads a variant, which is a chain of unions, each of one alternative and of the rest.
func (p *probe) alternative(index, union Value, rest string, held func(union Value) Value) *Container {
	n := p.uint(index)
	if p.err != nil || n == ^uint64(0)>>(64-8*min(index.Size(), 8)) {
		return &Container{Shape: Wrapper} // an exception left it with no value
	}
	for i := uint64(0); i < n && p.err == nil; i++ {
		union = p.either(union, rest)
		p.require(len(union.Type.Layout().Fields) > 0 && i < maxSearched)
	}
	if p.err != nil {
		return nil
	}
	c := wrap(held(union))
	c.Label, c.Index = fmt.Sprintf("[index %d]", n), &n
	return c
}

func cppOptional(p *probe) *Container {
	c := wrap(p.either(p.Value, "_M_value", "__val_"))
	c.Len, c.Optional = p.uint(p.either(p.Value, "_M_engaged", "__engaged_")), true
	p.require(c.Len <= 1)
	return c
}

// cppExpected is an optional that has an error when it has no value. One of void has neither.
func cppExpected(p *probe) *Container {
	has := p.uint(p.either(p.Value, "_M_has_value", "__has_val_"))
	p.require(has <= 1)
	if has == 0 {
		c := wrap(p.either(p.Value, "_M_unex", "__unex_"))
		c.Label = "unexpected"
		return c
	} else if held, ok := p.search(named([]string{"_M_val", "__val_"}), anyField); ok {
		return wrap(held)
	}
	return &Container{Shape: Wrapper, Label: "ok"}
}

func cppBitset(p *probe) *Container {
	numbers := p.Type.Layout().Numbers
	if len(numbers) != 1 {
		p.unknown()
		return nil
	}
	return &Container{Len: numbers[0], At: func(i uint64) Value {
		return p.Field(types.Field{Type: types.BoolType, Offset: i / 8, BitOffset: i % 8, Bits: 1})
	}}
}

func cppAtomic(p *probe) *Container {
	return wrap(p.either(p.Value, "_M_i", "_M_p", "_M_fp", "__a_value"))
}

func cppReference(p *probe) *Container { return wrap(p.either(p.Value, "_M_data", "__f_").Target()) }

// objectPointer finds a smart pointer's own. A deleter may be a pointer with the same name, but to a function.
func (p *probe) objectPointer(member ...string) Value {
	return p.first(p.Value, func(f types.Field) bool {
		return named(member)(f) && f.Type.Is(types.Pointer) && !f.Type.Underlying().Elem.Is(types.Function)
	})
}

func cppOwner(member ...string) reader {
	return func(p *probe) *Container {
		c := wrap(p.objectPointer(member...))
		c.Owner = !strings.HasSuffix(firstArgument(p.Type.Underlying().Name), "[]") // whose length it does not know
		return c
	}
}

// cppException finds the message after the vtable pointer, as these classes are seldom in the debug information.
func cppException(p *probe) *Container { return wrap(p.Part(types.PointerTo(types.Char), 8)) }

// weak presents a weak pointer. It is not followed, since it usually leads back to its owner.
func weak(pointer Value, expired bool) *Container {
	c := wrap(pointer)
	if expired {
		c.Label = "expired"
	}
	return c
}

// callable presents what a std::function holds. Its type is named by an argument of the template that a symbol is in.
func callable(held Value, symbol string, argument int) *Container {
	c := wrap(held)
	c.Optional = true
	if arguments := names.Arguments(symbol); !held.Type.Is(types.Pointer) && len(arguments) > 0 {
		c.Label = arguments[min(argument, len(arguments)-1)]
	}
	return c
}
