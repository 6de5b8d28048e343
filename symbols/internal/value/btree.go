package value

import "github.com/ttd/ttd/symbols/internal/types"

// btree walks the nodes of Rust's BTreeMap in order. An inner node is a leaf followed by pointers to its children.
type btree struct {
	*probe
	leaf    *types.Type
	pending []btreeSlot
}

// btreeSlot is one key and value of a node.
type btreeSlot struct{ node, height, index uint64 }

func rustBTree(shape Shape) reader {
	const maxHeight = 32
	return func(p *probe) *Container {
		m := p.Value
		if shape == List {
			m = p.find("map")
		}
		keyType, itemType, count := p.argument(m, 0), p.argument(m, 1), p.uint(p.either(m, "length"))
		if count == 0 || p.err != nil {
			return &Container{Shape: shape}
		}
		root, some := p.either(m, "root").Member("0")
		p.require(some)
		p.fail(root.Err)
		if p.err != nil {
			return nil
		}
		pointer, height := p.either(root, "pointer"), p.uint(p.either(root, "height"))
		p.require(height < maxHeight && count < maxPlausible)
		t := &btree{probe: p, leaf: p.pointee(pointer)}
		t.descend(p.uint(pointer), height)
		slot := remember(p, t.next)
		part := func(array string, of *types.Type, i uint64) Value {
			at, ok := slot(i)
			if !ok {
				return p.Process.Failed(of, p.err)
			}
			return t.member(at.node, array).Part(of, at.index*of.Size())
		}
		return &Container{Shape: shape, Len: count,
			At:   func(i uint64) Value { return part("keys", keyType, i) },
			item: func(i uint64) Value { return part("vals", itemType, i) },
		}
	}
}

func (t *btree) member(node uint64, name string) Value {
	return t.either(t.Process.At(t.leaf, node), name)
}

func (t *btree) child(of btreeSlot) uint64 {
	return t.word(of.node + types.AlignUp(t.leaf.Size(), 8) + of.index*8)
}

// descend notes the way to the first key under a node.
func (t *btree) descend(node, height uint64) {
	for t.err == nil {
		first := btreeSlot{node, height, 0}
		t.pending = append(t.pending, first)
		if height == 0 {
			return
		}
		node, height = t.child(first), height-1
	}
}

func (t *btree) next() btreeSlot {
	for len(t.pending) > 0 && t.err == nil {
		top := &t.pending[len(t.pending)-1]
		current, length := *top, t.uint(t.member(top.node, "len"))
		t.require(length <= uint64(t.member(top.node, "keys").Type.Count))
		if current.index >= length {
			t.pending = t.pending[:len(t.pending)-1]
			continue
		}
		top.index++
		if top.height > 0 {
			t.descend(t.child(*top), top.height-1)
		}
		return current
	}
	t.require(false)
	return btreeSlot{}
}
