package die

import (
	"debug/dwarf"
	"iter"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Entry is a debugging information entry. Entries can be compared, and the zero Entry has no tag or attributes.
type Entry struct {
	Unit  *Unit
	index int32
}

// maxOrigins bounds a chain of abstract origins and specifications, which damage can close into a loop.
const maxOrigins = 8

// Valid reports whether the entry exists.
func (e Entry) Valid() bool { return e.Unit != nil }

func (e Entry) node() node {
	if e.index == 0 {
		return e.Unit.root
	}
	return e.Unit.nodes[e.index]
}

// Tag returns what kind of entry this is.
func (e Entry) Tag() dwarf.Tag {
	if !e.Valid() {
		return 0
	}
	return e.Unit.abbrevs[e.node().abbrev].tag
}

// Parent returns the entry that holds this one.
func (e Entry) Parent() Entry {
	if e.index == 0 {
		return Entry{}
	}
	return Entry{e.Unit, e.node().parent}
}

// Children yields the entries directly inside this one.
func (e Entry) Children() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if !e.Valid() {
			return
		}
		nodes := e.Unit.tree()
		for i := e.index + 1; i < nodes[e.index].end && yield(Entry{e.Unit, i}); i = nodes[i].end {
		}
	}
}

// Descendants yields everything inside the entry, parents before their children.
func (e Entry) Descendants() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if !e.Valid() {
			return
		}
		end := e.Unit.tree()[e.index].end
		for i := e.index + 1; i < end && yield(Entry{e.Unit, i}); i++ {
		}
	}
}

func (e Entry) fieldsUpTo(attr dwarf.Attr) []field {
	if !e.Valid() {
		return nil
	}
	fields := e.Unit.abbrevs[e.node().abbrev].fields
	for i := range fields {
		if fields[i].attr == attr {
			return fields[:i+1]
		}
	}
	return nil
}

// Has reports whether the entry itself has an attribute.
func (e Entry) Has(attr dwarf.Attr) bool { return e.fieldsUpTo(attr) != nil }

// Attr returns one of the entry's own attributes, or the zero Value.
func (e Entry) Attr(attr dwarf.Attr) Value {
	fields := e.fieldsUpTo(attr)
	if fields == nil {
		return Value{}
	}
	c := wire.At(e.Unit.section, e.Unit.start+uint64(e.node().offset))
	c.ULEB()
	last := len(fields) - 1
	for _, f := range fields[:last] {
		e.Unit.skipForm(&c, f.form)
	}
	return e.Unit.readForm(&c, fields[last], e.Unit.offsetSize)
}

// Origin returns the abstract instance or declaration that the entry completes.
func (e Entry) Origin() Entry {
	if e.Has(dwarf.AttrAbstractOrigin) {
		return e.Attr(dwarf.AttrAbstractOrigin).Entry()
	}
	return e.Attr(dwarf.AttrSpecification).Entry()
}

// Declaration returns the end of the chain of origins, whose parents are the entry's scopes in the source.
func (e Entry) Declaration() Entry {
	for range maxOrigins {
		origin := e.Origin()
		if !origin.Valid() {
			break
		}
		e = origin
	}
	return e
}

// Find returns an attribute of the entry or, failing that, of its origins.
func (e Entry) Find(attr dwarf.Attr) Value {
	for range maxOrigins {
		if e.Has(attr) || !e.Valid() {
			break
		}
		e = e.Origin()
	}
	return e.Attr(attr)
}

// Name returns the entry's unqualified name.
func (e Entry) Name() string { return e.Find(dwarf.AttrName).Text() }

// Type returns the entry's type. It is not Valid for void.
func (e Entry) Type() Entry { return e.Find(dwarf.AttrType).Entry() }
