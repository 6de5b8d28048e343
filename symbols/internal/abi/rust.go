package abi

import (
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Rust passes a value that is one scalar, or a pair of them, as those scalars. Any other goes in one register if it
// fits, and otherwise by its address. DWARF does not say which a type is, so this works it out as the compiler does.

// shape is a type's one or two scalars, and is nil if the compiler treats the type as plain memory.
type shape []scalar

func shapeOf(t *types.Type, depth int) shape {
	t = t.Underlying()
	layout := t.Layout()
	switch {
	case depth > maxDepth || t.Kind == types.Array:
		return nil
	case t.Kind == types.Enum:
		zeroOrOne := !slices.ContainsFunc(t.Enumerators, func(e types.Enumerator) bool { return wire.Uint(e.Value[:]) > 1 })
		return shape{{size: t.Size(), bit: t.Size() == 1 && zeroOrOne}}
	case t.Kind != types.Struct:
		return shape{{size: t.Size(), float: t.Kind == types.Float, bit: t.Kind == types.Bool}}
	case t.Entry.Tag() == dwarf.TagUnionType:
		return unionShape(t, depth)
	case len(layout.Variants) == 0:
		return structShape(sized(t), t, depth)
	case layout.Discriminant == nil || slices.ContainsFunc(layout.Variants, func(v types.Variant) bool { return v.Tag == nil }):
		return nicheShape(t, depth)
	}
	return taggedShape(t, depth)
}

// sized returns the members that take up room, by offset.
func sized(t *types.Type) []types.Field {
	fields := slices.DeleteFunc(slices.Clone(t.Layout().Fields), func(f types.Field) bool { return f.Type.Size() == 0 })
	slices.SortFunc(fields, func(a, b types.Field) int { return int(a.Offset) - int(b.Offset) })
	return fields
}

func fills(f types.Field, whole *types.Type) bool {
	return f.Type.Size() == whole.Size() && f.Type.Align() == whole.Align()
}

func structShape(fields []types.Field, whole *types.Type, depth int) shape {
	if len(fields) == 1 && fills(fields[0], whole) {
		return shapeOf(fields[0].Type, depth+1)
	} else if len(fields) != 2 || fields[0].Offset != 0 {
		return nil
	}
	first, second := shapeOf(fields[0].Type, depth+1), shapeOf(fields[1].Type, depth+1)
	if len(first) != 1 || len(second) != 1 {
		return nil
	}
	return pair(first[0], second[0], fields[1].Offset, whole)
}

// pair joins two scalars if the type is laid out just as they would be by themselves.
func pair(first, second scalar, offset uint64, whole *types.Type) shape {
	if first.size == 0 || second.size == 0 {
		return nil
	}
	align := max(first.size, second.size)
	second.offset = alignUp(first.size, second.size)
	if offset != second.offset || whole.Align() != align || whole.Size() != alignUp(offset+second.size, align) {
		return nil
	}
	return shape{first, second}
}

func unionShape(t *types.Type, depth int) (common shape) {
	for i, f := range sized(t) {
		s := shapeOf(f.Type, depth+1)
		for j := range s {
			s[j].bit = false
		}
		if !fills(f, t) || i > 0 && !slices.Equal(s, common) {
			return nil
		}
		common = s
	}
	return common
}

// nicheShape is for an enum whose tag, if it needs one, is a value that a member cannot have.
func nicheShape(t *types.Type, depth int) shape {
	var fields []types.Field
	for _, v := range t.Layout().Variants {
		if own := sized(v.Type); len(own) > 0 && fields != nil {
			return nil
		} else if len(own) > 0 {
			fields = own
		}
	}
	s := structShape(fields, t, depth)
	for i := range s {
		if tag := t.Layout().Discriminant; tag != nil && tag.Offset == s[i].offset {
			s[i].bit = false
		}
	}
	return s
}

func taggedShape(t *types.Type, depth int) shape {
	layout := t.Layout()
	tag := scalar{size: layout.Discriminant.Type.Size()}
	tag.bit = tag.size == 1 && !slices.ContainsFunc(layout.Variants, func(v types.Variant) bool { return wire.Uint(v.Tag) > 1 })
	if tag.size == t.Size() {
		return shape{tag}
	}
	var common scalar
	for _, v := range layout.Variants {
		fields := sized(v.Type)
		if len(fields) == 0 {
			continue
		}
		s := shapeOf(fields[0].Type, depth+1)
		if len(fields) > 1 || len(s) != 1 {
			return nil
		}
		payload := scalar{offset: fields[0].Offset, size: s[0].size, float: s[0].float}
		if common.size != 0 && payload != common {
			return nil
		}
		common = payload
	}
	return pair(tag, common, common.offset, t)
}

// rustScalars returns what goes in registers. It reports false for a value that is passed by its address.
func rustScalars(t *types.Type) (all []scalar, direct bool) {
	if t.Size() == 0 {
		return nil, true
	}
	s := shapeOf(t, 0)
	if s == nil {
		return []scalar{{size: t.Size()}}, t.Size() <= word
	}
	for _, part := range s {
		if part.size > word && !part.float {
			all = append(all, scalar{offset: part.offset, size: word})
			part = scalar{offset: part.offset + word, size: word}
		}
		all = append(all, part)
	}
	return all, true
}

func rustResult(t *types.Type) (Place, error) {
	if t.Incomplete() || t.Is(types.Unsupported) {
		return Place{}, errUnknownType(t)
	}
	if scalars, direct := rustScalars(t); direct && t.Size() <= 2*word {
		pieces, _ := forResult().inRegisters(scalars)
		return Place{Type: t, Pieces: pieces}, nil
	}
	return forResult().byAddress(t), nil
}

func rustArgument(a *allocator, t *types.Type) (Place, error) {
	if t.Incomplete() || t.Is(types.Unsupported) {
		return Place{}, errUnknownType(t)
	}
	scalars, direct := rustScalars(t)
	if !direct {
		return a.byAddress(t), nil
	}
	place := Place{Type: t}
	for _, s := range scalars {
		piece := a.single(s)
		if piece.OnStack && t.Align() > word {
			return place, errors.New("where a 128-bit argument goes on the stack depends on the compiler's version")
		}
		place.Pieces = append(place.Pieces, piece)
	}
	return place, nil
}
