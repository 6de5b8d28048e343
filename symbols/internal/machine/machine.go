// Package machine describes a stopped thread to the other internal packages: its memory, and its
// registers under their DWARF numbers.
package machine

import "fmt"

// Register is a DWARF register number.
type Register uint64

// The registers that have a role in unwinding, and the first of each bank.
const (
	RAX Register = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	RIP
	XMM0
	ST0 Register = 33
)

// Encoded lists the general registers in the order that instructions number them.
var Encoded = [16]Register{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15}

// Names gives the name of each general register.
var Names = [...]string{"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip"}

// Registers holds those of the general registers and rip that are known in some frame.
type Registers struct {
	values [RIP + 1]uint64
	known  uint32
}

// Get returns a register's value if it is known.
func (r *Registers) Get(n Register) (uint64, bool) {
	if n > RIP || r.known&(1<<n) == 0 {
		return 0, false
	}
	return r.values[n], true
}

// Set makes a register known.
func (r *Registers) Set(n Register, value uint64) {
	r.values[n] = value
	r.known |= 1 << n
}

// SP returns the stack pointer, which is known in every frame.
func (r *Registers) SP() uint64 { return r.values[RSP] }

// PC returns the instruction pointer, which is known in every frame.
func (r *Registers) PC() uint64 { return r.values[RIP] }

// Floats holds the SSE and x87 registers.
type Floats struct {
	XMM [16][16]byte
	ST  [8][10]byte
}

// Memory is an address space.
type Memory interface {
	ReadMemory(address uint64, p []byte) (n int, err error)
}

// Thread is a stopped thread.
type Thread struct {
	Memory
	ID                     int
	Registers              Registers
	EFlags, FSBase, GSBase uint64
	Floats                 func() (Floats, error)
}

// Unreadable is the error for memory that is not mapped.
type Unreadable uint64

func (u Unreadable) Error() string { return fmt.Sprintf("cannot read memory at %#x", uint64(u)) }

// Read fills p or fails with Unreadable.
func Read(m Memory, address uint64, p []byte) error {
	if len(p) == 0 {
		return nil
	}
	if n, _ := m.ReadMemory(address, p); n < len(p) {
		return Unreadable(address + uint64(max(n, 0)))
	}
	return nil
}

// Uint reads an unsigned number of up to 8 bytes.
func Uint(m Memory, address uint64, size int) (n uint64, err error) {
	data := make([]byte, size)
	if err := Read(m, address, data); err != nil {
		return 0, err
	}
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n, nil
}

// Word reads 8 bytes.
func Word(m Memory, address uint64) (uint64, error) { return Uint(m, address, 8) }

// Overlay is memory in which some bytes are replaced.
type Overlay struct {
	Under   Memory
	Address uint64
	Data    []byte
}

// ReadMemory implements Memory.
func (o Overlay) ReadMemory(address uint64, p []byte) (n int, err error) {
	if skip := address - o.Address; skip < uint64(len(o.Data)) {
		if n = copy(p, o.Data[skip:]); n == len(p) {
			return n, nil
		}
	}
	more, err := o.Under.ReadMemory(address+uint64(n), p[n:])
	if skip := o.Address - address; skip < uint64(len(p)) {
		copy(p[skip:], o.Data)
	}
	return n + more, err
}

// Nowhere is memory of which nothing can be read.
type Nowhere struct{}

// ReadMemory implements Memory.
func (Nowhere) ReadMemory(address uint64, _ []byte) (int, error) { return 0, Unreadable(address) }
