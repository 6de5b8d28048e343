package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine/internal/base"
)

// Image is what the index says of one image.
type Image struct {
	ImageInfo
	Next       base.ImageID // what the process became by exec, if that is in the recording
	Start, End base.Position
	Records    uint64
	Events     uint64 // records other than Progress
	Outputs    uint64 // records with an Output chunk
	Threads    []base.TID
	Resumed    bool // it starts at a snapshot, and has no Start record
	Closed     bool // the stream is whole
	Ended      bool // the process ended in this image, with Status
	Status     syscall.WaitStatus

	before summary // what its first frame follows
	frames []*frame
	guests map[base.TID]base.TID // threads of other processes
}

// ProcessOf returns a thread's process. It is not the image's for a vfork child.
func (image *Image) ProcessOf(tid base.TID) base.TID { return cmp.Or(image.guests[tid], image.PID) }

// catalog is the content of an index.
type catalog struct {
	byID      map[base.ImageID]*Image
	images    []Image
	blobs     []BlobID
	files     []File
	warnings  []string
	mark      markEntry
	newest    base.EventNumber // in the frames so far
	plateaus  []plateau
	frames    int
	blobBytes uint64
	indexSize int64
	end       place                // of the frames
	partSizes map[partNumber]int64 // as far as frames reach
	floor     base.EventNumber
}

func newCatalog() catalog {
	return catalog{byID: map[base.ImageID]*Image{}, partSizes: map[partNumber]int64{}, end: place{offset: magicSize}}
}

// read loads an index of the given size. Only that of a prefix may end inside an entry.
func (c *catalog) read(index io.Reader, size int64, complete bool) error {
	*c = newCatalog()
	entries := entryReader{in: bufio.NewReaderSize(index, 64<<10), left: size - magicSize}
	for count := 0; entries.left > 0; count++ {
		if count == maxEntries {
			return fmt.Errorf("it has more than %d entries", maxEntries)
		}
		at := size - entries.left
		e, err := entries.next()
		if err == errTorn && !complete {
			break
		}
		if err == nil {
			err = e.load(c)
		}
		if err != nil {
			return fmt.Errorf("at byte %d, %w", at, err)
		}
	}
	c.indexSize = size - entries.left
	if complete {
		c.mark.horizon = math.MaxUint64
	}
	c.selectImages()
	if complete && c.mark.horizon != math.MaxUint64 {
		return fmt.Errorf("the output of event %d belongs to an image that cannot be replayed", c.mark.horizon)
	}
	return nil
}

// selectImages drops the images that cannot be replayed, and lowers the horizon to any output that goes with them.
func (c *catalog) selectImages() {
	ids := slices.Sorted(maps.Keys(c.byID))
	for _, id := range ids {
		image := c.byID[id]
		parent := c.byID[image.Parent]
		if image.Records == 0 || image.Records < 2 && !image.Resumed || image.Forked && (parent == nil || parent.End.Event < image.ParentEvent) {
			delete(c.byID, id)
			if i := slices.IndexFunc(image.frames, hasOutputs); i >= 0 {
				c.mark.horizon = min(c.mark.horizon, image.frames[i].firstOutput)
			}
		} else if !image.Forked && parent != nil && parent.PID == image.PID {
			parent.Next = id
		}
	}
	c.images = make([]Image, 0, len(c.byID))
	for _, id := range ids {
		if image := c.byID[id]; image != nil {
			c.images = append(c.images, *image)
			c.byID[id] = &c.images[len(c.images)-1]
		}
	}
}

func hasOutputs(f *frame) bool { return f.outputs > 0 }

func (c *catalog) openImage(id base.ImageID) (*Image, error) {
	if image := c.byID[id]; image != nil && !image.Closed {
		return image, nil
	}
	return nil, fmt.Errorf("image %d has not begun, or is over", id)
}

func (e *ImageInfo) load(c *catalog) error {
	switch {
	case len(c.byID) == maxImages:
		return fmt.Errorf("there are more than %d images", maxImages)
	case e.Parent >= e.ID || c.byID[e.ID] != nil:
		return fmt.Errorf("image %d is listed twice, or is older than its parent", e.ID)
	}
	c.byID[e.ID] = &Image{ImageInfo: *e}
	return nil
}

func (e *frameEntry) load(c *catalog) error {
	image, err := c.openImage(e.image)
	if err != nil {
		return err
	}
	prev := &image.before
	if n := len(image.frames); n > 0 {
		prev = &image.frames[n-1].summary
	}
	c.frames++
	if c.frames > maxFrames {
		return fmt.Errorf("there are more than %d frames", maxFrames)
	}
	if err := e.plausible(); err != nil {
		return err
	}
	if err := e.follows(prev); err != nil {
		return err
	}
	e.place = c.end
	c.end.offset += int64(e.packedSize)
	c.partSizes[c.end.part] = c.end.offset
	c.newest = max(c.newest, e.last)
	image.add(&e.frame)
	image.addThreads(e.threads)
	e.threads = nil
	return nil
}

func (f *frame) plausible() error {
	switch {
	case f.size > maxFrame || f.packedSize > maxPacked:
		return fmt.Errorf("a frame is over the limit of %d bytes", maxFrame)
	case f.records == 0 || f.records > f.size/HeadSize || max(f.progress, f.outputs) > f.records ||
		f.last < f.first || f.lastTick < f.firstTick:
		return errors.New("a frame's counts are impossible")
	}
	return nil
}

func (image *Image) add(f *frame) {
	switch {
	case image.Resumed:
	case image.Records == 0:
		image.Start = base.Position{Image: image.ID, Event: f.second, Tick: f.firstTick, PC: f.firstPC}
	case image.Records == 1:
		image.Start.Event = f.first
	}
	image.End = base.Position{Image: image.ID, Event: f.last, Tick: f.lastTick, PC: f.lastPC}
	image.Records += uint64(f.records)
	image.Events += uint64(f.records - f.progress)
	image.Outputs += uint64(f.outputs)
	image.frames = append(image.frames, f)
}

func (image *Image) addThreads(threads []thread) {
	for _, t := range threads {
		image.Threads = append(image.Threads, t.tid)
		if t.pid != 0 && t.pid != image.PID {
			if image.guests == nil {
				image.guests = map[base.TID]base.TID{}
			}
			image.guests[t.tid] = t.pid
		}
	}
}

func (e *endEntry) load(c *catalog) error {
	image, err := c.openImage(e.image)
	if err == nil {
		image.Closed, image.Ended, image.Status = true, e.ended, e.status
	}
	return err
}

func (e *blobEntry) load(c *catalog) error {
	c.blobs = append(c.blobs, e.id)
	c.blobBytes += e.stored
	return nil
}

func (e *File) load(c *catalog) error {
	c.files = append(c.files, *e)
	return nil
}

func (e *warningEntry) load(c *catalog) error {
	if c.warnings = append(c.warnings, e.text); len(c.warnings) > maxWarnings {
		return fmt.Errorf("there are more than %d warnings", maxWarnings)
	}
	return nil
}

func (e *markEntry) load(c *catalog) error {
	c.mark = *e
	c.addMark(e.elapsed)
	return nil
}
