package trace

import (
	"encoding/hex"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// RecordingID is random, and stays the same when a recording is moved or packed.
type RecordingID [16]byte

func (id RecordingID) String() string { return hex.EncodeToString(id[:]) }

// Header describes a recording.
type Header struct {
	Version int         // set by Create
	ID      RecordingID // set by Create

	Command  []string
	Dir      string
	Started  time.Time
	CPU      string // the level that the program was held to, if any
	Model    string
	Features []string
	Chaos    bool
	Seed     uint64
	Checksum bool
	Reserved []base.Span // the translator's own address ranges

	// Since version 2.
	SaveArea x86.SaveArea  // the form in which the program's xsave stores its state
	Last     time.Duration // if not zero, older parts of the run are dropped
	Attached bool          // the first process was already running
}

// seal is what closing a recording adds to its header.
type seal struct {
	complete   bool
	status     int
	duration   time.Duration
	indexSize  int64
	eventsSize int64
}

// storedHeader is the body of the header file.
type storedHeader struct {
	Header
	seal
}

func (h *storedHeader) fields(c *codec) {
	c.fixed(h.ID[:])
	c.texts(&h.Command)
	c.text(&h.Dir)
	c.time(&h.Started)
	c.text(&h.CPU)
	c.text(&h.Model)
	c.texts(&h.Features)
	c.flag(&h.Chaos)
	number(c, &h.Seed)
	c.flag(&h.Checksum)
	sequence(c, &h.Reserved, func(s *base.Span) {
		number(c, &s.Addr)
		number(c, &s.Len)
	})
	c.flag(&h.complete)
	number(c, &h.status)
	number(c, &h.duration)
	number(c, &h.indexSize)
	number(c, &h.eventsSize)
	if h.Version < 2 {
		return
	}
	number(c, &h.Last)
	number(c, &h.SaveArea.MXCSRMask)
	for i := range h.SaveArea.Offsets {
		number(c, &h.SaveArea.Offsets[i])
	}
	c.flag(&h.Attached)
}

// read fills the header from its file, whose version says which fields it has.
func (h *storedHeader) read(path string) error {
	body, version, err := readEnvelope(path, headerMagic)
	if err != nil {
		return err
	}
	h.Version = version
	return decodeBody(path, body, h)
}

// encode keeps the version that the header was read with, since that decides its fields.
func (h *storedHeader) encode() []byte { return envelopAs(h.Version, headerMagic, marshal(nil, h)) }
