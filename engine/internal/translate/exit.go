package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// ExitKind says why translated code left. Unless noted, the registers are the program's, just before Exit.PC.
type ExitKind uint8

// The exits.
const (
	Reached     ExitKind = iota + 1 // the counter ran out, or a one-off block ended
	LastTick                        // the last Size ticks are counted, but the block from PC has yet to make the first; flags that it sets are lost
	Overcounted                     // as Reached, but the tick count is one ahead
	Spun                            // the Spins word ran out
	AtSyscall                       // PC is a syscall instruction
	CallMade                        // the fast path has made the call that the From word describes, with the result in Target, but not logged it
	AtQuery                         // PC is an instruction whose result is recorded
	AtFault                         // PC cannot be decoded, or is a trap
	AtForeign                       // PC is an instruction that ttd does not support
	AtEdge                          // PC runs over the end of its module, and needs a one-off block
	AtBreak                         // PC has a breakpoint
	MayAccess                       // PC may write to a watch, or read from one
	Stored                          // the instruction at PC has run, and wrote Size bytes at the context's StoreAddr
	Pushed                          // as Stored, for a call of which only the write is done
	Transferred                     // a one-off block's indirect transfer at PC leads to the context's Target
	Unlinked                        // a direct transfer to PC has no translation; for View.Resolve
	Missed                          // an indirect transfer to the context's Target has none; for View.Resolve
	AtPoint                         // PC has a preemption point, whose counter has run out
	AtOutside                       // PC may read memory that a process outside the recording writes
	Outdated                        // the bytes at PC have changed; for View.Resolve
)

// Exit describes one way out of translated code. It is stored in the cache, next to the code that leaves.
type Exit struct {
	Kind  ExitKind
	Len   uint8 // of the instruction, for Stored and AtQuery
	Size  uint8 // for Stored and Pushed; ticks, for Reached and LastTick; an audited rep's element
	entry entryKind
	site  offset // the code to patch, or to go on at
	PC    base.Addr
}

// InCall reports whether the machine's r11 is in the Target word, because a call is under way.
func (e Exit) InCall() bool { return e.Kind == Unlinked && e.entry != jumpedTo }

// Where routines find the fields of an Exit.
const (
	ExitLenAt  = 1
	ExitSizeAt = 2
	ExitSiteAt = 4
	ExitPCAt   = 8
)

// Exit reads the descriptor that the context's Exit or From word names.
func (c *Cache) Exit(word uint64) Exit {
	b := c.bytes[min(uint32(word), layout.CodeSize-16):] // a wild store may have reached the context
	return Exit{ExitKind(b[0]), b[1], b[2], entryKind(b[3]), offset(le.Uint32(b[ExitSiteAt:])), base.Addr(le.Uint64(b[ExitPCAt:]))}
}

func emitDescriptor(a *asm.Asm, e Exit) offset {
	at := offsetOf(a.Align())
	a.Bytes(byte(e.Kind), e.Len, e.Size, byte(e.entry))
	a.Word32(uint32(e.site))
	a.Word64(uint64(e.PC))
	return at
}

// emitLeave emits a way out. It keeps every register and flag.
func emitLeave(a *asm.Asm, leave uint64, e Exit) {
	a.StoreImm32(asm.Abs(layout.Exit), 0)
	word := len(a.Buf)
	a.Jump(leave)
	a.Patch32(word, uint32(emitDescriptor(a, e)))
}

// ttd's variables, as operands.
var (
	savedRAX = asm.Abs(layout.RAX)
	savedRCX = asm.Abs(layout.RCX)
	savedRSP = asm.Abs(layout.RSP)
	spare    = asm.Abs(layout.Spare)
	from     = asm.Abs(layout.From)
	next     = asm.Abs(layout.Next)
	target   = asm.Abs(layout.Target)
)

const (
	rax = x86.RAX
	rcx = x86.RCX
	rdx = x86.RDX
	rbx = x86.RBX
	rsp = x86.RSP
	rsi = x86.RSI
	rdi = x86.RDI
)
