package translate

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Links are the routines that other packages' machine code ends in.
type Links struct {
	// Leave leaves by the descriptor that the Exit word names. Registers and flags must be the program's.
	Leave uint64
	// LeaveSite leaves by the descriptor that the From word names, after restoring rcx and rsp from the context.
	LeaveSite uint64
	// LeaveMade leaves as CallMade. Registers and flags must be the program's, before the call.
	LeaveMade uint64
}

// FastEntries are the routines that deal with an instruction, or else leave by the descriptor that the From word names.
// A query's has its x86.QueryKind as the Size.
type FastEntries struct{ Syscall, Query uint64 }

// routines are the addresses of the code that all modules share.
type routines struct {
	Links
	fast         FastEntries // zero if there is no fast path
	reset, ready uint64

	leaveCall uint64 // as Leave, for a call that is under way

	jumps, hashedJumps jumps
	missCall           uint64 // as a jump's, but goes back to the From word's offset once the table has the address

	returns returnRoutines

	refill, ranOut, ranOutParked uint64

	list        listRoutines
	nearOutside uint64
}

// Links returns the shared routines.
func (c *Cache) Links() Links { return c.routines.Links }

func emitRoutines(a *asm.Asm, options Options) routines {
	var r routines
	emitGates(a)

	r.LeaveSite = a.Here()
	a.Load32(rcx, from)
	a.Store32(asm.Abs(layout.Exit), rcx)
	a.Load(rcx, savedRCX)
	a.Load(rsp, savedRSP)
	r.Leave = a.Here()
	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	a.MovImm(rax, layout.LeaveCall)
	a.Jump(layout.Gate)

	r.leaveCall = a.Here()
	a.Store(target, scratch)
	a.Jump(r.Leave)

	r.LeaveMade = a.Here()
	emitLeave(a, r.Leave, Exit{Kind: CallMade})
	r.reset, r.ready = emitReset(a)
	r.refill = emitRefill(a)
	emitRanOut(a, &r)
	emitJumpRoutines(a, &r)
	emitReturnRoutines(a, &r)
	r.list = emitListRoutines(a)
	r.nearOutside = emitNearOutside(a)
	if options.FastPath != nil {
		// These jumps are in the same place for recording and replay, which can then share modules.
		jump := func() (at uint64, end int) {
			at = a.Here()
			a.Jump(at)
			return at, len(a.Buf)
		}
		var syscallEnd, queryEnd int
		r.fast.Syscall, syscallEnd = jump()
		r.fast.Query, queryEnd = jump()
		entries := options.FastPath(a, r.Links)
		a.Retarget(syscallEnd, entries.Syscall)
		a.Retarget(queryEnd, entries.Query)
	}
	return r
}

func emitJumpRoutines(a *asm.Asm, r *routines) {
	var missCall, toSite asm.Label
	emitMiss(a, r, callTable, called, &missCall, &toSite, nil)
	a.Bind(&toSite)
	emitNextFromOffset(a, from)
	a.JumpMem(next)
	r.missCall = missCall.Addr
	r.jumps, r.hashedJumps = emitJumps(a, r, jumpTable), emitJumps(a, r, hashedJumpTable)
}

// jumps is a jump table and its routines. Those take a program address in the scratch register, with the program's rcx in the context.
type jumps struct {
	table
	jump, miss uint64
}

func emitJumps(a *asm.Asm, r *routines, table table) jumps {
	var miss, hit asm.Label
	emitMiss(a, r, table, jumpedTo, &miss, &hit, nil)
	j := jumps{table, a.Here(), miss.Addr}
	missed := emitSkipUnlessZero(a, table.emitLoadKey(a, scratch))
	a.Bind(&hit)
	table.emitTake(a)
	emitDetour(a, j.miss, missed)
	return j
}

func padTo(a *asm.Asm, addr uint64) {
	for a.Here() < addr {
		a.Nop(1)
	}
}

// emitGates emits the code at layout's fixed addresses.
func emitGates(a *asm.Asm) {
	a.Syscall()
	report := a.Here()
	a.Mov(rdi, rax)
	a.MovImm(rax, layout.LeaveCall)
	a.Jump(layout.Gate)

	padTo(a, layout.Copy)
	a.Mov(rcx, rdx)
	a.CopyBytes()
	a.Jump(report)

	padTo(a, layout.FreeGate)
	a.Syscall()
	a.Ret()

	padTo(a, layout.Forked-2)
	a.Syscall() // reached only if the kernel restarts the fork
	a.Test(rax, rax)
	a.JumpIf(x86.NotEqual, report)

	padTo(a, layout.Park)
	a.MovImm(rax, unix.SYS_READ)
	a.MovImm(rdi, layout.Lifeline)
	a.MovImm(rsi, layout.Arguments)
	a.MovImm(rdx, 1)
	a.Syscall()
	a.MovImm(rax, unix.SYS_EXIT_GROUP)
	a.Syscall()

	padTo(a, layout.Batch)
	for i, reg := range []x86.Reg{rax, rdi, rsi, rdx, x86.R10, x86.R8, x86.R9} {
		a.Load(reg, asm.At(rbx, 8*int32(i)))
	}
	a.Call(layout.FreeGate)
	a.Store(asm.At(rbx, 0), rax)
	a.DoImm(asm.Add, rbx, layout.BatchCallSize)
	a.Do(asm.Cmp, rbx, x86.RBP)
	a.JumpIf(x86.Below, layout.Batch)
	a.StoreImm(asm.Abs(layout.Data), 0)
	a.Jump(report)
}

// emitReset emits the routine that empties the lookup tables, and within it the one that readies blank tables.
// Both keep everything, and go on at the Next word.
func emitReset(a *asm.Asm) (reset, ready uint64) {
	reset = a.Here()
	kept := []x86.Reg{rax, rcx, rdi}
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.PushFlags()
	for _, reg := range kept {
		a.Push(reg)
	}
	a.ClearDirection()
	a.MovImm(rax, 0)
	a.MovImm(rdi, layout.Tables)
	a.MovImm(rcx, layout.TablesSize)
	a.FillBytes()
	for i := range kept {
		a.Pop(kept[len(kept)-1-i])
	}
	a.PopFlags()
	a.Load(rsp, savedRSP)

	ready = a.Here()
	// An empty first entry would otherwise pass for the translation of address zero.
	for _, table := range []table{jumpTable, hashedJumpTable, callTable, returnTable} {
		a.StoreImm32(asm.Abs(table.addr+4), noAddress>>32)
	}
	a.JumpMem(next)
	return reset, ready
}
