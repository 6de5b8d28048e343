package record

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/shadow"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
)

// An image's own replay makes two kinds of write: those of its instructions, and those that its events log.
// Both reach the other users of the memory as pending words, which each logs when it next has the turn.

// followStores readies the image to run: its stores will be found in all that others map now.
func (img *image) followStores() {
	s, g := &img.stores, &img.rec.gathering
	g.views = g.views[:0]
	if len(img.group.images) > 1 {
		g.views = img.appendViews(g.views)
	}
	if !slices.Equal(g.views, s.views) || s.wantsListing() != s.listing {
		img.publish()
		s.follow(g.views)
	}
	s.unread = true
}

func (img *image) appendViews(views []view) []view {
	regions := img.Space.Regions()
	for i := range regions {
		r := &regions[i]
		if !r.Shared() || !r.Writable() {
			continue
		}
		if u := img.uses[r.Object]; u != nil && len(u.object.users) > 1 {
			views = append(views, view{r.Span, u.object, base.Addr(r.Offset)})
		}
	}
	return views
}

// publish tells the other users of this image's shared memory what its instructions have changed there.
func (img *image) publish() {
	if img.running == nil {
		img.stores.take(&img.rec.gathering, img.compare)
	}
}

// awaits reports whether another image may have made stores that this one has not been told of.
func (img *image) awaits(other *image) bool { return other != img && other.stores.unread }

// publishAll is for an image whose writes may not all have been listed or logged.
func (img *image) publishAll() {
	img.followStores()
	img.stores.distrust()
	img.publish()
}

// compare tells others which of some words differ from what was last published. One that never was does.
func (img *image) compare(v *view, page shadow.Page, data []byte) {
	o, offset := v.object, v.offset+page.Addr-v.Addr
	if len(o.users) < 2 {
		return
	}
	if img.rec.Compared != nil {
		*img.rec.Compared += uint64(len(data))
	}
	changed := o.shadow.Update(offset, page.Words, data)
	if changed == (shadow.Words{}) {
		return
	}
	for _, user := range o.users {
		if user.image != img {
			user.expected().AddWords(offset, &changed)
		}
	}
}

// changed notes a write to part of an object for all its users but the writer, which is nil for the kernel.
func (o *object) changed(part base.Span, writer *image) {
	o.written = o.written || writer == nil
	o.shadow.Forget(part)
	for _, user := range o.users {
		if user.image != writer {
			user.image.expect(o, part)
		}
	}
}

// wrote tells others of a write that one of the image's events logs.
func (img *image) wrote(span base.Span) {
	if len(img.group.images) == 1 {
		return
	}
	for region := range img.Space.Within(span) {
		if o := img.rec.objects.byID[region.Object]; o != nil && region.Shared() {
			o.changed(region.InObject(), img)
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

func (img *image) hasPending() bool { return len(img.behind)+len(img.pendingPrivate) > 0 }

// expect makes the image log a part of an object when it next runs.
func (img *image) expect(o *object, part base.Span) {
	if part.Len > 0 {
		img.uses[o.id].expected().AddSpan(part)
	}
}

// expected returns the pending set, for something to be added to it.
func (u *user) expected() *shadow.Set {
	if u.pending.Empty() {
		u.image.behind = append(u.image.behind, u)
	}
	return &u.pending
}

// addPending logs the changes that others have made to what the image maps.
func (e *event) addPending() {
	img := e.t.image
	if !img.hasPending() {
		return
	}
	for _, span := range base.Union(img.pendingPrivate) {
		e.addContent(span)
	}
	for _, u := range img.behind {
		for _, region := range img.Space.Showing(u.object.id) {
			e.addChanges(region, &u.pending)
		}
		u.pending.Clear()
	}
	img.behind, img.pendingPrivate, e.simple = img.behind[:0], nil, false
}

// addChanges logs what a region shows of some words of its object.
func (e *event) addChanges(region space.Region, changes *shadow.Set) {
	const gap = 4 * trace.ChunkHeadSize // a few bytes that are the same cost less than a chunk
	img, g := e.t.image, &e.t.rec.gathering
	pages, wide := changes.Content()
	for _, part := range wide {
		if region.InObject().Overlaps(part) {
			e.addContent(region.Showing(part))
		}
	}
	pages = slices.DeleteFunc(pages, func(page shadow.Page) bool { return !region.InObject().Contains(page.Addr) })
	g.spans = g.spans[:0]
	for _, page := range pages {
		extent := page.Extent()
		g.spans = append(g.spans, region.Showing(base.Span{Addr: page.Addr + extent.Addr, Len: extent.Len}))
	}
	g.Gather(img.Mem, g.spans, func(i int, data []byte) {
		extent := g.spans[i]
		if data == nil || !e.hasRoom(2*base.PageSize) {
			e.addContent(extent)
			return
		}
		for run := range pages[i].Runs(gap) {
			at := extent.Addr.PageDown() + run.Addr
			e.Record = e.Add(trace.Write, at, data[at-extent.Addr:][:run.Len])
		}
		img.Space.Wrote(extent)
	})
}

// addContent logs a span as it is now. What lies past the end of its file reads as zeros if the file grows again.
func (e *event) addContent(span base.Span) {
	logged := e.addBytes(trace.Write, span)
	e.t.image.Space.Wrote(span)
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
