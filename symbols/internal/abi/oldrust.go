package abi

import (
	"errors"
	"slices"
	"strconv"

	"github.com/ttd/ttd/symbols/internal/types"
)

// Rust's convention is not fixed. rust.go has it as it is since 1.84, and these are the types that went another way before.
var changes = []struct {
	before  int // a minor version
	touches func(t *types.Type, leaves []*types.Type) bool
}{
	// A pair with a 128-bit number came back in three or four registers.
	{84, func(t *types.Type, leaves []*types.Type) bool {
		return t.Size() > 2*word && slices.ContainsFunc(leaves, func(leaf *types.Type) bool { return leaf.Size() > word })
	}},
	// An enum was a pair only if all of its variants held the same kind of scalar.
	{78, func(t *types.Type, leaves []*types.Type) bool {
		return len(shapeOf(t, 0)) == 2 && hasChoice(t, 0) && slices.ContainsFunc(leaves, func(leaf *types.Type) bool {
			return leaf.Kind != leaves[0].Kind || leaf.Signed != leaves[0].Signed
		})
	}},
}

// checkRustVersion fails if the compiler that a producer names passes one of some types in a way that is not known.
func checkRustVersion(producer string, passed []*types.Type) error {
	const largestPair = 4 * word
	versions := llvm.FindStringSubmatch(producer)
	if versions == nil {
		return nil
	}
	minor, _ := strconv.Atoi(versions[2])
	for _, change := range changes {
		for _, t := range passed {
			if minor < change.before && t.Size() <= largestPair && change.touches(t, leavesOf(t, 0)) {
				return errors.New("this version of rustc passes " + t.String() + " in a way of its own")
			}
		}
	}
	return nil
}

// partsOf returns the members or variants of a type that take up room.
func partsOf(t *types.Type) []types.Field {
	parts := sized(t)
	for _, v := range t.Layout().Variants {
		if len(sized(v.Type)) > 0 {
			parts = append(parts, v.Field)
		}
	}
	return parts
}

// leavesOf returns the scalars that a type can hold, without the tags of enums.
func leavesOf(t *types.Type, depth int) (leaves []*types.Type) {
	if t = t.Underlying(); t.Kind == types.Array || depth > maxDepth {
		return nil
	} else if t.Kind != types.Struct {
		return []*types.Type{t}
	}
	for _, part := range partsOf(t) {
		leaves = append(leaves, leavesOf(part.Type, depth+1)...)
	}
	return leaves
}

// hasChoice reports whether a type is, or has in it, an enum with data in more than one variant.
func hasChoice(t *types.Type, depth int) bool {
	parts := partsOf(t)
	return len(t.Layout().Variants) > 0 && len(parts) > 1 ||
		depth < maxDepth && slices.ContainsFunc(parts, func(f types.Field) bool { return hasChoice(f.Type, depth+1) })
}
