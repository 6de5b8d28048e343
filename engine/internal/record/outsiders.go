package record

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/outside"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
)

// exposure says whether a process outside the recording can write to an object. It never falls.
type exposure uint8

const (
	sheltered exposure = iota
	reachable          // one could open it
	foreign            // one has, so all that the program reads there is logged
)

// lookout watches the reachable objects of a group of images. One thread of a group runs at a time, and it is the one to stop.
type lookout struct {
	*outside.Alarm
	watches map[*object]outside.Watch
}

// outsiders follows who else has the files that the program maps shared.
type outsiders struct {
	rec        *recorder
	generation uint64 // rises when every image needs a new survey
	exposed    int    // how many objects are not sheltered
	lookouts   map[*group]*lookout
	lent       map[fileID]bool    // files that have been passed to one
	segments   map[*object]uint64 // of System V, with how often each was attached at the last look
}

func newOutsiders(r *recorder) outsiders {
	return outsiders{rec: r, generation: 1, lookouts: map[*group]*lookout{}, lent: map[fileID]bool{}, segments: map[*object]uint64{}}
}

func (all *outsiders) expose(o *object, to exposure) {
	if o.exposure == sheltered {
		all.exposed++
	}
	o.exposure = max(o.exposure, to)
	all.generation++
	if to == foreign {
		all.unwatch(o)
	}
}

func (all *outsiders) unwatch(o *object) {
	for _, l := range all.lookouts {
		if watch, ok := l.watches[o]; ok {
			l.Remove(watch)
			delete(l.watches, o)
		}
	}
}

// forget drops an object that nothing maps any more.
func (all *outsiders) forget(o *object) {
	delete(all.segments, o)
	if o.exposure != sheltered {
		all.exposed--
		all.unwatch(o)
	}
}

// disband closes the lookout of a group that has ended, or is to join another.
func (all *outsiders) disband(g *group) {
	if l := all.lookouts[g]; l != nil {
		all.hear(l)
		l.Close()
		delete(all.lookouts, g)
		all.generation++
	}
}

func (all *outsiders) holder(id fileID) int {
	return outside.Holder(id.dev, id.ino, func(pid int) bool { return all.rec.threads[pid] != nil || pid == os.Getpid() || pid == all.rec.PID })
}

// cover makes a group's lookout watch an object, and looks for holders if no other was watching.
func (all *outsiders) cover(g *group, o *object) {
	l := all.lookouts[g]
	if l != nil && l.watches[o] != 0 {
		return
	}
	var err error
	if l == nil {
		l = &lookout{watches: map[*object]outside.Watch{}}
		l.Alarm, err = outside.NewAlarm()
	}
	if err == nil {
		all.lookouts[g] = l
		l.watches[o], err = l.Add(o.file)
	}
	if err != nil { // with no warning of a writer, every read must be logged
		all.expose(o, foreign)
		return
	}
	for _, other := range all.lookouts {
		if other != l && other.watches[o] != 0 {
			all.hear(other)
			return
		}
	}
	all.examine(o)
}

// examine looks for holders of a watched object.
func (all *outsiders) examine(o *object) {
	if o.exposure == reachable && all.holder(o.fileID) != 0 {
		all.expose(o, foreign)
	}
}

// hear acts on a lookout's news. None of its images may have run since that came.
func (all *outsiders) hear(l *lookout) {
	if !l.Rang() {
		return
	}
	news, opened := map[outside.Watch]outside.News{}, map[*object]bool{}
	for l.Rang() { // a writer may come and go while ttd looks
		l.Take(news)
		_, lost := news[outside.Overflow]
		for o, watch := range l.watches {
			if lost || news[watch].Opened {
				opened[o] = true
				all.examine(o)
			}
			if opened[o] && o.exposure == reachable && (lost || news[watch].Left) {
				o.reread()
			}
		}
		clear(news)
	}
}

// reread makes each user log all that it maps of the object.
func (o *object) reread() {
	var st unix.Stat_t
	if unix.Fstat(int(o.file.Fd()), &st) == nil {
		o.changed(base.Span{Len: max(o.size, uint64(st.Size))})
		o.size = uint64(st.Size)
	}
}

// exposedRegions returns the image's shared mappings that have an exposure.
func (img *image) exposedRegions(wanted exposure) (regions []space.Region) {
	if img.rec.outsiders.exposed == 0 {
		return nil
	}
	for _, region := range img.Space.Regions() {
		if region.Shared() && img.rec.objects.byID[region.Object].has(wanted) {
			regions = append(regions, region)
		}
	}
	return regions
}

func (o *object) has(wanted exposure) bool { return o != nil && o.exposure == wanted }

// survey brings what is known of the image's outsiders up to date. From now on a newcomer stops the thread.
func (all *outsiders) survey(t *thread) {
	img := t.image
	all.countAttachments(img)
	if img.surveyed != all.generation {
		for _, region := range img.exposedRegions(reachable) {
			if o := all.rec.objects.byID[region.Object]; o.has(reachable) {
				all.cover(img.group, o)
			}
		}
	}
	if l := all.lookouts[img.group]; l != nil {
		l.Aim(t.ID)
		all.hear(l)
	}
	if img.surveyed == all.generation {
		return
	}
	img.surveyed = all.generation
	var ranges []base.Span
	for _, region := range img.exposedRegions(foreign) {
		ranges = append(ranges, region.Span)
		if region.Executable() {
			all.rec.warn("a process outside the recording can write to %s, which is mapped as code; if it changes code that runs, the replay will diverge", region.Name)
		}
	}
	if !slices.Equal(ranges, img.foreign) {
		img.foreign = ranges
		img.Mem.Store(layout.OutsideFilter, translate.OutsideTable(ranges))
		img.Code.SetOutside(len(ranges) > 0)
	}
}

// undisturbed reports whether no outsider can have written to an object, up to now.
func (all *outsiders) undisturbed(g *group, o *object) bool {
	if o == nil || o.exposure == sheltered {
		return true
	}
	l := all.lookouts[g]
	return l != nil && l.watches[o] != 0 && !l.Rang()
}

// fence keeps a thread that an alarm has stopped in ttd's own code from reading what the newcomer may have written,
// on its way to a point where its state is known. It returns what takes the fence down there, and corrects the stop.
func fence(t *thread, stop runner.Stop) (lift func(runner.Stop) runner.Stop) {
	if stop.Trap.Kind != tracee.Interrupted || t.rec.outsiders.lookouts[t.image.group] == nil {
		return nil
	}
	regions := slices.Concat(t.image.exposedRegions(reachable), t.image.exposedRegions(foreign))
	regions = slices.DeleteFunc(regions, func(r space.Region) bool { return slices.Contains(t.image.foreign, r.Span) })
	if !t.masked {
		t.masked, t.mask = true, t.Mask()
	}
	t.SetMask(^tracee.Faults)
	for _, region := range regions {
		t.protect(region.Span, unix.PROT_NONE)
	}
	return func(stop runner.Stop) runner.Stop {
		for _, region := range regions {
			t.protect(region.Span, uint64(region.Prot))
		}
		if stop.Trap.Kind == 0 || stop.InOwnCode {
			return stop
		}
		t.suspended = t.suspended || stop.Trap.Kind == tracee.Suspended
		return runner.Stop{Exit: translate.Exit{Kind: translate.Reached}} // a fault of the program's own comes again
	}
}
