package symbols

import (
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// Caller runs functions in a copy of the program.
type Caller interface {
	// Allocate returns zeroed memory, aligned to a page.
	Allocate(size uint64) (address uint64, err error)
	WriteMemory(address uint64, data []byte) error
	// Call runs a function on the stack's thread, and returns that as it stands just after the return.
	Call(entry uint64, arguments Arguments) (Thread, error)
}

// Arguments is what a function finds on entry.
type Arguments struct {
	General map[Register]uint64
	XMM     [8][16]byte
	Stack   []byte // just above the return address
}

// ErrNeedsCaller is wrapped by the error for an expression that calls a function, on a stack with no Caller.
var ErrNeedsCaller = eval.ErrNeedsCaller

// AllowCalls lets expressions in the stack's frames call functions. The stack's thread must read the caller's memory.
func (s *Stack) AllowCalls(caller Caller) { s.caller = machineCaller{caller} }

type machineCaller struct{ Caller }

func (c machineCaller) Call(entry uint64, arguments machine.Arguments) (*machine.Thread, error) {
	general := map[Register]uint64{}
	for i, number := range machine.Encoded {
		if content, ok := arguments.Registers.Get(number); ok {
			general[Register(i)] = content
		}
	}
	after, err := c.Caller.Call(entry, Arguments{general, arguments.XMM, arguments.Stack})
	if err != nil {
		return nil, err
	}
	return snapshot(after)
}
