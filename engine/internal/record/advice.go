package record

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// inheritance gives the attribute that each piece of advice sets or clears.
var inheritance = map[uint32]struct{ mask, value trace.MapAttrs }{
	unix.MADV_DONTFORK: {trace.DontFork, trace.DontFork}, unix.MADV_DOFORK: {trace.DontFork, 0},
	unix.MADV_WIPEONFORK: {trace.WipeOnFork, trace.WipeOnFork}, unix.MADV_KEEPONFORK: {trace.WipeOnFork, 0},
}

func (t *thread) madvise(c *call) {
	span, advice := pages(c.Args[0], c.Args[1]), uint32(c.Args[2])
	if !t.admits(c, span) {
		return
	}
	t.image.followGrowth(span.Addr)
	attrs, inherits := inheritance[advice]
	if advice == unix.MADV_KEEPONFORK {
		t.performUpToDroppable(c, span)
	} else {
		t.perform(c)
	}
	switch {
	case inherits && c.failed():
		t.logChanges(c, t.reconcile(span, detailed)...)
	case inherits:
		t.logChanges(c, inherit(span, attrs.mask, attrs.value))
	case span.Addr != span.Addr.PageDown() || span.End() < span.Addr:
		t.logChanges(c)
	default:
		t.logChanges(c, t.discarded(c, span)...)
	}
}

// performUpToDroppable makes a call that the kernel would end with EINVAL at the first droppable mapping.
func (t *thread) performUpToDroppable(c *call, span base.Span) {
	regions := slices.Collect(t.image.Space.Within(span))
	i := slices.IndexFunc(regions, isDroppable)
	if i >= 0 {
		c.actual[1] = uint64(regions[i].Addr - span.Addr)
	}
	t.perform(c)
	if i >= 0 {
		c.result = -int64(unix.EINVAL)
	}
}

// discarded returns the changes made by advice that drops pages.
func (t *thread) discarded(c *call, span base.Span) (ops []trace.MapOp) {
	img := t.image
	for region := range img.Space.Within(span) {
		o := t.rec.objects.byID[region.Object]
		if region.Shared() {
			if o != nil && uint32(c.Args[2]) == unix.MADV_REMOVE {
				o.changed(region.InObject())
			}
			continue
		}
		dropped := []base.Span{region.Span}
		if c.failed() { // part way, perhaps: a page that is not there has its first content
			dropped = base.Subtract(dropped, img.Mem.Touched(region.Span)...)
		}
		for _, part := range dropped {
			ops = append(ops, change(trace.Discard, part))
			if o != nil && (o.written || o.writable) { // the stored copy is out of date
				img.uses[o.id].Expect(region.Slice(part).InObject())
			}
		}
	}
	return ops
}

// lockAll is mlockall for the program's own mappings. The kernel would count ttd's against the limit, and fill them.
func (t *thread) lockAll(c *call) {
	flags := uint64(uint32(c.Args[0]))
	if flags&unix.MCL_CURRENT == 0 {
		t.emulate(c)
		return
	}
	var own []base.Span
	var total uint64
	for _, a := range t.readAreas(brief) {
		if !a.kernels() {
			own = append(own, base.Subtract([]base.Span{a.Span}, t.image.reserved()...)...)
		}
	}
	for _, span := range own {
		total += span.Len
	}

	defer t.BlockSignals()()
	t.Inject(unix.SYS_GETRLIMIT, unix.RLIMIT_MEMLOCK, layout.Arguments)
	limit, _ := t.image.Mem.Word(layout.Arguments)
	// This fills nothing, and has the kernel judge the flags and the privilege.
	result := t.Inject(unix.SYS_MLOCKALL, flags|unix.MCL_ONFAULT)
	if tracee.Errno(result) != nil && (result != -int64(unix.ENOMEM) || total > limit) {
		t.answer(c, result)
		return
	}
	t.Inject(unix.SYS_MUNLOCKALL)
	if flags&unix.MCL_FUTURE != 0 {
		t.Inject(unix.SYS_MLOCKALL, flags&^unix.MCL_CURRENT)
	}
	const lockOnFault = 1
	for _, span := range own { // like mlockall, pass over what cannot be filled
		t.Inject(unix.SYS_MLOCK2, uint64(span.Addr), span.Len, min(flags&unix.MCL_ONFAULT, lockOnFault))
	}
	t.answer(c, 0)
}
