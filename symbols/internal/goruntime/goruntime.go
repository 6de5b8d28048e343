// Package goruntime reads the Go scheduler's own records: which goroutine a thread runs, where its stack is,
// and where the others are parked. It takes the layouts from the program's DWARF, else from its descriptors of
// types, and is cheap enough for every stop of a step, with no need to wait for Delve to load.
package goruntime

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Runtime is the layout of one file's Go runtime.
type Runtime struct {
	file    *object.File
	offsets map[string]uint64 // "g.sched.sp" and so on
	size    uint64            // of a g
	list    uint64            // the address of runtime.allgs, or 0

	slot        uint64
	slotInBlock bool
	waiter      waiterLayout
}

var wantedFields = []string{
	"g.goid", "g.stack.lo", "g.stack.hi", "g.m", "g.sched.sp", "g.sched.pc", "g.atomicstatus", "g.waitreason",
	"g.startpc", "g.lockedm", "m.curg", "m.g0",
}

// layout is that of a struct.
type layout interface {
	Size() uint64
	Offset(steps []string) (uint64, bool)
}

type dwarfLayout struct{ *types.Type }

func (l dwarfLayout) Offset(steps []string) (uint64, bool) { return offsetOf(l.Type, steps) }

// Load returns the layout of a file's runtime, or nil if that cannot be found.
func Load(file *object.File, info *debuginfo.Info, reader *types.Reader) *Runtime {
	layouts := map[string]layout{}
	for _, name := range []string{"g", "m"} {
		if layouts[name] = findLayout(file, info, reader, "runtime."+name); layouts[name] == nil {
			return nil
		}
	}
	r := &Runtime{file: file, offsets: map[string]uint64{}, size: layouts["g"].Size(), list: findList(file), slot: findSlot(file)}
	r.waiter = findWaiterLayout(layouts["g"], findLayout(file, info, reader, "runtime.sudog"))
	if found := file.Lookup("runtime.tlsg"); len(found) > 0 && file.TLS != nil {
		r.slot, r.slotInBlock = found[0].Address, true
	}
	for _, path := range wantedFields {
		steps := strings.Split(path, ".")
		t := layouts[steps[0]]
		offset, ok := t.Offset(steps[1:])
		if !ok || offset >= t.Size() || t.Size() > 1<<16 {
			file.Warn("this Go runtime is not supported: it has no %s", path)
			return nil
		}
		r.offsets[path] = offset
	}
	return r
}

func findLayout(file *object.File, info *debuginfo.Info, reader *types.Reader, name string) layout {
	if file.Debug() != nil {
		for _, entry := range info.Lookup(debuginfo.Types, "::"+name) {
			if entry.Name() == name { // a slice of it matches too
				return dwarfLayout{reader.Read(entry)}
			}
		}
	} else if table := file.GoTable(); table != nil {
		if described, ok := table.Struct(name); ok {
			return described
		}
	}
	return nil
}

func offsetOf(t *types.Type, steps []string) (uint64, bool) {
	if len(steps) == 0 {
		return 0, true
	}
	for _, f := range t.Layout().Fields {
		if f.Name == steps[0] {
			inner, ok := offsetOf(f.Type, steps[1:])
			return f.Offset + inner, ok
		}
	}
	return 0, false
}

// Context is where a goroutine resumes.
type Context struct{ PC, SP uint64 }

// G is a goroutine.
type G struct {
	ID        int64
	Low, High uint64 // its stack
	Saved     Context
	Start     uint64 // the function it was started on
	// Address is that of the runtime's record, and the others are where that keeps ID, Low and High.
	Address, IDAt, LowAt, HighAt uint64

	status     uint32
	waitReason uint8
	m, lockedM uint64
	runtime    *Runtime
}

// Owns reports whether a stack pointer is on the goroutine's stack.
func (g *G) Owns(sp uint64) bool { return g != nil && g.Low <= sp && sp <= g.High }

// SystemSP returns where the runtime would start on the system stack of the goroutine's thread, or 0.
// A goroutine that C has called keeps its thread while it waits.
func (g *G) SystemSP(memory machine.Memory) uint64 {
	system, _ := machine.Word(memory, cmp.Or(g.m, g.lockedM)+g.runtime.offsets["m.g0"])
	sp, _ := machine.Word(memory, system+g.runtime.offsets["g.sched.sp"])
	return sp
}

func (r *Runtime) read(memory machine.Memory, address uint64) (*G, error) {
	data := make([]byte, r.size)
	if err := machine.Read(memory, address, data); err != nil {
		return nil, err
	}
	const beingScanned = 0x1000
	word := func(field string) uint64 { return wire.Uint(data[r.offsets[field]:]) }
	g := &G{ID: int64(word("g.goid")), Low: word("g.stack.lo"), High: word("g.stack.hi"), m: word("g.m"),
		Saved: Context{word("g.sched.pc"), word("g.sched.sp")}, Start: word("g.startpc"),
		status: uint32(word("g.atomicstatus")) &^ beingScanned, waitReason: uint8(word("g.waitreason"))}
	g.lockedM, g.runtime = word("g.lockedm"), r
	g.Address, g.IDAt = address, address+r.offsets["g.goid"]
	g.LowAt, g.HighAt = address+r.offsets["g.stack.lo"], address+r.offsets["g.stack.hi"]
	return g, nil
}

// Offsets returns where the record of a goroutine has its ID, Low and High.
func (r *Runtime) Offsets() (id, low, high uint64) {
	return r.offsets["g.goid"], r.offsets["g.stack.lo"], r.offsets["g.stack.hi"]
}

// SlotOffset returns where a thread's pointer to its goroutine is. With C code linked in it is
// an offset in the file's TLS block, and otherwise one from the thread pointer.
func (r *Runtime) SlotOffset() (offset uint64, inBlock bool) { return r.slot, r.slotInBlock }

// Current returns the goroutine that a thread runs, or serves from its system or signal stack. It may be nil.
func (r *Runtime) Current(memory machine.Memory, slot uint64) *G {
	address, _ := machine.Word(memory, slot)
	g, _ := r.read(memory, address)
	if g != nil && g.ID == 0 {
		address, _ = machine.Word(memory, g.m+r.offsets["m.curg"])
		g, _ = r.read(memory, address)
	}
	return g
}

// states is indexed by a goroutine's status. The dead have no name.
var states = []string{"idle", "runnable", "running", "syscall", "waiting", "", "", "", "copying its stack", "preempted", "leaked", ""}

// All returns the live goroutines of a file that is loaded at a bias.
func (r *Runtime) All(memory machine.Memory, bias uint64) ([]*G, error) {
	const maxGoroutines = 1 << 26
	if r.list == 0 {
		return nil, errors.New("the program has no symbol runtime.allgs")
	}
	start, count, err := readSlice(memory, r.list+bias)
	if err != nil {
		return nil, err
	}
	var all []*G
	for i := range min(count, maxGoroutines) {
		address, err := machine.Word(memory, start+i*8)
		if err != nil {
			return nil, err
		}
		g, err := r.read(memory, address)
		if err != nil {
			return nil, err
		}
		if int(g.status) >= len(states) || states[g.status] != "" {
			all = append(all, g)
		}
	}
	return all, nil
}

func readSlice(memory machine.Memory, address uint64) (start, count uint64, err error) {
	header := make([]byte, 16)
	err = machine.Read(memory, address, header)
	return wire.Uint(header), wire.Uint(header[8:]), err
}

// State says what a goroutine is doing, in the runtime's own words if it waits.
func (r *Runtime) State(memory machine.Memory, bias uint64, g *G) string {
	if int(g.status) >= len(states) {
		return fmt.Sprintf("in state %d", g.status)
	}
	state, reasons := states[g.status], r.file.Lookup("runtime.waitReasonStrings")
	at := uint64(g.waitReason) * 16
	if state != "waiting" || len(reasons) == 0 || at >= reasons[0].Size {
		return state
	}
	start, length, _ := readSlice(memory, reasons[0].Address+bias+at)
	reason := make([]byte, min(length, 80))
	if len(reason) == 0 || machine.Read(memory, start, reason) != nil {
		return state
	}
	return fmt.Sprintf("%s (%s)", state, reason)
}
