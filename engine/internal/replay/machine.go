package replay

import (
	"fmt"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// thread is one of the program's threads.
type thread struct {
	probe.Thread
	regs    x86.Regs
	vectors x86.XState // never changed in place; nil while only the processor has the current thread's
}

// Machine is an image at some position.
type Machine struct {
	run   *runner.Runner
	env   *Env
	host  *tracee.Thread
	image *trace.Image

	cursor *trace.Cursor
	next   trace.Record // the first event that has not completed

	threads []*thread
	current *thread

	aliased  aliases
	restored *space.Space    // what is mapped from the files of a snapshot
	mappings []probe.Mapping // nil when out of date
	batch    int             // how many bytes of records to give the fast path at once
	slice    base.Tick
	probes   *probes
	undos    []undo // of consecutive steps
	examined bool   // breakpoints and signals at this position have been considered
}

func (e *Env) newMachine(host *tracee.Thread, s *space.Space, tick base.Tick, build func(*Machine)) *Machine {
	m := &Machine{env: e, host: host, restored: &space.Space{}, slice: ShortSlice}
	if err := tracee.Catch(func() {
		m.run = runner.New(e.cache, s, tracee.OpenMemory(host.ID), tick)
		build(m)
	}); err != nil {
		m.Close()
		tracee.Check(err)
	}
	return m
}

func (e *Env) start(id base.ImageID) *Machine {
	if image, _ := e.Trace.Image(id); image.Resumed {
		return e.resume(e.Trace.Snapshots(), image.Start)
	}
	return e.newMachine(e.blankProcess(), &space.Space{}, 0, func(m *Machine) { m.begin(id) })
}

func (m *Machine) becomeChild(id base.ImageID) {
	if spawn, ok := m.next.Find(trace.Spawn); !ok || spawn.Child().Image != id || !m.due() {
		m.damaged("image %d is not forked here", id)
	}
	m.verify()
	m.Disarm()
	for _, op := range m.run.Space.ForkOps() {
		m.applyMapping(op)
	}
	m.begin(id)
}

func (m *Machine) begin(id base.ImageID) {
	image, ok := m.env.Trace.Image(id)
	if !ok {
		tracee.Fail("the recording has no image %d", id)
	}
	m.image, m.cursor = &image, m.env.Trace.Cursor(id, 0)
	m.peek()
	m.current = &thread{Thread: probe.Thread{TID: m.next.TID(), PID: image.PID}}
	m.threads, m.run.Tick = []*thread{m.current}, m.next.Tick()
	m.applyChunks()
	m.complete()
}

// Close ends the machine's process.
func (m *Machine) Close() {
	if m == nil || m.host == nil {
		return
	}
	m.env.kill(m.host.ID)
	m.host = nil
	if m.run != nil {
		m.run.Close()
	}
	m.aliased.close()
}

func (m *Machine) peek() {
	var err error
	if m.next, err = m.cursor.Peek(); err == io.EOF {
		tracee.Check(trace.Errorf(trace.ErrDamaged, "the recording is damaged: image %d ends too soon", m.image.ID))
	}
	tracee.Check(err)
}

func (m *Machine) skip(bytes int) {
	m.cursor.Skip(bytes)
	m.peek()
}

func (m *Machine) damaged(format string, args ...any) {
	tracee.Check(trace.Errorf(trace.ErrDamaged, "the recording is damaged at event %d: %s", m.next.Event(), fmt.Sprintf(format, args...)))
}

// Image returns the image that the machine is in.
func (m *Machine) Image() *trace.Image { return m.image }

// Next returns the first event that has not completed.
func (m *Machine) Next() trace.Record { return m.next }

// Position returns where the machine is.
func (m *Machine) Position() base.Position {
	return base.Position{Image: m.image.ID, Event: m.next.Event(), Tick: m.run.Tick, PC: m.pc()}
}

func (m *Machine) pc() base.Addr { return base.Addr(m.current.regs.Rip) }

// due reports whether the next event happens here.
func (m *Machine) due() bool { return m.next.Tick() == m.run.Tick && m.next.PC() == m.pc() }

// AtEnd reports whether the machine is at its image's last moment.
func (m *Machine) AtEnd() bool { return m.next.Event() == m.image.End.Event && m.due() }

// Current returns the thread that is running.
func (m *Machine) Current() probe.Thread { return m.current.Thread }

// Threads returns the live threads, oldest first.
func (m *Machine) Threads() []probe.Thread {
	all := make([]probe.Thread, len(m.threads))
	for i, t := range m.threads {
		all[i] = t.Thread
	}
	return all
}

func (m *Machine) thread(tid base.TID) (*thread, error) {
	if i := slices.IndexFunc(m.threads, func(t *thread) bool { return t.TID == tid }); i >= 0 {
		return m.threads[i], nil
	}
	return nil, fmt.Errorf("there is no thread %d at this moment", tid)
}

// Registers returns a thread's general registers.
func (m *Machine) Registers(tid base.TID) (x86.Regs, error) {
	t, err := m.thread(tid)
	if err != nil {
		return x86.Regs{}, err
	}
	return t.regs, nil
}

func (m *Machine) xstate() x86.XState {
	if m.current.vectors == nil {
		m.current.vectors = m.host.XState()
		clear(m.current.vectors[x86.X87PointersAt:x86.X87PointersEnd]) // they would show a cache address
	}
	return m.current.vectors
}

// Vectors returns a thread's floating-point and vector registers.
func (m *Machine) Vectors(tid base.TID) ([]x86.Vector, error) {
	t, err := m.thread(tid)
	if t == m.current {
		_, err = m.XState()
	}
	if err != nil {
		return nil, err
	}
	return t.vectors.Registers(), nil
}

// ReadMemory reads what the program has mapped.
func (m *Machine) ReadMemory(addr base.Addr, p []byte) (int, error) {
	mapped := m.run.Space.Mapped(base.Span{Addr: addr, Len: min(uint64(len(p)), ^uint64(addr))})
	n, err := m.run.Mem.ReadMemory(addr, p[:mapped])
	if err == nil && n < len(p) {
		err = tracee.Unmapped(addr + base.Addr(n))
	}
	return n, err
}

// Decode decodes the instruction at the position.
func (m *Machine) Decode() (x86.Inst, bool) { return m.run.Decode(m.pc()) }

// Mappings returns the address space.
func (m *Machine) Mappings() []probe.Mapping {
	if m.mappings != nil {
		return m.mappings
	}
	for _, r := range m.run.Space.Regions() {
		mapping := probe.Mapping{
			Start: r.Addr, End: r.End(), Offset: r.Offset, Name: r.Name,
			Read: r.Prot&unix.PROT_READ != 0, Write: r.Writable(), Execute: r.Executable(), Shared: r.Shared(),
		}
		if r.Attrs&trace.WholeFile != 0 {
			mapping.Copy, _ = m.env.Trace.BlobPath(r.Blob) // it was checked when it was mapped
		}
		m.mappings = append(m.mappings, mapping)
	}
	return m.mappings
}
