package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Snapshot is one image at one moment.
type Snapshot struct {
	Position base.Position
	Regions  []Region      // by address
	Threads  []ThreadState // oldest first
	Current  int           // the index of the thread that has the turn
	Pieces   []Piece       // by address

	recording RecordingID
}

// Region is one mapping, as the operation that would make it.
type Region struct {
	MapOp
	Pristine bool // it has never been writable or written
}

// ThreadState is a thread's registers.
type ThreadState struct {
	TID, PID base.TID
	Regs     x86.Regs
	Vectors  x86.PortableState
}

// Piece is memory that replaces what its region starts with. It is in a file of its own, or if that is zero in Data.
type Piece struct {
	base.Span
	File BlobID
	Data []byte

	stored uint64 // the file's bytes outside holes
}

func (s *Snapshot) fields(c *codec) {
	c.fixed(s.recording[:])
	c.position(&s.Position)
	sequence(c, &s.Regions, func(r *Region) {
		structure(c, &r.MapFields)
		c.text(&r.Name)
		c.flag(&r.Pristine)
	})
	sequence(c, &s.Threads, func(t *ThreadState) {
		number(c, &t.TID)
		number(c, &t.PID)
		structure(c, &t.Regs)
		c.fixed(t.Vectors[:])
	})
	number(c, &s.Current)
	sequence(c, &s.Pieces, func(p *Piece) {
		number(c, &p.Addr)
		number(c, &p.Len)
		c.fixed(p.File[:])
		number(c, &p.stored)
		data := string(p.Data)
		c.text(&data)
		p.Data = []byte(data)
	})
}

func (c *codec) position(p *base.Position) {
	number(c, &p.Image)
	number(c, &p.Event)
	number(c, &p.Tick)
	number(c, &p.PC)
}

func structure[T MapFields | x86.Regs](c *codec, v *T) {
	data := encode(v)
	c.fixed(data)
	*v = decode[T](data)
}

// validate checks what a replay relies on.
func (s *Snapshot) validate() error {
	if s.Current < 0 || s.Current >= len(s.Threads) || base.Addr(s.Threads[s.Current].Regs.Rip) != s.Position.PC {
		return errors.New("its current thread is not at its position")
	}
	var end base.Addr
	for _, r := range s.Regions {
		if r.Action != Map || !r.valid() || r.Span.Len == 0 || r.Span.Addr < end {
			return fmt.Errorf("its mapping at %#x is impossible", r.Span.Addr)
		}
		end = r.Span.End()
	}
	regions := s.Regions
	for _, p := range s.Pieces {
		for len(regions) > 0 && regions[0].Span.End() <= p.Addr {
			regions = regions[1:]
		}
		if p.Len == 0 || !wholePages(p.Span) || len(regions) == 0 || regions[0].Span.Intersect(p.Span) != p.Span ||
			p.File == (BlobID{}) && uint64(len(p.Data)) != p.Len {
			return fmt.Errorf("its memory at %#x is impossible", p.Addr)
		}
	}
	return nil
}

// Blobs returns the stored files that the snapshot maps.
func (s *Snapshot) Blobs() (ids []BlobID) {
	for _, r := range s.Regions {
		if r.Blob != (BlobID{}) && !slices.Contains(ids[max(len(ids)-8, 0):], r.Blob) {
			ids = append(ids, r.Blob)
		}
	}
	return ids
}

// files returns the names in its store of the files that the snapshot needs, and last of its own.
func (s *Snapshot) files() (names []string) {
	for _, piece := range s.Pieces {
		if piece.File != (BlobID{}) {
			names = append(names, piece.File.String())
		}
	}
	return append(names, nameOf(s.Position))
}

// snapshotName has no colons, which some file systems and CI services refuse.
const snapshotName = "%d-%d-%d-%x"

func nameOf(p base.Position) string {
	return fmt.Sprintf(snapshotName, p.Image, p.Event, p.Tick, uint64(p.PC))
}

func positionNamed(name string) (p base.Position, ok bool) {
	_, err := fmt.Sscanf(name, snapshotName, &p.Image, &p.Event, &p.Tick, &p.PC)
	return p, err == nil && nameOf(p) == name
}
