package trace

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// partNumber numbers the files that hold frames. Only a recording that drops its past has more than one.
type partNumber uint32

func (n partNumber) name() string {
	if n == 0 {
		return eventsFile
	}
	return fmt.Sprintf("%s.%d", eventsFile, n)
}

// place is where a frame lies.
type place struct {
	part   partNumber
	offset int64
}

// placeEntry says where the next frame lies, if that is not after the one before.
type placeEntry struct{ place }

func (*placeEntry) tag() entryTag { return placeTag }
func (e *placeEntry) fields(c *codec) {
	number(c, &e.part)
	number(c, &e.offset)
}

func (e *placeEntry) load(c *catalog) error {
	if e.part < c.end.part || e.part == c.end.part && e.offset < c.end.offset || e.offset < magicSize || e.offset > maxBlob {
		return fmt.Errorf("frames cannot go on at byte %d of %s", e.offset, e.part.name())
	}
	c.end = e.place
	return nil
}

// floorEntry says that some output before an event may have been dropped.
type floorEntry struct{ event base.EventNumber }

func (*floorEntry) tag() entryTag     { return floorTag }
func (e *floorEntry) fields(c *codec) { number(c, &e.event) }
func (e *floorEntry) load(c *catalog) error {
	c.floor = e.event
	return nil
}

// openParts opens every file that has frames, and the last in any case. They are measured after the index, so that
// a recording that is still being made opens too.
func (r *Reader) openParts() error {
	c := &r.catalog
	c.partSizes[c.end.part], r.parts = c.end.offset, map[partNumber]*os.File{}
	for n, want := range c.partSizes {
		sealed := r.Complete() && n == c.end.part
		f, size, err := r.openLog(n.name(), eventsMagic, sealed, r.header.eventsSize)
		if err != nil {
			return err
		}
		r.parts[n] = f
		if size < want || size > want && sealed {
			return damaged(f.Name(), "it has %d bytes, and the index describes %d", size, want)
		}
	}
	return nil
}

// logFile is the start of a file that may still be growing.
type logFile struct {
	name string
	file *os.File
	size int64
}

// logs returns the index and the parts, as far as they went when the recording was opened.
func (r *Reader) logs() []logFile {
	all := []logFile{{indexFile, r.index, r.catalog.indexSize}}
	for _, n := range slices.Sorted(maps.Keys(r.parts)) {
		all = append(all, logFile{n.name(), r.parts[n], r.catalog.partSizes[n]})
	}
	return all
}
