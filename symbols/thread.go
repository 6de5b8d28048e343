package symbols

import (
	"fmt"
	"sync"

	"github.com/ttd/ttd/symbols/internal/machine"
)

// Thread is a stopped thread of the program.
type Thread interface {
	// ID is the thread id as recorded.
	ID() int
	// ReadMemory fills p, or returns how much it could read and an error.
	ReadMemory(address uint64, p []byte) (n int, err error)
	Registers() (Registers, error)
	// FloatRegisters is called only when a value lives in one.
	FloatRegisters() (FloatRegisters, error)
}

// Register numbers a general register as instructions encode it.
type Register uint8

// The general registers.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// Registers is a thread's integer state.
type Registers struct {
	General        [16]uint64 // indexed by Register
	RIP, EFlags    uint64
	FSBase, GSBase uint64
}

// FloatRegisters is a thread's SSE and x87 state.
type FloatRegisters struct {
	XMM [16][16]byte
	ST  [8][10]byte // ST[0] is the top of the stack
}

// ThreadLocal returns where a thread has what is at an offset in the thread-local block of the file that is mapped at
// an address; of the main program, if that is 0.
func (p *Program) ThreadLocal(thread Thread, file, offset uint64) (address uint64, err error) {
	defer p.cache.guard(&err)
	m := p.space.At(file)
	if modules := p.space.Modules(); file == 0 && len(modules) > 0 {
		m = modules[0]
	}
	if m == nil {
		return 0, fmt.Errorf("no file is loaded at %#x", file)
	}
	t, err := snapshot(thread)
	if err != nil {
		return 0, err
	}
	return p.space.ThreadLocal(m, t, offset)
}

// snapshot reads a thread's registers into the form that the internal packages use.
func snapshot(thread Thread) (*machine.Thread, error) {
	t := &machine.Thread{Memory: thread, ID: thread.ID(), Floats: sync.OnceValues(func() (machine.Floats, error) {
		floats, err := thread.FloatRegisters()
		return machine.Floats(floats), err
	})}
	r, err := thread.Registers()
	if err != nil {
		return t, fmt.Errorf("cannot read the registers of thread %d: %w", t.ID, err)
	}
	for i, content := range r.General {
		t.Registers.Set(machine.Encoded[i], content)
	}
	t.Registers.Set(machine.RIP, r.RIP)
	t.EFlags, t.FSBase, t.GSBase = r.EFlags, r.FSBase, r.GSBase
	return t, nil
}
