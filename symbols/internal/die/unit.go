// Package die decodes DWARF 2 to 5: entries, range and location lists, and line programs.
//
// Opening reads only the unit headers. A unit's tree is laid out on first use at 16 bytes an entry, and attributes
// are decoded from the section each time they are asked for. debug/dwarf allocates for every attribute, and cannot
// follow references into dwz files or type units, nor give a source file's checksum.
package die

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Sections is the file that the DWARF is read from.
type Sections interface {
	Section(name string) []byte
	Warn(format string, args ...any)
}

// sparseSections can leave the units that nobody asks about unread.
type sparseSections interface {
	Sparse(name string) (data []byte, fill func(start, end uint64))
}

// Data is the DWARF of one file. It is safe for concurrent use.
type Data struct {
	Units      []*Unit // in .debug_info, by offset
	TypeUnits  []*Unit // in .debug_types
	Supplement *Data   // the dwz file, or nil

	split    bool  // it is a .dwo file, or the like in a package
	skeleton *Unit // that led to a split one
	within   *Package

	file       Sections
	strings    func() []byte
	signatures map[uint64]*Unit
	abbrevs    sync.Map // offset to []abbrev
	damaged    sync.Once
}

// Unit is a compilation, partial or type unit.
type Unit struct {
	Data    *Data
	Version int

	fill        func(start, end uint64) // reads a part of section
	section     []byte                  // cut off at the unit's end
	start, body uint64                  // offsets of the header and of the root entry
	offsetSize  int
	abbrevStart uint64
	holdsType   bool
	typeOffset  uint64
	id          uint64 // shared by a skeleton and its split unit

	prepared, laidOut sync.Once
	abbrevs           []abbrev
	root              node
	nodes             []node

	base, addressBase, stringBase, rangeBase, locationBase uint64
}

// node places an entry in its unit's tree. Entries are numbered in the order they are stored.
type node struct {
	offset uint32 // from the unit's start
	abbrev uint32
	parent int32
	end    int32 // the first entry that is not a descendant
}

type abbrev struct {
	tag      dwarf.Tag
	children bool
	fields   []field
}

type field struct {
	attr     dwarf.Attr
	form     form
	constant int64
}

// Unit types of DWARF 5 whose headers have more fields.
const (
	unitType      = 2
	unitSkeleton  = 4
	unitSplit     = 5
	unitSplitType = 6
)

// Open finds the units of a file.
func Open(file Sections, supplement *Data) *Data {
	return open(&Data{file: file, Supplement: supplement})
}

func open(d *Data) *Data {
	d.signatures = map[uint64]*Unit{}
	d.strings = sync.OnceValue(func() []byte { return d.file.Section(".debug_str") })
	d.Units = d.readUnits(".debug_info")
	d.TypeUnits = d.readUnits(".debug_types")
	return d
}

// TypesApart returns the units that hold one type each, in either section.
func (d *Data) TypesApart() []*Unit {
	return slices.DeleteFunc(slices.Concat(d.Units, d.TypeUnits), func(u *Unit) bool { return !u.holdsType })
}

func (d *Data) typeUnit(signature uint64) *Unit {
	if u := d.signatures[signature]; u != nil {
		return u
	}
	return d.within.typeUnit(signature)
}

// damage warns of the first fault only: one bad byte usually spoils much that follows.
func (d *Data) damage(format string, args ...any) {
	d.damaged.Do(func() { d.file.Warn("damaged debug information: %s", fmt.Sprintf(format, args...)) })
}

// headSize is how much of a unit is read at first: its header and, nearly always, its root entry.
const headSize = 256

// unitSection returns a section, and what must be called before a part of it is used.
func (d *Data) unitSection(name string) (data []byte, fill func(start, end uint64)) {
	if file, ok := d.file.(sparseSections); ok && !d.split {
		return file.Sparse(name)
	}
	return d.file.Section(name), func(uint64, uint64) {}
}

func (d *Data) readUnits(section string) []*Unit {
	var units []*Unit
	data, fill := d.unitSection(section)
	for c := wire.At(data, 0); c.More(); {
		u := &Unit{Data: d, start: uint64(c.Pos), fill: fill}
		fill(u.start, u.start+headSize)
		if !u.readHeader(&c, section == ".debug_types") {
			d.damage("bad unit header at %#x in %s", u.start, section)
			break
		}
		units = append(units, u)
	}
	return units
}

func (u *Unit) readHeader(section *wire.Cursor, holdsType bool) bool {
	c, offsetSize := section.Record()
	u.section, u.offsetSize, u.Version = c.Data, offsetSize, int(c.Uint(2))
	var kind, addressSize byte
	if u.Version >= 5 {
		kind, addressSize, u.abbrevStart = c.Byte(), c.Byte(), c.Uint(offsetSize)
	} else {
		u.abbrevStart, addressSize = c.Uint(offsetSize), c.Byte()
	}
	switch {
	case holdsType || kind == unitType || kind == unitSplitType:
		u.holdsType = true
		u.Data.signatures[c.Uint(8)] = u
		u.typeOffset = c.Uint(offsetSize)
	case kind == unitSkeleton || kind == unitSplit:
		u.id = c.Uint(8)
	}
	u.body = uint64(c.Pos)
	return !c.Bad && u.Version >= 2 && u.Version <= 5 && addressSize == 8
}

// abbrevsAt returns an abbreviation table, indexed by code.
func (d *Data) abbrevsAt(offset uint64) []abbrev {
	const maxCode = 1 << 16
	if table, ok := d.abbrevs.Load(offset); ok {
		return table.([]abbrev)
	}
	table := make([]abbrev, 1, 32)
	var fields []field
	c := wire.At(d.file.Section(".debug_abbrev"), offset)
	for code := c.ULEB(); code != 0 && code < maxCode; code = c.ULEB() {
		a := abbrev{tag: dwarf.Tag(c.ULEB()), children: c.Byte() != 0}
		first := len(fields)
		for {
			f := field{attr: dwarf.Attr(c.ULEB()), form: form(c.ULEB())}
			if f.attr == 0 {
				break
			}
			if f.form == formImplicitConst {
				f.constant = c.SLEB()
			}
			fields = append(fields, f)
		}
		a.fields = fields[first:]
		for uint64(len(table)) <= code {
			table = append(table, abbrev{})
		}
		table[code] = a
	}
	d.abbrevs.Store(offset, table)
	return table
}

// Root returns the unit's own entry, without laying out the rest.
func (u *Unit) Root() Entry {
	u.prepared.Do(u.prepare)
	return Entry{u, 0}
}

func (u *Unit) prepare() {
	u.abbrevs = u.Data.abbrevsAt(u.abbrevStart)
	head := wire.At(u.section[:min(u.start+headSize, uint64(len(u.section)))], u.body)
	if code := head.ULEB(); code >= uint64(len(u.abbrevs)) || !u.skip(&head, &u.abbrevs[code]) {
		u.fill(u.start, uint64(len(u.section)))
	}
	c := wire.At(u.section, u.body)
	u.root = node{offset: uint32(u.body - u.start), parent: -1}
	if code := c.ULEB(); code < uint64(len(u.abbrevs)) {
		u.root.abbrev = uint32(code)
	}
	root := Entry{u, 0}
	if root.Tag() == 0 {
		u.Data.damage("bad entry at %#x", u.body)
	}
	if u.Data.split {
		u.prepareSplit()
		return
	}
	u.addressBase = cmp.Or(root.Attr(dwarf.AttrAddrBase).Number, root.Attr(attrOldAddressBase).Number)
	u.stringBase = root.Attr(dwarf.AttrStrOffsetsBase).Number
	u.rangeBase = root.Attr(dwarf.AttrRnglistsBase).Number
	u.locationBase = root.Attr(dwarf.AttrLoclistsBase).Number
	u.base = root.Attr(dwarf.AttrLowpc).Address()
}

func (u *Unit) tree() []node {
	u.laidOut.Do(u.layOut)
	return u.nodes
}

func (u *Unit) layOut() {
	u.Root()
	u.fill(u.start, uint64(len(u.section)))
	nodes := make([]node, 0, (uint64(len(u.section))-u.body)/12+1)
	parent := int32(-1)
	for c := wire.At(u.section, u.body); c.More() && (parent >= 0 || len(nodes) == 0); {
		offset := uint64(c.Pos)
		code := c.ULEB()
		if code == 0 && parent >= 0 {
			nodes[parent].end = int32(len(nodes))
			parent = nodes[parent].parent
			continue
		}
		if code >= uint64(len(u.abbrevs)) || !u.skip(&c, &u.abbrevs[code]) {
			u.Data.damage("bad entry at %#x", offset)
			break
		}
		nodes = append(nodes, node{uint32(offset - u.start), uint32(code), parent, int32(len(nodes) + 1)})
		if u.abbrevs[code].children {
			parent = int32(len(nodes) - 1)
		}
	}
	for ; parent >= 0; parent = nodes[parent].parent {
		nodes[parent].end = int32(len(nodes))
	}
	if len(nodes) == 0 {
		nodes = append(nodes, u.root)
	}
	u.nodes = nodes
}

func (u *Unit) skip(c *wire.Cursor, a *abbrev) bool {
	for i := range a.fields {
		u.skipForm(c, a.fields[i].form)
	}
	return a.tag != 0 && !c.Bad
}

// EntryAt returns the entry at an offset from the unit's start.
func (u *Unit) EntryAt(offset uint64) Entry {
	nodes := u.tree()
	i := sort.Search(len(nodes), func(i int) bool { return uint64(nodes[i].offset) >= offset })
	if i == len(nodes) || uint64(nodes[i].offset) != offset {
		u.Data.damage("reference to %#x, where no entry starts", u.start+offset)
		return Entry{}
	}
	return Entry{u, int32(i)}
}

func (d *Data) entryAt(offset uint64) Entry {
	if d == nil {
		return Entry{}
	}
	i := sort.Search(len(d.Units), func(i int) bool { return d.Units[i].start > offset })
	if i == 0 {
		return Entry{}
	}
	return d.Units[i-1].EntryAt(offset - d.Units[i-1].start)
}

// IndexedAddress returns an address from the unit's part of .debug_addr.
func (u *Unit) IndexedAddress(index uint64) uint64 {
	u = u.Skeleton()
	c := wire.At(u.Data.file.Section(".debug_addr"), u.addressBase+index*8)
	return c.Uint(8)
}
