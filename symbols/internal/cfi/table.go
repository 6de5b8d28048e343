// Package cfi reads .eh_frame and .debug_frame, which say for each instruction how to find the caller's registers.
//
// Delve's reader is not used here because it reports a restored register as undefined,
// and the values of optimised callers depend on the difference.
package cfi

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Table is the frame information of one file. It is safe for concurrent use.
type Table struct {
	sections []func() []description
	rows     sync.Map // address to *Row
}

// common is what a group of descriptions share (a CIE).
type common struct {
	codeFactor uint64
	dataFactor int64
	encoding   byte
	augmented  bool
	signal     bool
	setup      []byte
}

// description covers one function (an FDE).
type description struct {
	start, end uint64
	common     *common
	code       []byte
}

// New returns a file's table. It reads each section when it is first needed.
func New(file *object.File) *Table {
	return &Table{sections: []func() []description{
		sync.OnceValue(func() []description { return readSection(file, file, ".eh_frame") }),
		sync.OnceValue(func() []description { return readSection(file, cmp.Or(file.Debug(), file), ".debug_frame") }),
	}}
}

// At returns the rules for the instruction at an address, or nil. The caller must not change them.
func (t *Table) At(address uint64) *Row {
	if row, ok := t.rows.Load(address); ok {
		return row.(*Row)
	}
	var row *Row
	if d := t.find(address); d != nil {
		row = d.rowAt(address)
	}
	t.rows.Store(address, row)
	return row
}

// Extent returns the bounds of the function around an address, which are known even in a stripped file.
func (t *Table) Extent(address uint64) (start, end uint64, ok bool) {
	if d := t.find(address); d != nil {
		return d.start, d.end, true
	}
	return 0, 0, false
}

func (t *Table) find(address uint64) *description {
	for _, section := range t.sections {
		all := section()
		if i := sort.Search(len(all), func(i int) bool { return all[i].start > address }); i > 0 && address < all[i-1].end {
			return &all[i-1]
		}
	}
	return nil
}

func readSection(code, file *object.File, name string) []description {
	data, base, loaded := file.Section(name), file.SectionAddress(name), name == ".eh_frame"
	commons := map[uint64]*common{}
	var all []description
	damaged := false
	for section := wire.At(data, 0); section.More(); {
		c, offsetSize := section.Record()
		if !c.More() {
			damaged = damaged || c.Bad
			continue
		}
		here := uint64(c.Pos)
		link := c.Uint(offsetSize)
		if loaded && link == 0 || !loaded && wire.SignExtend(link, offsetSize*8) == -1 {
			continue
		}
		if loaded {
			link = here - link
		}
		if commons[link] == nil {
			commons[link] = readCommon(wire.At(data, link))
		}
		if d, ok := readDescription(c, commons[link], base); !ok {
			damaged = true
		} else if code.IsCode(d.start) || code.IsCode(d.end-1) && d.start != 0 {
			all = append(all, d)
		}
	}
	if damaged {
		file.Warn("damaged %s: stacks may end early", name)
	}
	slices.SortFunc(all, func(a, b description) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) })
	return all
}

func readCommon(section wire.Cursor) *common {
	c, offsetSize := section.Record()
	c.Uint(offsetSize)
	version, augmentation := c.Byte(), string(c.CString())
	if version >= 4 {
		c.Bytes(2) // address and segment sizes
	}
	shared := &common{codeFactor: c.ULEB(), dataFactor: c.SLEB(), signal: strings.Contains(augmentation, "S")}
	c.ULEB() // the return address's column, which is always rip's
	if augmentation, shared.augmented = strings.CutPrefix(augmentation, "z"); shared.augmented {
		extra := wire.At(c.Bytes(c.ULEB()), 0)
		for _, letter := range augmentation {
			switch letter {
			case 'L':
				extra.Byte()
			case 'P':
				readPointer(&extra, extra.Byte(), 0)
			case 'R':
				shared.encoding = extra.Byte()
			}
		}
	}
	if c.Bad {
		return nil
	}
	shared.setup = c.Data[c.Pos:]
	return shared
}

func readDescription(c wire.Cursor, shared *common, base uint64) (d description, ok bool) {
	if shared == nil {
		return d, false
	}
	d.common, d.start = shared, readPointer(&c, shared.encoding, base)
	d.end = d.start + readPointer(&c, shared.encoding&formatMask, 0)
	if shared.augmented {
		c.Bytes(c.ULEB())
	}
	d.code = c.Data[c.Pos:]
	return d, !c.Bad
}

const formatMask, relationMask, pcRelative = 0x0f, 0x70, 0x10

// readPointer decodes an address in a section that is loaded at base.
func readPointer(c *wire.Cursor, encoding byte, base uint64) (address uint64) {
	if encoding&relationMask == pcRelative {
		address = base + uint64(c.Pos)
	}
	switch format := encoding & formatMask; format {
	case 0:
		return address + c.Uint(8)
	case 1:
		return address + c.ULEB()
	case 2, 3, 4:
		return address + c.Uint(1<<(format-1))
	case 9:
		return address + uint64(c.SLEB())
	case 10, 11, 12:
		return address + uint64(c.Int(1<<(format-9)))
	}
	c.Bad = true
	return 0
}
