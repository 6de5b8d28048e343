package record

import (
	"bytes"
	"maps"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// publish tells the other users of this image's shared memory what it has changed there.
func (img *image) publish() {
	if !img.unpublished || len(img.group.images) == 1 {
		return
	}
	img.unpublished = false
	for _, region := range img.Space.Regions() {
		if !region.Shared() || !region.Writable() {
			continue
		}
		o := img.rec.objects.byID[region.Object]
		if o == nil || len(o.users) < 2 {
			continue
		}
		for _, part := range img.Mem.Touched(region.Span) {
			img.Pieces(part, func(at base.Addr, data []byte) {
				offset := base.Addr(region.Offset) + at - region.Addr
				for ; len(data) >= base.PageSize; data, offset = data[base.PageSize:], offset+base.PageSize {
					o.compare(offset, data[:base.PageSize], img)
				}
			})
		}
	}
}

// compare notes how a page differs from what was last published. A page seen for the first time differs throughout.
func (o *object) compare(offset base.Addr, page []byte, writer *image) {
	first, end := 0, base.PageSize
	known := o.shadow[offset]
	if known == nil {
		known = new([base.PageSize]byte)
		if o.shadow == nil {
			o.shadow = map[base.Addr]*[base.PageSize]byte{}
		}
		o.shadow[offset] = known
	} else if bytes.Equal(known[:], page) {
		return
	} else {
		for known[first] == page[first] {
			first++
		}
		for known[end-1] == page[end-1] {
			end--
		}
	}
	copy(known[:], page)
	o.changed(base.Between(offset+base.Addr(first), offset+base.Addr(end)), writer)
}

// changed notes a change to part of an object for all its users but the writer, which is nil for the kernel.
func (o *object) changed(part base.Span, writer *image) {
	if writer == nil {
		o.written = true
		maps.DeleteFunc(o.shadow, func(offset base.Addr, _ *[base.PageSize]byte) bool {
			return part.Overlaps(base.Span{Addr: offset, Len: base.PageSize})
		})
	}
	for user := range o.users {
		if user != writer {
			user.expect(o, part)
		}
	}
}

// kernelWrote notes writes that belong to no event of a thread that lives on. Each image that sees them logs them before it next runs.
func (img *image) kernelWrote(spans ...base.Span) {
	for _, span := range spans {
		for region := range img.Space.Within(span) {
			if o := img.rec.objects.byID[region.Object]; o != nil && region.Shared() {
				o.changed(region.InObject(), nil)
			} else if !img.ended {
				img.pendingPrivate = append(img.pendingPrivate, region.Span)
			}
		}
	}
}

// seenByOthers reports whether a thread that is still in the log could see a write to a span.
func (img *image) seenByOthers(span base.Span) bool {
	for region := range img.Space.Within(span) {
		if o := img.rec.objects.byID[region.Object]; !img.ended || o != nil && region.Shared() && len(o.users) > 1 {
			return true
		}
	}
	return false
}

func (img *image) hasPending() bool { return len(img.pending)+len(img.pendingPrivate) > 0 }

// expect makes the image log a part of an object when it next runs.
func (img *image) expect(o *object, part base.Span) {
	const tidyAt = 1024
	if img.pending == nil {
		img.pending = map[*object][]base.Span{}
	}
	parts := append(img.pending[o], part)
	if len(parts) == cap(parts) && len(parts) >= tidyAt {
		parts = base.Union(parts)
	}
	img.pending[o] = parts
}

// addPending logs the changes that others have made to what the image maps.
func (e *event) addPending() {
	img := e.t.image
	if !img.hasPending() {
		return
	}
	for o, parts := range img.pending {
		img.pending[o] = base.Union(parts)
	}
	spans := base.Union(img.pendingPrivate)
	for _, region := range img.Space.Regions() {
		for _, part := range img.pending[img.rec.objects.byID[region.Object]] {
			if region.InObject().Overlaps(part) {
				spans = append(spans, region.Showing(part))
			}
		}
	}
	for _, span := range spans {
		e.addContent(span)
		img.Space.Wrote(span)
	}
	img.pending, img.pendingPrivate, e.simple = nil, nil, false
}

// addContent logs a span as it is now. What lies past the end of its file reads as zeros if the file grows again.
func (e *event) addContent(span base.Span) {
	logged := e.addMemory(trace.Write, span)
	if logged == span.Len {
		return
	}
	rest := base.Between(span.Addr+base.Addr(logged), span.End())
	region, _ := e.t.image.Space.Find(rest.Addr)
	zeros := change(trace.Map, base.Between(rest.Addr.PageDown(), rest.End().PageUp()))
	zeros.Prot, zeros.Attrs, zeros.Name = region.Prot, region.Attrs&^trace.WholeFile, region.Name
	zeros.Object, zeros.Offset = region.Object, region.Slice(zeros.Span).Offset
	e.addMapping(zeros)
}
