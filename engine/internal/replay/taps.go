package replay

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// An entry is a header and then its words. It has the same layout in the program's buffer and in a Batch.
const (
	tickAt    = 0
	eventAt   = 8 // the program writes its place in the fast path's records, which drain turns into the event
	tapAt     = 16
	missingAt = 20
	tidAt     = 24 // written by drain
	wordsAt   = 32
)

var le = binary.LittleEndian

// Batch is some consecutive entries of a log.
type Batch struct {
	image base.ImageID
	taps  []probe.Tap
	data  []byte
}

// Entries yields one Entry over and over, with new content.
func (b Batch) Entries() iter.Seq[*probe.Entry] {
	return func(yield func(*probe.Entry) bool) {
		e := &probe.Entry{Words: make([]uint64, probe.MaxWords)}
		for data := b.data; len(data) > 0; data = data[wordsAt+8*len(e.Words):] {
			tap := &b.taps[le.Uint32(data[tapAt:])]
			e.ID, e.TID, e.Missing = tap.ID, base.TID(le.Uint32(data[tidAt:])), le.Uint32(data[missingAt:])
			e.At = base.Position{Image: b.image, Event: base.EventNumber(le.Uint64(data[eventAt:])), Tick: base.Tick(le.Uint64(data[tickAt:])), PC: tap.Addr}
			e.Words = e.Words[:len(tap.Words)]
			for i := range e.Words {
				e.Words[i] = le.Uint64(data[wordsAt+8*i:])
			}
			if !yield(e) {
				return
			}
		}
	}
}

// Tapper gathers one machine's part of a log.
//
// The program appends entries to a buffer by itself. Where it cannot (the buffer is full, a word has no value, or
// someone wants to look) it commits none of that address's entries and stops, and they are made here.
type Tapper struct {
	log     *probe.Log
	m       *Machine
	at      map[base.Addr][]int // indexes in open.taps
	open    Batch
	batches []Batch
}

// Tap arms the machine with the taps of a log, and nothing else.
func (m *Machine) Tap(log *probe.Log) (*Tapper, error) {
	t := &Tapper{log: log, m: m}
	m.probes, m.examined = &probes{Set: &probe.Set{Accept: log.Accept}, m: m, tapper: t}, false
	return t, tracee.Catch(m.probes.resolve)
}

// Size returns about how many bytes Take would.
func (t *Tapper) Size() int { return len(t.open.data) + len(t.batches) }

// Take returns what has been logged since it was last called.
func (t *Tapper) Take() (batches []Batch) {
	t.closeBatch()
	batches, t.batches = t.batches, nil
	return batches
}

func (t *Tapper) closeBatch() {
	if len(t.open.data) > 0 {
		t.batches = append(t.batches, t.open)
		t.open.data = nil
	}
}

// resolve finds the taps in the present mappings, and enters them among the breakpoints.
func (t *Tapper) resolve(breakpoints map[base.Addr][]probe.Breakpoint) {
	t.closeBatch()
	t.open, t.at = Batch{image: t.m.image.ID, taps: slices.Clone(t.log.Taps(t.m.Mappings()))}, map[base.Addr][]int{}
	for i := range t.open.taps {
		tap := &t.open.taps[i]
		tap.Condition = simplify(tap.Condition)
		for _, word := range tap.Words {
			tracee.Check(word.Check())
		}
		if len(tap.Words) > probe.MaxWords {
			tracee.Fail("a tap has %d words, and the most is %d", len(tap.Words), probe.MaxWords)
		}
		t.at[tap.Addr] = append(t.at[tap.Addr], i)
		breakpoints[tap.Addr] = []probe.Breakpoint{}
	}
}

func (t *Tapper) looks() bool { return t.log.Look != nil && t.log.Looks.Load() > 0 }

func (t *Tapper) beforeRun() {
	limit := uint64(layout.Log + layout.LogSize)
	if t.looks() {
		limit = layout.Log
	}
	t.m.run.Context.Set(layout.LogCursor, layout.Log)
	t.m.run.Context.Set(layout.LogLimit, limit)
}

// drain takes over what the program logged in a run that replayed some records, and ended before the event next.
func (t *Tapper) drain(replayed []byte, next base.EventNumber) {
	size := t.m.run.Context.Get(layout.LogCursor) - layout.Log
	if size > layout.LogSize {
		t.m.diverge("the program has written over ttd's memory")
	}
	old := len(t.open.data)
	t.open.data = slices.Grow(t.open.data, int(size))[:old+int(size)]
	data := t.open.data[old:]
	if size > 0 {
		_, err := t.m.run.Mem.ReadMemory(layout.Log, data)
		tracee.Check(err)
	}
	for tid := uint32(t.m.current.TID); len(data) > 0; {
		event := next
		if offset := le.Uint64(data[eventAt:]) - layout.Buffer; offset < uint64(len(replayed)) {
			event = trace.First(replayed[offset:]).Event()
		}
		le.PutUint64(data[eventAt:], uint64(event))
		le.PutUint32(data[tidAt:], tid)
		data = data[wordsAt+8*len(t.open.taps[le.Uint32(data[tapAt:])].Words):]
	}
}

// examine logs the taps at the machine's position.
func (t *Tapper) examine(hit probe.Hit) {
	for _, i := range t.at[hit.At.PC] {
		tap := &t.open.taps[i]
		hit.Cause, hit.ID = probe.AtBreakpoint, tap.ID
		if !t.m.probes.holds(&tap.Condition, &hit) {
			continue
		}
		e := probe.Entry{ID: tap.ID, At: hit.At, TID: hit.TID}
		for n, word := range tap.Words {
			value, ok := word.Value(termState{t.m})
			if !ok {
				value, e.Missing = 0, e.Missing|1<<n
			}
			e.Words = append(e.Words, value)
		}
		header := []uint64{uint64(e.At.Tick), uint64(e.At.Event), uint64(e.Missing)<<32 | uint64(i), uint64(e.TID)}
		for _, word := range append(header, e.Words...) {
			t.open.data = le.AppendUint64(t.open.data, word)
		}
		if t.log.Look != nil && t.log.Looks.Add(-1) >= 0 {
			t.log.Look(t.m, &e)
		}
	}
}

// emit emits the routine for the taps at one address. rcx is the end of the entries that it has yet to commit.
func (t *Tapper) emit(c *compiler, addr base.Addr) {
	c.Load(rcx, asm.Abs(layout.LogCursor))
	for _, i := range t.at[addr] {
		tap, next := &t.open.taps[i], new(asm.Label)
		size := int32(wordsAt + 8*len(tap.Words))
		c.emitCondition(&tap.Condition, next)
		if tap.Ask {
			c.Goto(&c.leave)
		}
		c.Lea(rax, asm.At(rcx, size))
		c.DoMem(asm.Cmp, rax, asm.Abs(layout.LogLimit))
		c.GotoIf(x86.Above, &c.leave)
		translate.EmitTick(c.Asm, rax)
		c.Store(asm.At(rcx, tickAt), rax)
		c.Load(rax, asm.Abs(layout.Cursor))
		c.Store(asm.At(rcx, eventAt), rax)
		c.StoreImm(asm.At(rcx, tapAt), int32(i))
		for n, word := range tap.Words {
			c.terms.Value(word, &c.leave)
			c.Store(asm.At(rcx, wordsAt+8*int32(n)), rax)
		}
		c.Lea(rcx, asm.At(rcx, size))
		c.Bind(next)
	}
	c.Store(asm.Abs(layout.LogCursor), rcx)
}
