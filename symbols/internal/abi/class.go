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
	special, constrained := specialMembers(t.Entry)
	// Which overload holds is not said. By custom it is the trivial one if the template's arguments are trivial.
	if constrained && slices.ContainsFunc(t.Layout().Arguments, func(a *types.Type) bool { return hasIdentity(a, depth+1) }) {
		return true
	}
	return special || slices.ContainsFunc(t.Layout().Fields, func(f types.Field) bool {
		return f.Artificial && strings.HasPrefix(f.Name, "_vptr") || hasIdentity(f.Type, depth+1)
	})
}

// specialMembers reports whether a class is dynamic, has code of its own to copy or destroy it, or cannot be copied or moved.
// Code that stands beside a defaulted overload does not count: one of the two is then ruled out by a constraint.
func specialMembers(class die.Entry) (special, constrained bool) {
	const defaultedInClass = 1
	name, _, _ := strings.Cut(class.Name(), "<")
	defaulted, coded := map[reference]bool{}, map[reference]bool{}
	deleted, usable := false, false
	for member := range class.Children() {
		if member.Attr(dwarf.AttrVirtuality).Number != 0 {
			return true, false
		} else if member.Tag() != dwarf.TagSubprogram || member.Attr(dwarf.AttrArtificial).True() {
			continue
		}
		var kind reference // none for the destructor
		if member.Name() == name {
			kind = referenceTaken(member, class)
		}
		switch {
		case kind.tag == 0 && !strings.HasPrefix(member.Name(), "~"):
		case member.Attr(dwarf.AttrDeleted).True():
			deleted = deleted || kind.tag != 0
		case member.Attr(dwarf.AttrDefaulted).Number == defaultedInClass:
			defaulted[kind], usable = true, usable || kind.tag != 0
		default:
			coded[kind] = true
		}
	}
	isTemplate := name != class.Name()
	for kind := range coded {
		if !defaulted[kind] || !isTemplate {
			return true, false
		}
	}
	return deleted && !usable, len(coded) > 0
}

// reference tells a class's copying and moving constructors apart.
type reference struct{ tag, qualifier dwarf.Tag }

// referenceTaken describes a method's one parameter, if that is a reference to its class.
func referenceTaken(method, class die.Entry) (taken reference) {
	declared := parameters(method)
	if len(declared) != 2 {
		return taken
	}
	parameter := withoutAliases(declared[1].Type())
	tag, t := parameter.Tag(), withoutAliases(parameter.Type())
	isClass := t == class || t.Name() != "" && debuginfo.QualifiedName(t) == debuginfo.QualifiedName(class)
	if !isClass || tag != dwarf.TagReferenceType && tag != dwarf.TagRvalueReferenceType {
		return taken
	}
	return reference{tag, parameter.Type().Tag()}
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
