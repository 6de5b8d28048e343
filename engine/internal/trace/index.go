package trace

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	indexMagic  = "ttd\x00indx"
	eventsMagic = "ttd\x00evts"

	// An entry's head is its length, its checksum and a checksum of those two. The last tells a length that has
	// been damaged from an entry that a dying recorder left half written.
	entryHead = 12
)

// entry is one item of the index.
type entry interface {
	message
	tag() entryTag
	// load adds the entry to what a reader knows.
	load(*catalog) error
}

type entryTag uint8

const (
	imageTag entryTag = iota + 1
	frameTag
	endTag
	blobTag
	fileTag
	warningTag
	markTag
	resumeTag
	placeTag
	floorTag
)

var newEntry = map[entryTag]func() entry{
	imageTag:   func() entry { return new(ImageInfo) },
	frameTag:   func() entry { return new(frameEntry) },
	endTag:     func() entry { return new(endEntry) },
	blobTag:    func() entry { return new(blobEntry) },
	fileTag:    func() entry { return new(File) },
	warningTag: func() entry { return new(warningEntry) },
	resumeTag:  func() entry { return new(resumeEntry) },
	placeTag:   func() entry { return new(placeEntry) },
	floorTag:   func() entry { return new(floorEntry) },
	markTag:    func() entry { return new(markEntry) },
}

// ImageInfo is what is known of an image when it starts.
type ImageInfo struct {
	ID, Parent  base.ImageID
	PID         base.TID
	Forked      bool
	ParentEvent base.EventNumber // the fork or exec, in the parent's stream
	Program     string
	Command     []string
}

func (*ImageInfo) tag() entryTag { return imageTag }
func (e *ImageInfo) fields(c *codec) {
	number(c, &e.ID)
	number(c, &e.Parent)
	number(c, &e.PID)
	c.flag(&e.Forked)
	number(c, &e.ParentEvent)
	c.text(&e.Program)
	c.texts(&e.Command)
}

// frameEntry describes the next frame of the events file.
type frameEntry struct {
	frame
	threads []thread
}

func (*frameEntry) tag() entryTag { return frameTag }
func (e *frameEntry) fields(c *codec) {
	number(c, &e.image)
	number(c, &e.packedSize)
	number(c, &e.checksum)
	e.summary.fields(c)
	sequence(c, &e.threads, func(t *thread) {
		number(c, &t.tid)
		number(c, &t.pid)
	})
}

type endEntry struct {
	image  base.ImageID
	ended  bool
	status syscall.WaitStatus
}

func (*endEntry) tag() entryTag { return endTag }
func (e *endEntry) fields(c *codec) {
	number(c, &e.image)
	c.flag(&e.ended)
	number(c, &e.status)
}

type blobEntry struct {
	id     BlobID
	stored uint64 // bytes outside holes
}

func (*blobEntry) tag() entryTag { return blobTag }
func (e *blobEntry) fields(c *codec) {
	c.fixed(e.id[:])
	number(c, &e.stored)
}

// File is a whole file that a recording holds.
type File struct {
	Name string
	Blob BlobID
}

func (*File) tag() entryTag { return fileTag }
func (e *File) fields(c *codec) {
	c.text(&e.Name)
	c.fixed(e.Blob[:])
}

type warningEntry struct{ text string }

func (*warningEntry) tag() entryTag     { return warningTag }
func (e *warningEntry) fields(c *codec) { c.text(&e.text) }

// markEntry says how far the entries before it reach.
type markEntry struct {
	horizon base.EventNumber
	elapsed time.Duration
}

func (*markEntry) tag() entryTag { return markTag }
func (e *markEntry) fields(c *codec) {
	number(c, &e.horizon)
	number(c, &e.elapsed)
}

// skippedEntry is an optional entry that a later ttd wrote.
type skippedEntry entryTag

func (e skippedEntry) tag() entryTag     { return entryTag(e) }
func (skippedEntry) fields(c *codec)     { c.data = nil }
func (skippedEntry) load(*catalog) error { return nil }

func appendEntry(buf []byte, e entry) []byte {
	start := len(buf)
	buf = marshal(append(append(buf, make([]byte, entryHead)...), byte(e.tag())), e)
	head, body := buf[start:], buf[start+entryHead:]
	le.PutUint32(head, uint32(len(body)))
	le.PutUint32(head[4:], checksum(body))
	le.PutUint32(head[8:], checksum(head[:8]))
	return buf
}

// errTorn is for an index that ends inside an entry.
var errTorn = errors.New("it ends in the middle of an entry")

// entryReader reads the entries of an index in order.
type entryReader struct {
	in   *bufio.Reader
	left int64
	body []byte
}

func (r *entryReader) next() (entry, error) {
	if r.left < entryHead {
		return nil, errTorn
	}
	var head [entryHead]byte
	if _, err := io.ReadFull(r.in, head[:]); err != nil {
		return nil, err
	}
	size := int64(le.Uint32(head[:]))
	switch {
	case checksum(head[:8]) != le.Uint32(head[8:]):
		return nil, errors.New("an entry's checksum does not match")
	case size == 0 || size > maxEntry:
		return nil, fmt.Errorf("an entry has %d bytes, and the limit is %d", size, maxEntry)
	case size > r.left-entryHead:
		return nil, errTorn
	}
	r.body = append(r.body[:0], make([]byte, size)...)
	if _, err := io.ReadFull(r.in, r.body); err != nil {
		return nil, err
	}
	if checksum(r.body) != le.Uint32(head[4:]) {
		return nil, errors.New("an entry's checksum does not match")
	}
	var e entry
	tag := entryTag(r.body[0])
	switch create, known := newEntry[tag]; {
	case known:
		e = create()
	case tag >= firstOptional:
		e = skippedEntry(tag)
	default:
		return nil, fmt.Errorf("an entry has the unknown tag %d", tag)
	}
	if err := unmarshal(r.body[1:], e); err != nil {
		return nil, err
	}
	r.left -= entryHead + size
	return e, nil
}
