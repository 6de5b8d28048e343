package translate

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

const (
	// window is how much code around its first instruction a unit may take in. The rest is linked when reached.
	window   = 1 << 17
	maxSteps = 3000
	readSize = base.PageSize / 2
)

// step is one instruction of a unit.
type step struct {
	x86.Inst
	pc   base.Addr
	stop ExitKind // if not zero it cannot be translated, and this exit takes its place
}

func (s *step) end() base.Addr { return s.pc + base.Addr(s.Len) }

// goesOn reports whether the next instruction can follow.
func (s *step) goesOn() bool {
	return s.stop == 0 && s.Flow != x86.Jump && s.Flow != x86.IndirectJump && s.Flow != x86.Return
}

// stretch is a run of consecutive steps.
type stretch struct{ first, end int }

// What a unit knows of an address in its window.
const (
	isStart  = 1 << iota // one of its instructions starts here
	isLeader             // and is entered other than from the one before
)

// translator makes units: the code that direct jumps reach from one address, as a rule a function.
// It is large, and so is reused.
type translator struct {
	cache  *Cache
	module *module
	source base.Memory // of the code
	renew  bool        // translate the first instruction even though the index has it

	origin  base.Addr // of the window
	code    [window + readSize]byte
	read    [window/readSize + 1]int // how many bytes of each piece of code are there, or -1 if not yet known
	known   [window]uint8
	placed  [window]offset // where each leader's translation is
	steps   []step
	runs    []stretch
	pending []base.Addr
	ways    map[base.Addr]int // how many jumps lead to an address, in guarded code

	emitter
}

var translators = sync.Pool{New: func() any { return &translator{ways: map[base.Addr]int{}} }}

func newTranslator(m *module, source base.Memory) *translator {
	t := translators.Get().(*translator)
	t.cache, t.module, t.source, t.renew, t.calls = m.cache, m, source, false, t.calls[:0]
	t.early = 0
	if m.content != nil {
		t.source = m
	}
	t.origin = 1 // no window is loaded
	return t
}

func (t *translator) recycle() {
	t.cache, t.module, t.source = nil, nil, nil
	translators.Put(t)
}

// translate adds the unit at pc to the module, and returns its entry.
func (t *translator) translate(pc base.Addr, kind entryKind) (offset, error) {
	m := t.module
	emit := t.plan(pc, kind)
	defer t.forget()
	t.begin(0, 0)
	for {
		calls := len(t.calls)
		if m.hot != nil && m.cold != nil {
			t.begin(m.hot.next, m.cold.next)
			entry := emit()
			if len(t.hot.Buf) <= m.hot.room() && len(t.cold.Buf) <= m.cold.room() {
				if err := m.reserveIndex(len(t.leaders) + len(t.entries) + 1); err != nil {
					return 0, err
				}
				t.commit()
				m.insert(pc, kind, entry)
				return entry, nil
			}
		}
		t.calls = t.calls[:calls]
		// Chunks grow with the module, so that a small library stays small and a compiler stays contiguous.
		size := min(max(m.size/4, 2*granule), 1<<20)
		if err := cmp.Or(m.renewChunk(&m.hot, len(t.hot.Buf), size), m.renewChunk(&m.cold, len(t.cold.Buf), size)); err != nil {
			return 0, err
		}
	}
}

// plan discovers the unit for a way in, and returns the function that emits it and gives its entry.
func (t *translator) plan(pc base.Addr, kind entryKind) (emit func() offset) {
	t.steps, t.runs = t.steps[:0], t.runs[:0]
	if kind != jumpedTo {
		if th, ok := t.thunkAt(pc); ok {
			if to, fixed := t.module.pointers.target(&th.jump); fixed {
				t.discover(to)
			}
			return func() offset { return t.emitThunk(&th, kind) }
		}
	}
	t.discover(pc)
	return func() offset {
		entry := t.emitEntry(pc, kind)
		t.emitSteps(pc)
		return entry
	}
}

// commit copies the unit into the cache and makes its leaders known.
func (t *translator) commit() {
	m := t.module
	m.hot.next += offset(copy(t.cache.bytes[m.hot.next:], t.hot.Buf))
	m.cold.next += offset(copy(t.cache.bytes[m.cold.next:], t.cold.Buf))
	m.steps, m.fresh = m.steps+len(t.steps), m.fresh+len(t.steps)
	m.hot.marks = append(m.hot.marks, t.marks...)
	for _, site := range t.unlinked {
		key := m.key(site.pc, site.kind)
		m.waiting[key] = append(m.waiting[key], site.at)
	}
	for _, pc := range t.leaders {
		m.insert(pc, jumpedTo, t.placed[pc-t.origin])
	}
	for _, entry := range t.entries {
		m.insert(entry.pc, entry.kind, entry.at)
	}
}

func (t *translator) forget() {
	for i := range t.steps {
		t.known[t.steps[i].pc-t.origin] = 0
	}
}

func (t *translator) inWindow(pc base.Addr) bool { return pc-t.origin < window }

func (t *translator) has(pc base.Addr, what uint8) bool {
	return t.inWindow(pc) && t.known[pc-t.origin]&what != 0
}

// moveWindow puts the window around an address.
func (t *translator) moveWindow(pc base.Addr) {
	if origin := (pc - min(pc, window/4)) &^ (window/4 - 1); origin != t.origin {
		t.origin = origin
		for i := range t.read {
			t.read[i] = -1
		}
	}
}

// discover decodes the unit, and orders its runs as the program has them, starting from root.
// It finds no steps if root is translated already.
func (t *translator) discover(root base.Addr) {
	if !t.renew && t.module.find(root, jumpedTo) != 0 {
		return
	}
	t.moveWindow(root)
	t.pending = t.pending[:0]
	t.decodeRun(root)
	for len(t.pending) > 0 {
		pc := t.pending[len(t.pending)-1]
		t.pending = t.pending[:len(t.pending)-1]
		if t.has(pc, isStart) {
			t.known[pc-t.origin] |= isLeader
		} else if t.wanted(pc) && t.module.find(pc, jumpedTo) == 0 {
			t.decodeRun(pc)
		}
	}
	slices.SortFunc(t.runs, func(a, b stretch) int { return cmp.Compare(t.steps[a.first].pc-root, t.steps[b.first].pc-root) })
	if t.module.guarded {
		t.joinRuns()
		t.countWays()
	}
}

// joinRuns makes one run of those that follow on from each other, so that a loop entered in its middle is seen whole.
func (t *translator) joinRuns() {
	steps, runs := slices.Clone(t.steps), slices.Clone(t.runs)
	t.steps, t.runs = t.steps[:0], t.runs[:0]
	for _, run := range runs {
		if n := len(t.steps); n == 0 || !t.steps[n-1].goesOn() || t.steps[n-1].end() != steps[run.first].pc {
			t.runs = append(t.runs, stretch{first: n})
		}
		t.steps = append(t.steps, steps[run.first:run.end]...)
		t.runs[len(t.runs)-1].end = len(t.steps)
	}
}

func (t *translator) wanted(pc base.Addr) bool {
	return t.inWindow(pc) && t.module.span.Contains(pc) && len(t.steps) < maxSteps
}

func (t *translator) decodeRun(pc base.Addr) {
	first := len(t.steps)
	for leader := uint8(isLeader); ; {
		t.known[pc-t.origin] = isStart | leader
		t.steps = append(t.steps, step{})
		s := &t.steps[len(t.steps)-1]
		s.decode(pc, t.bytesAt(pc))
		leader = 0
		switch s.Flow {
		case x86.Jump, x86.Branch, x86.CountBranch:
			t.pending = append(t.pending, s.Target(pc))
		case x86.Syscall, x86.Query, x86.Call, x86.IndirectCall: // a return may come by the jump table
			leader = isLeader
		}
		pc = s.end()
		if !s.goesOn() || !t.wanted(pc) {
			break
		}
		if t.has(pc, isStart) {
			t.known[pc-t.origin] |= isLeader
			break
		}
		if s.Flow != x86.Plain && t.module.find(pc, jumpedTo) != 0 {
			break
		}
	}
	t.runs = append(t.runs, stretch{first, len(t.steps)})
}

func (s *step) decode(pc base.Addr, code []byte) {
	s.pc = pc
	switch err := x86.Decode(code, &s.Inst); {
	case err == nil && s.Flow == x86.Trap:
		s.stop = AtFault
	case err == nil && s.Flow == x86.Unsupported:
		s.stop = AtForeign
	case errors.Is(err, x86.ErrTruncated):
		s.Inst, s.stop = x86.Inst{}, AtEdge
	case err != nil:
		s.Inst, s.stop = x86.Inst{}, AtFault
	}
}

// bytesAt returns the module's bytes from pc on, as many as one instruction can have.
func (t *translator) bytesAt(pc base.Addr) []byte {
	at := int(pc - t.origin)
	end := at + int(min(15, t.module.span.End()-pc))
	for piece := at / readSize; piece <= (end-1)/readSize; piece++ {
		if t.read[piece] < 0 {
			t.load(piece)
		}
		if t.read[piece] < readSize {
			return t.code[at:max(at, min(end, piece*readSize+t.read[piece]))]
		}
	}
	return t.code[at:end]
}

func (t *translator) load(piece int) {
	start := t.origin + base.Addr(piece*readSize)
	span := t.module.span.Intersect(base.Span{Addr: start, Len: readSize})
	n, _ := t.source.ReadMemory(span.Addr, t.code[span.Addr-t.origin:][:span.Len]) // what is missing faults when it runs
	t.read[piece] = int(span.Addr-start) + n
}
