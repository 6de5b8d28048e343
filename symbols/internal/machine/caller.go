package machine

// Arguments is what a function finds on entry. Registers that are not set keep what the thread has.
type Arguments struct {
	Registers Registers
	XMM       [8][16]byte
	Stack     []byte // just above the return address
}

// Caller runs functions in a copy of the program.
type Caller interface {
	Allocate(size uint64) (address uint64, err error)
	WriteMemory(address uint64, data []byte) error
	// Call returns the thread as it stands just after the return.
	Call(entry uint64, arguments Arguments) (*Thread, error)
}
