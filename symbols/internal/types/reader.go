package types

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Reader makes the Types of one file. A struct's members are read only when they are asked for,
// so a type that refers to itself needs no special care.
type Reader struct {
	info  *debuginfo.Info
	known sync.Map // die.Entry to *Type
	// vtables gives the type that each of Rust's is for, by its address.
	vtables func() map[uint64]die.Entry
}

// NewReader returns a reader for a file's debug information.
func NewReader(info *debuginfo.Info) *Reader {
	r := &Reader{info: info}
	r.vtables = sync.OnceValue(r.findVtables)
	return r
}

var unknown = &Type{Name: "?"}

// Of returns the type of a variable, member or function result.
func (r *Reader) Of(e die.Entry) *Type { return r.of(e, 0) }

// Read returns the type that an entry defines.
func (r *Reader) Read(e die.Entry) *Type { return r.read(e, 0) }

func (r *Reader) of(e die.Entry, depth int) *Type {
	reference := e.Find(dwarf.AttrType)
	if !reference.Present() {
		return VoidType
	}
	return r.read(reference.Entry(), depth+1)
}

func (r *Reader) read(e die.Entry, depth int) *Type {
	const maxDepth = 64
	if !e.Valid() || depth > maxDepth {
		return unknown
	}
	if t, ok := r.known.Load(e); ok {
		return t.(*Type)
	}
	if e.Has(dwarf.AttrSignature) {
		return r.read(e.Attr(dwarf.AttrSignature).Entry(), depth+1)
	}
	t, _ := r.known.LoadOrStore(e, r.build(e, depth))
	return t.(*Type)
}

var qualifiers = map[dwarf.Tag]string{
	dwarf.TagConstType: "const", dwarf.TagVolatileType: "volatile", dwarf.TagRestrictType: "restrict", dwarf.TagAtomicType: "_Atomic",
}

var keywords = map[dwarf.Tag]string{
	dwarf.TagStructType: "struct", dwarf.TagClassType: "class", dwarf.TagUnionType: "union", dwarf.TagEnumerationType: "enum",
	dwarf.TagReferenceType: "&", dwarf.TagRvalueReferenceType: "&&",
}

func (r *Reader) build(e die.Entry, depth int) *Type {
	tag := e.Tag()
	t := &Type{Name: debuginfo.QualifiedName(e), Language: debuginfo.LanguageOf(e), size: e.Attr(dwarf.AttrByteSize).Number, keyword: keywords[tag]}
	t.Entry, t.align = e, e.Attr(dwarf.AttrAlignment).Number
	switch tag {
	case dwarf.TagBaseType:
		t.setEncoding(e.Attr(dwarf.AttrEncoding).Number)
	case dwarf.TagPointerType:
		t.Kind, t.Elem, t.size = Pointer, r.of(e, depth), 8
	case dwarf.TagUnspecifiedType:
		if t.Name == "decltype(nullptr)" {
			t.Kind, t.Elem, t.size = Pointer, VoidType, 8
		}
	case dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		t.Kind, t.Elem, t.size = Reference, r.of(e, depth), 8
	case dwarf.TagTypedef:
		t.Kind, t.Elem = Typedef, r.of(e, depth)
	case dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
		t.Kind, t.Name, t.Elem = Qualified, qualifiers[tag], r.of(e, depth)
	case dwarf.TagArrayType:
		return r.array(e, depth)
	case dwarf.TagEnumerationType:
		r.enum(t, e, depth)
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		t.Kind, t.layout = Struct, sync.OnceValue(func() *Layout { return r.layout(e) })
	case dwarf.TagSubroutineType, dwarf.TagSubprogram:
		t.Kind, t.Name, t.Elem = Function, "", r.of(e, depth)
		for child := range e.Children() {
			if child.Tag() == dwarf.TagFormalParameter {
				t.Parameters = append(t.Parameters, r.of(child, depth))
			}
		}
	case dwarf.TagPtrToMemberType:
		t.Name = "pointer to member"
	default:
		return unknown
	}
	if e.Has(dwarf.AttrDeclaration) && (t.Kind == Struct || t.Kind == Enum && t.size == 0) {
		t.size = cmp.Or(t.size, sizeByABI(t.Name))
		t.complete = sync.OnceValue(func() *Type {
			if whole := r.Read(r.info.Definition(e)); whole.Kind == t.Kind {
				return whole
			}
			return t
		})
	}
	return t
}

// sizeByABI knows std::string, whose definition compilers leave to the library's own debug information.
func sizeByABI(name string) uint64 {
	template, _, _ := strings.Cut(name, "<char, std::")
	if allocator := names.Arguments(name); len(allocator) != 3 || names.Base(allocator[2]) != "allocator" {
		return 0
	}
	return map[string]uint64{"std::__cxx11::basic_string": 32, "std::__1::basic_string": 24}[template]
}

// setEncoding applies a DW_ATE code.
func (t *Type) setEncoding(encoding uint64) {
	const address, boolean, complexFloat, float, signed, signedChar, unsigned, unsignedChar, utf = 1, 2, 3, 4, 5, 6, 7, 8, 16
	t.Kind = map[uint64]Kind{address: Integer, boolean: Bool, complexFloat: Complex, float: Float, signed: Integer,
		signedChar: Integer, unsigned: Integer, unsignedChar: Integer, utf: Character}[encoding]
	t.Signed = encoding == signed || encoding == signedChar || encoding == float
	switch {
	case t.size == 0:
		t.Kind = Void
	case t.size > 32:
		t.Kind = Unsupported
	case t.Name == "char" || t.Name == "wchar_t":
		t.Kind = Character
	}
}

// array lays the elements out as C does, whatever the language: from index 0, and in the order of memory.
func (r *Reader) array(e die.Entry, depth int) *Type {
	const columnMajor = 1
	t, dimensions := r.of(e, depth), slices.Collect(e.Children())
	if e.Attr(dwarf.AttrOrdering).Number != columnMajor {
		slices.Reverse(dimensions)
	}
	for _, dimension := range dimensions {
		lower := dimension.Attr(dwarf.AttrLowerBound)
		if e.Has(dwarf.AttrDataLocation) || lower.Present() && !lower.IsNumber() {
			return &Type{Name: "array with a descriptor", Language: debuginfo.LanguageOf(e)}
		} else if !lower.Present() {
			lower.Number = debuginfo.FirstIndex(e)
		}
		t = ArrayOf(t, -1)
		t.Entry, t.Language = e, debuginfo.LanguageOf(e)
		bound := Bound{Value: dimension.Attr(dwarf.AttrCount)}
		if !bound.Present() {
			bound = Bound{dimension.Attr(dwarf.AttrUpperBound), 1 - int64(lower.Number)}
		}
		if bound.IsNumber() {
			t.Count = int64(bound.Number) + bound.Extra
		} else {
			t.Bound = bound
		}
	}
	return t
}

func (r *Reader) enum(t *Type, e die.Entry, depth int) {
	base := r.of(e, depth).Underlying()
	t.Kind, t.Signed, t.size = Enum, base.Signed, min(cmp.Or(t.size, base.size), 16)
	for child := range e.Children() {
		if v := child.Attr(dwarf.AttrConstValue); child.Tag() == dwarf.TagEnumerator && (v.IsNumber() || v.Class == die.Block) {
			t.Signed = t.Signed || base.Kind == Void && v.Class == die.Signed && int64(v.Number) < 0
			t.Enumerators = append(t.Enumerators, Enumerator{child.Name(), [16]byte(child.Wide(dwarf.AttrConstValue, false))})
		}
	}
}

func (r *Reader) layout(e die.Entry) *Layout {
	l := &Layout{}
	for child := range e.Children() {
		switch tag := child.Tag(); {
		case tag == dwarf.TagVariable || tag == dwarf.TagMember && child.Has(dwarf.AttrDeclaration):
			l.Statics = append(l.Statics, child)
		case tag == dwarf.TagMember || tag == dwarf.TagInheritance:
			l.Fields = append(l.Fields, r.field(child))
		case tag == dwarf.TagTemplateTypeParameter:
			l.Arguments = append(l.Arguments, r.Of(child))
		case tag == dwarf.TagTemplateValueParameter:
			l.Numbers = append(l.Numbers, child.Attr(dwarf.AttrConstValue).Number)
		case tag == dwarf.TagSubprogram && child.Name() == "operator*":
			l.Dereferenced = r.Of(child)
		case tag == dwarf.TagVariantPart:
			r.variants(l, child)
		}
	}
	return l
}

func (r *Reader) field(e die.Entry) Field {
	f := Field{Name: e.Name(), Type: r.Of(e), Bits: min(e.Attr(dwarf.AttrBitSize).Number, 128),
		Base: e.Tag() == dwarf.TagInheritance, Artificial: e.Attr(dwarf.AttrArtificial).True()}
	if f.Artificial && strings.HasPrefix(f.Name, Vptr) {
		f.Name, f.Type = Vptr, PointerTo(PointerTo(VoidType))
	}
	location := e.Attr(dwarf.AttrDataMemberLoc)
	const opPlusUconst = 0x23
	c := wire.At(location.Bytes, 0)
	if location.IsNumber() {
		f.Offset = location.Number
	} else if op, offset := c.Byte(), c.ULEB(); op == opPlusUconst && !c.More() {
		f.Offset = offset
	} else {
		f.Locator = location.Bytes
	}
	if f.Bits == 0 && e.Has(dwarf.AttrDataBitOffset) { // Zig gives the width with the type
		f.Bits = min(e.Type().Attr(dwarf.AttrBitSize).Number, 128)
	}
	bit := f.Offset*8 + e.Attr(dwarf.AttrDataBitOffset).Number
	if fromTop := e.Attr(dwarf.AttrBitOffset); fromTop.Present() {
		bit += cmp.Or(e.Attr(dwarf.AttrByteSize).Number, f.Type.Size())*8 - fromTop.Number - f.Bits
	}
	f.Offset, f.BitOffset = bit/8, bit%8
	return f
}

func (r *Reader) variants(l *Layout, part die.Entry) {
	l.Tagged = true
	signed := false
	if member := part.Attr(dwarf.AttrDiscr).Entry(); member.Valid() {
		l.Discriminant = new(r.field(member))
		signed = l.Discriminant.Type.Underlying().Signed
	}
	for variant := range part.Children() {
		for member := range variant.Children() {
			l.Variants = append(l.Variants, Variant{r.field(member), variant.Wide(dwarf.AttrDiscrValue, signed)})
		}
	}
}
