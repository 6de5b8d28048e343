package abi

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/types"
)

// HasIdentity reports whether a C++ class cannot be moved by copying its bytes, and so is passed by its address.
func HasIdentity(t *types.Type) bool { return hasIdentity(t, 0) }

func hasIdentity(t *types.Type, depth int) bool {
	const passByReference = 4
	t = t.Underlying()
	if t.Kind == types.Array && depth < maxDepth {
		return hasIdentity(t.Elem, depth+1)
	} else if t.Kind != types.Struct || t.Language == debuginfo.Rust || depth >= maxDepth {
		return false
	}
	if t.Entry.Has(dwarf.AttrDeclaration) { // it has a size only if it is std::string
		return t.Size() > 0
	}
	// Clang says so. With GCC it has to be worked out.
	if said := t.Entry.Attr(dwarf.AttrCalling); said.Present() {
		return said.Number == passByReference
	}
	return hasSpecialMembers(t.Entry) || slices.ContainsFunc(t.Layout().Fields, func(f types.Field) bool {
		return f.Artificial && strings.HasPrefix(f.Name, "_vptr") || hasIdentity(f.Type, depth+1)
	})
}

// hasSpecialMembers reports whether a class is dynamic, has code of its own to copy or destroy it, or cannot be copied or moved.
func hasSpecialMembers(class die.Entry) bool {
	const defaultedInClass = 1
	name, _, _ := strings.Cut(class.Name(), "<")
	deleted, usable := false, false
	for member := range class.Children() {
		if member.Attr(dwarf.AttrVirtuality).Number != 0 {
			return true
		} else if member.Tag() != dwarf.TagSubprogram || member.Attr(dwarf.AttrArtificial).True() {
			continue
		}
		destroys := strings.HasPrefix(member.Name(), "~")
		copies := member.Name() == name && takesOnly(member, class)
		switch {
		case !destroys && !copies:
		case member.Attr(dwarf.AttrDeleted).True():
			deleted = deleted || copies
		case member.Attr(dwarf.AttrDefaulted).Number == defaultedInClass:
			usable = usable || copies
		default:
			return true
		}
	}
	return deleted && !usable
}

// takesOnly reports whether a method's one parameter is a reference to its class.
func takesOnly(method, class die.Entry) bool {
	declared := parameters(method)
	if len(declared) != 2 {
		return false
	}
	t := withoutAliases(declared[1].Type())
	if tag := t.Tag(); tag != dwarf.TagReferenceType && tag != dwarf.TagRvalueReferenceType {
		return false
	}
	t = withoutAliases(t.Type())
	return t == class || t.Name() != "" && debuginfo.QualifiedName(t) == debuginfo.QualifiedName(class)
}

func withoutAliases(t die.Entry) die.Entry {
	for range maxDepth {
		switch tag := t.Tag(); {
		case t.Has(dwarf.AttrSignature):
			t = t.Attr(dwarf.AttrSignature).Entry()
		case tag == dwarf.TagTypedef || tag == dwarf.TagConstType || tag == dwarf.TagVolatileType:
			t = t.Type()
		default:
			return t
		}
	}
	return t
}
