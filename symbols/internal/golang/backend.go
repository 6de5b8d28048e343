package golang

import (
	"errors"

	"github.com/go-delve/delve/pkg/dwarf/op"
	"github.com/go-delve/delve/pkg/logflags"
	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/machine"
)

var errReadOnly = errors.New("a recording cannot be changed")

// process is the backend that Delve reads through. It has one thread: whichever is being asked about.
// The embedded interface is nil, and stands for the methods that would run the program.
type process struct {
	proc.ProcessInternal
	info        *proc.BinaryInfo
	entry       uint64
	breakpoints proc.BreakpointMap
	thread      *thread
}

func (p *process) BinInfo() *proc.BinaryInfo              { return p.info }
func (p *process) EntryPoint() (uint64, error)            { return p.entry, nil }
func (p *process) FindThread(id int) (proc.Thread, bool)  { return p.thread, id == p.thread.ID }
func (p *process) ThreadList() []proc.Thread              { return []proc.Thread{p.thread} }
func (p *process) Breakpoints() *proc.BreakpointMap       { return &p.breakpoints }
func (p *process) Memory() proc.MemoryReadWriter          { return p.thread.ProcessMemory() }
func (p *process) Valid() (bool, error)                   { return true, nil }
func (p *process) SupportsBPF() bool                      { return false }
func (p *process) WriteBreakpoint(*proc.Breakpoint) error { return errReadOnly }

type thread struct {
	*machine.Thread
	info   *proc.BinaryInfo
	common proc.CommonThread
}

func (t *thread) Breakpoint() *proc.BreakpointState      { return &proc.BreakpointState{} }
func (t *thread) ThreadID() int                          { return t.ID }
func (t *thread) Registers() (proc.Registers, error)     { return registers{t.Thread}, nil }
func (t *thread) RestoreRegisters(proc.Registers) error  { return errReadOnly }
func (t *thread) BinInfo() *proc.BinaryInfo              { return t.info }
func (t *thread) ProcessMemory() proc.MemoryReadWriter   { return memory{t.Memory} }
func (t *thread) SetCurrentBreakpoint(bool) error        { return nil }
func (t *thread) SoftExc() bool                          { return false }
func (t *thread) Common() *proc.CommonThread             { return &t.common }
func (t *thread) SetReg(uint64, *op.DwarfRegister) error { return errReadOnly }

type memory struct{ from machine.Memory }

func (m memory) ReadMemory(p []byte, address uint64) (int, error) {
	if err := machine.Read(m.from, address, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (m memory) WriteMemory(uint64, []byte) (int, error) { return 0, errReadOnly }

type registers struct{ thread *machine.Thread }

func (r registers) PC() uint64                    { return r.thread.Registers.PC() }
func (r registers) SP() uint64                    { return r.thread.Registers.SP() }
func (r registers) LR() uint64                    { return 0 }
func (r registers) TLS() uint64                   { return r.thread.FSBase }
func (r registers) GAddr() (uint64, bool)         { return 0, false }
func (r registers) Copy() (proc.Registers, error) { return r, nil }

func (r registers) BP() uint64 {
	rbp, _ := r.thread.Registers.Get(machine.RBP)
	return rbp
}

// Slice is asked only for the general registers, since a scope gets its own from dwarfRegisters.
func (r registers) Slice(bool) ([]proc.Register, error) {
	var all []proc.Register
	for n, name := range machine.Names {
		content, _ := r.thread.Registers.Get(machine.Register(n))
		all = proc.AppendUint64Register(all, name, content)
	}
	return all, nil
}

// silence keeps Delve's log off standard error, where it would tear the screen.
type silence struct{}

func (silence) Debugf(string, ...any) {}
func (silence) Infof(string, ...any)  {}
func (silence) Warnf(string, ...any)  {}
func (silence) Errorf(string, ...any) {}
func (silence) Debug(...any)          {}
func (silence) Info(...any)           {}
func (silence) Warn(...any)           {}
func (silence) Error(...any)          {}

var _ logflags.Logger = silence{}
