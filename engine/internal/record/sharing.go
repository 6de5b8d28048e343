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

// followStores readies the image to run a thread: its stores will be found in all that others map now.
func (img *image) followStores(rsp base.Addr) {
	s, g := &img.stores, &img.rec.gathering
	g.views = g.views[:0]
	if len(img.group.images) > 1 {
		g.views = img.appendViews(g.views)
	}
	if listing := s.choose(g.views, rsp); listing != s.listing || !slices.Equal(g.views, s.views) {
		img.publish()
		s.follow(g.views, listing)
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
			views = append(views, view{r.Span, u.User, base.Addr(r.Offset)})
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
	img.followStores(base.Addr(img.current.regs.Rsp))
	img.stores.distrust()
	img.publish()
}

func (img *image) compare(v *view, page *shadow.Page, data []byte) {
	if img.rec.Compared != nil {
		*img.rec.Compared += uint64(len(data))
	}
	v.user.Update(v.offset+page.Addr-v.Addr, &page.Words, data)
}

// changed notes that the kernel has written to a part of an object.
func (o *object) changed(part base.Span) {
	o.written = true
	o.shadow.Overwritten(part, nil)
}

// wrote tells others of a write that one of the image's events logs.
func (img *image) wrote(span base.Span) {
	if len(img.group.images) == 1 {
		return
	}
	for region := range img.Space.Within(span) {
		if u := img.uses[region.Object]; u != nil && region.Shared() {
			u.object.shadow.Overwritten(region.InObject(), u.User)
		}
	}
}

// kernelWrote notes writes that belong to no event of a thread that lives on. Each image that sees them logs them before it next runs.
func (img *image) kernelWrote(spans ...base.Span) {
	for _, span := range spans {
		img.followGrowth(span.Addr)
		for region := range img.Space.Within(span) {
			if o := img.rec.objects.byID[region.Object]; o != nil && region.Shared() {
				o.changed(region.InObject())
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
			e.addChanges(region, u.User)
		}
		u.CatchUp()
	}
	img.behind, img.pendingPrivate, e.simple = img.behind[:0], nil, false
}

// addChanges logs what a region shows of the changes to its object.
func (e *event) addChanges(region space.Region, user *shadow.User) {
	var page base.Span // the last that was logged whole
	shown := region.InObject()
	user.Changes(func(offset base.Addr, data []byte) {
		span := base.Span{Addr: region.Addr + offset - shown.Addr, Len: uint64(len(data))}
		switch {
		case !shown.Contains(offset) || page.Contains(span.Addr):
		case region.Shared() && e.hasRoom(span.Len):
			e.Record = e.Add(trace.Write, span.Addr, data)
			if !region.Writable() {
				e.t.image.Space.Wrote(span)
			}
		default: // a private mapping may have a page of its own by now, and what overflows is read later
			page = wholePages(span)
			e.addContent(page)
		}
	})
	for _, part := range user.Stale() {
		if shown.Overlaps(part) {
			e.addContent(region.Showing(part))
		}
	}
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
