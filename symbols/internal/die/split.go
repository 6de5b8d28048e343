package die

import (
	"debug/dwarf"
	"sync"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// What GCC and LLVM use to split DWARF 4.
const (
	attrOldSplitName   dwarf.Attr = 0x2130
	attrOldSplitID     dwarf.Attr = 0x2131
	attrOldRangesBase  dwarf.Attr = 0x2132
	attrOldAddressBase dwarf.Attr = 0x2133
)

// SplitName returns the .dwo file that has the unit's entries, or "" if the unit is no skeleton.
func (u *Unit) SplitName() string {
	root := u.Root()
	if root.Has(dwarf.AttrDwoName) {
		return root.Attr(dwarf.AttrDwoName).Text()
	}
	return root.Attr(attrOldSplitName).Text()
}

// Skeleton returns the unit in the program that stands for a split one, and any other unit itself.
func (u *Unit) Skeleton() *Unit {
	if u != nil && u.Data.skeleton != nil && !u.holdsType {
		return u.Data.skeleton
	}
	return u
}

func (u *Unit) splitID() uint64 {
	if u.Version >= 5 {
		return u.id
	}
	return u.Root().Attr(attrOldSplitID).Number
}

// SplitIn returns a skeleton's other half from a .dwo file's sections, or nil if they are from another build.
func (u *Unit) SplitIn(file Sections) *Unit { return u.splitIn(file, nil) }

func (u *Unit) splitIn(file Sections, within *Package) *Unit {
	for _, split := range open(&Data{file: file, skeleton: u, split: true, within: within}).Units {
		if !split.holdsType && split.splitID() == u.splitID() {
			return split
		}
	}
	return nil
}

// prepareSplit sets the bases, which a split unit does not state: its tables start straight after their headers.
func (u *Unit) prepareSplit() {
	if u.Version >= 5 {
		length := uint64(2*u.offsetSize - 4)
		u.stringBase, u.rangeBase, u.locationBase = length+4, length+8, length+8
	}
	if skeleton := u.Data.skeleton; skeleton != nil {
		u.base = skeleton.base
	}
}

// oldSplitItems reads a location list of split DWARF 4, the forerunner of DWARF 5's.
func (u *Unit) oldSplitItems(c wire.Cursor) items {
	return func(yield func(Range, []byte) bool) {
		for base := u.base; ; {
			var r Range
			switch c.Byte() {
			case itemBaseIndex:
				base = u.IndexedAddress(c.ULEB())
				continue
			case itemIndexes:
				r = Range{u.IndexedAddress(c.ULEB()), u.IndexedAddress(c.ULEB())}
			case itemIndexLength:
				r.Start = u.IndexedAddress(c.ULEB())
				r.End = r.Start + c.Uint(4)
			case itemOffsets:
				r = Range{base + c.Uint(4), base + c.Uint(4)}
			default:
				return
			}
			if code := c.Bytes(c.Uint(2)); c.Bad || !yield(r, code) {
				return
			}
		}
	}
}

// Parts is a file of which a part of a section can be read alone.
type Parts interface {
	Sections
	SectionPart(name string, offset, size uint64) []byte
}

// Package is a .dwp file: the .dwo files of a program, joined and indexed.
type Package struct {
	file  Parts
	units packageIndex
	types func() map[uint64]func() *Unit // by signature
}

// OpenPackage reads the index of a package's units.
func OpenPackage(file Parts) *Package {
	p := &Package{file: file, units: readPackageIndex(file, ".debug_cu_index")}
	p.types = sync.OnceValue(p.readTypes)
	return p
}

// Split returns a skeleton's other half, or nil.
func (p *Package) Split(skeleton *Unit) *Unit {
	if row, ok := p.units.rows[skeleton.splitID()]; ok {
		return skeleton.splitIn(p.units.contribution(row), p)
	}
	return nil
}

// TypeUnits returns all the units that hold one type each.
func (p *Package) TypeUnits() (units []*Unit) {
	for _, load := range p.types() {
		if u := load(); u != nil {
			units = append(units, u)
		}
	}
	return units
}

func (p *Package) typeUnit(signature uint64) *Unit {
	if p == nil || p.types()[signature] == nil {
		return nil
	}
	return p.types()[signature]()
}

func (p *Package) readTypes() map[uint64]func() *Unit {
	index := readPackageIndex(p.file, ".debug_tu_index")
	types := map[uint64]func() *Unit{}
	for signature, row := range index.rows {
		types[signature] = sync.OnceValue(func() *Unit {
			return open(&Data{file: index.contribution(row), split: true, within: p}).signatures[signature]
		})
	}
	return types
}

// packageIndex says which part of each section belongs to each unit.
type packageIndex struct {
	file           Parts
	rows           map[uint64]uint64 // by id
	columns        []string
	offsets, sizes []byte // 4 bytes for each row and column
	parts          *sync.Map
}

// packageColumns names the sections that are read, by the version of the index and then by number.
var packageColumns = map[uint64]map[uint64]string{
	2: {1: ".debug_info", 2: ".debug_types", 3: ".debug_abbrev", 4: ".debug_line", 5: ".debug_loc", 6: ".debug_str_offsets", 7: ".debug_macinfo", 8: ".debug_macro"},
	5: {1: ".debug_info", 3: ".debug_abbrev", 4: ".debug_line", 5: ".debug_loclists", 6: ".debug_str_offsets", 7: ".debug_macro", 8: ".debug_rnglists"},
}

func readPackageIndex(file Parts, section string) packageIndex {
	const maxColumns = 16
	c := wire.At(file.Section(section), 0)
	if !c.More() {
		return packageIndex{}
	}
	names, columns, rows, slots := packageColumns[c.Uint(4)], c.Uint(4), c.Uint(4), c.Uint(4)
	ids, numbers := wire.At(c.Bytes(slots*8), 0), wire.At(c.Bytes(slots*4), 0)
	x := packageIndex{file: file, rows: map[uint64]uint64{}, parts: new(sync.Map)}
	for range min(columns, maxColumns) {
		x.columns = append(x.columns, names[c.Uint(4)])
	}
	x.offsets, x.sizes = c.Bytes(rows*columns*4), c.Bytes(rows*columns*4)
	if c.Bad || names == nil || columns > maxColumns {
		file.Warn("damaged debug information: bad %s", section)
		return packageIndex{}
	}
	for ids.More() {
		if id, number := ids.Uint(8), numbers.Uint(4); number != 0 && number <= rows {
			x.rows[id] = number - 1
		}
	}
	return x
}

// contribution is one unit's parts of a package, which together are like its .dwo file.
type contribution struct {
	Parts
	sections map[string]func() []byte
}

func (x packageIndex) contribution(row uint64) contribution {
	c := contribution{x.file, map[string]func() []byte{}}
	for column, name := range x.columns {
		at := (row*uint64(len(x.columns)) + uint64(column)) * 4
		c.sections[name] = x.part(name, wire.Uint(x.offsets[at:at+4]), wire.Uint(x.sizes[at:at+4]))
	}
	return c
}

// part reads each part once, since the type units of one source file share all but their entries.
func (x packageIndex) part(name string, offset, size uint64) func() []byte {
	type key struct {
		name         string
		offset, size uint64
	}
	read, _ := x.parts.LoadOrStore(key{name, offset, size}, sync.OnceValue(func() []byte { return x.file.SectionPart(name, offset, size) }))
	return read.(func() []byte)
}

func (c contribution) Section(name string) []byte {
	if name == ".debug_str" {
		return c.Parts.Section(name)
	}
	if read := c.sections[name]; read != nil {
		return read()
	}
	return nil
}
