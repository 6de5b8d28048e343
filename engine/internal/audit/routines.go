package audit

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/term"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

const (
	rax = x86.RAX
	rcx = x86.RCX
	rdx = x86.RDX // the length of the span in hand
	rsi = x86.RSI // and its address
	rdi = x86.RDI
	r8  = x86.R8
	r9  = x86.R9
)

var (
	borrowed  = []x86.Reg{rdx, rsi, rdi, r8, r9}
	arguments = []x86.Reg{rdi, rsi, rdx, rcx}

	programRSP   = asm.Abs(layout.RSP)
	logCursor    = asm.Abs(layout.LogCursor)
	callFrame    = asm.Abs(layout.CallFrame)
	callRole     = asm.Abs(layout.CallRole)
	callContract = asm.Abs(layout.CallContract)
	callCaller   = asm.Abs(layout.CallCaller)
	callSuspect  = asm.Abs(layout.CallSuspect)
)

// emitter makes the routines. They keep all that the program can see. One that leaves is run again, so each leaves
// either before it has done anything, or when it would do nothing the second time.
type emitter struct {
	*asm.Asm
	audit *probe.Audit
	terms term.Emitter

	pass, leave, endCall       asm.Label
	log, suspect, mark, unmark asm.Label // subroutines
}

// Emit emits the routines for some hooks, given as contracts by address, and enters them in a context.
func Emit(a *asm.Asm, audit *probe.Audit, hooks map[base.Addr]int, ctx *runner.Context, links translate.Links) {
	e := &emitter{Asm: a, audit: audit}
	e.terms = term.Emitter{Asm: a, Register: e.emitRegister, ThreadBase: asm.Abs(layout.FSBase), Faults: map[uint64]*asm.Label{}}
	e.emitEndings(links)
	e.emitLog()
	e.emitShadowRoutines()
	entries, returns := make([]asm.Label, len(audit.Contracts)), make([]uint64, len(audit.Contracts))
	for i := range audit.Contracts {
		e.Bind(&entries[i])
		e.emitEntry(i)
		returns[i] = e.Here()
		e.emitReturn(&audit.Contracts[i])
	}
	table := e.Align()
	for _, routine := range returns {
		e.Word64(routine)
	}
	ctx.Set(layout.OnBreak, e.emitPrologue())
	e.emitSearch(slices.Sorted(maps.Keys(hooks)), func(addr base.Addr) *asm.Label { return &entries[hooks[addr]] })
	ctx.Set(layout.OnReturn, e.emitPrologue())
	e.emitOnReturn(table)
	ctx.Set(layout.OnLoad, e.emitPrologue())
	e.emitOnAccess(probe.Loaded)
	ctx.Set(layout.OnStore, e.emitPrologue())
	e.emitOnAccess(probe.Stored)
}

func (e *emitter) emitPrologue() uint64 {
	start := e.Here()
	e.Store(asm.Abs(layout.RAX), rax)
	e.FlagsToAX()
	e.Push(rax)
	for _, r := range borrowed {
		e.Push(r)
	}
	return start
}

// emitEpilogue may be reached from inside a subroutine.
func (e *emitter) emitEpilogue() {
	e.MovImm(x86.RSP, uint64(layout.Stack-8*(len(borrowed)+2)))
	for _, r := range slices.Backward(borrowed) {
		e.Pop(r)
	}
	e.Pop(rax)
	e.FlagsFromAX()
	e.Load(rax, asm.Abs(layout.RAX))
}

func (e *emitter) emitEndings(links translate.Links) {
	e.Bind(&e.endCall)
	e.emitForgetCall()
	e.Bind(&e.pass)
	e.emitEpilogue()
	e.Ret()
	e.Bind(&e.leave)
	e.emitEpilogue()
	e.Jump(links.LeaveSite)
}

func (e *emitter) emitForgetCall() {
	for _, word := range []x86.Mem{callFrame, callRole, callCaller} {
		e.StoreImm(word, 0)
	}
}

// emitRegister loads an argument of the call in progress into rax, or else its result.
func (e *emitter) emitRegister(r x86.Reg) {
	if n := slices.Index(arguments, r); n >= 0 {
		e.Load(rax, asm.Abs(layout.CallArgs+8*n))
	} else {
		e.Load(rax, asm.Abs(layout.RAX))
	}
}

// emitValue computes a term in a register. It loses rax and rdx.
func (e *emitter) emitValue(dst x86.Reg, t *term.Term) {
	e.terms.Value(t, &e.endCall)
	e.Mov(dst, rax)
}

func (e *emitter) emitNeedRoom(limit int32) {
	e.DoMemImm(asm.Cmp, logCursor, limit)
	e.GotoIf(x86.Above, &e.leave)
}

// emitNote logs the span in hand, and keeps it and r8 and r9.
func (e *emitter) emitNote(kind probe.NoteKind) {
	e.MovImm(rax, uint64(kind))
	e.Gosub(&e.log)
}

func (e *emitter) emitLog() {
	e.Bind(&e.log)
	e.Load(rdi, logCursor)
	e.Store32(asm.At(rdi, kindAt), rax)
	e.Load(rax, callContract)
	e.Store32(asm.At(rdi, kindAt+4), rax)
	translate.EmitTick(e.Asm, rax)
	e.Store(asm.At(rdi, tickAt), rax)
	e.Store(asm.At(rdi, addrAt), rsi)
	e.Store(asm.At(rdi, sizeAt), rdx)
	e.MovImm(rax, layout.Code)
	e.Load32(rcx, asm.Abs(layout.From))
	pc := asm.Indexed(rax, rcx, 0, translate.ExitPCAt)
	for i, from := range []x86.Mem{pc, asm.Abs(layout.Cursor), callCaller, programRSP} {
		e.Load(rax, from)
		e.Store(asm.At(rdi, [...]int32{pcAt, recordAt, callerAt, stackAt}[i]), rax)
	}
	e.Lea(rdi, asm.At(rdi, entrySize))
	e.Store(logCursor, rdi)
	e.Ret()
}

// emitSearch finds the address in rcx by bisection, and jumps to its routine.
func (e *emitter) emitSearch(addrs []base.Addr, routine func(base.Addr) *asm.Label) {
	switch half := len(addrs) / 2; {
	case len(addrs) == 0:
		e.Goto(&e.pass)
	case half == 0:
		e.Goto(routine(addrs[0]))
	default:
		var upper asm.Label
		e.MovImm(rax, uint64(addrs[half]))
		e.Do(asm.Cmp, rcx, rax)
		e.GotoIf(x86.AboveOrEqual, &upper)
		e.emitSearch(addrs[:half], routine)
		e.Bind(&upper)
		e.emitSearch(addrs[half:], routine)
	}
}

func (e *emitter) emitEntry(index int) {
	c := &e.audit.Contracts[index]
	if c.Role == probe.Unwinds {
		e.Goto(&e.endCall)
		return
	}
	e.Load(r8, programRSP)
	e.DoMem(asm.Cmp, r8, callFrame)
	e.GotoIf(x86.BelowOrEqual, &e.pass) // it is nested, or a tail call
	e.emitNeedRoom(logLimit)
	e.Load(rax, asm.At(r8, 0))
	e.Store(callCaller, rax)
	e.StoreImm(callContract, int32(index))
	if c.Role == probe.Wraps {
		e.emitNote(probe.Entered)
		e.Goto(&e.endCall)
		return
	}
	e.Store(callFrame, r8)
	e.StoreImm(callRole, int32(c.Role))
	e.StoreImm(callSuspect, 0)
	e.Load(rcx, asm.Abs(layout.RCX))
	for n, r := range arguments {
		e.Store(asm.Abs(layout.CallArgs+8*n), r)
	}
	for _, scan := range c.Scans {
		if !scan.Searches() {
			e.emitValue(rsi, scan.From)
			e.emitValue(rdx, scan.Limit)
			e.emitNoteIfSuspect(scan)
		}
	}
	if c.Frees != nil {
		e.emitValue(rsi, c.Frees)
		e.Test(rsi, rsi)
		e.GotoIf(x86.Equal, &e.pass)
		e.MovImm(rdx, 0)
		e.emitNote(probe.Freed)
		if e.audit.Accesses {
			e.Goto(&e.unmark)
		}
	}
	e.Goto(&e.pass)
}

// emitOnReturn is called before each return while a call is in progress.
func (e *emitter) emitOnReturn(table uint64) {
	e.Load(rax, programRSP)
	e.DoMem(asm.Cmp, rax, callFrame)
	e.GotoIf(x86.Below, &e.pass)
	e.GotoIf(x86.Above, &e.endCall) // something has jumped out of it
	e.emitNeedRoom(logLimit)
	e.MovImm(rax, table)
	e.Load(rcx, callContract)
	e.JumpMem(asm.Indexed(rax, rcx, 3, 0))
}

func (e *emitter) emitReturn(c *probe.Contract) {
	for _, scan := range c.Scans {
		if scan.Searches() {
			e.DoMemImm(asm.Cmp, callSuspect, 0)
			e.GotoIf(x86.Equal, &e.endCall)
			e.emitSearchAgain(scan)
		}
	}
	if c.Block != nil {
		e.terms.Require(c.Succeeded, &e.endCall)
		e.emitValue(rsi, c.Block)
		e.emitValue(rdx, c.Size)
		e.emitNote(probe.Allocated)
		if e.audit.Accesses {
			e.emitForgetCall()
			e.Goto(&e.mark)
		}
	}
	e.Goto(&e.endCall)
}

// emitSearchAgain repeats a search one element at a time, and notes what that had to read if it is suspect.
// It cannot fault, since the function has read as much.
func (e *emitter) emitSearchAgain(s probe.Scan) {
	var again, done asm.Label
	const limit, other, sought = r8, r9, rdi
	shift := shiftOf(s)
	e.emitValue(rsi, s.From)
	for i, t := range []*term.Term{s.Limit, s.Against, s.Sought} {
		if t != nil {
			e.emitValue([...]x86.Reg{limit, other, sought}[i], t)
		}
	}
	e.MovImm(rdx, 0)
	e.Bind(&again)
	if s.Limit != nil {
		e.Do(asm.Cmp, rdx, limit)
		e.GotoIf(x86.Equal, &done)
	}
	e.LoadSized(rax, asm.Indexed(rsi, rdx, shift, 0), s.Element, false)
	e.Lea(rdx, asm.At(rdx, 1))
	if s.Against != nil {
		e.LoadSized(rcx, asm.Indexed(other, rdx, shift, int32(-s.Element)), s.Element, false)
		e.Do(asm.Cmp, rax, rcx)
		e.GotoIf(x86.NotEqual, &done)
	}
	if s.Sought != nil {
		e.Do(asm.Cmp, rax, sought)
		e.GotoIf(x86.Equal, &done)
	}
	if s.AtZero {
		e.Test(rax, rax)
		e.GotoIf(x86.NotEqual, &again)
	} else {
		e.Goto(&again)
	}
	e.Bind(&done)
	e.emitNoteIfSuspect(s)
}

func shiftOf(s probe.Scan) uint8 { return uint8(bits.TrailingZeros(uint(s.Element))) }

// emitNoteIfSuspect is given the start of a scan in rsi, its number of elements in rdx, and any second start in r9.
func (e *emitter) emitNoteIfSuspect(s probe.Scan) {
	kind := probe.Loaded
	if s.Stores {
		kind = probe.Stored
	}
	test := func() {
		e.Gosub(&e.suspect)
		clean := e.SkipIf(x86.AboveOrEqual)
		e.emitNote(kind)
		e.Land(clean)
	}
	e.Lea(rdx, asm.Indexed(x86.NoReg, rdx, shiftOf(s), 0))
	test()
	if s.Against != nil {
		e.Mov(rsi, r9)
		test()
	}
}

// emitOnAccess is called before an access of rcx bytes that has not passed the test in line, outside a hooked call.
func (e *emitter) emitOnAccess(kind probe.NoteKind) {
	limit := int32(storeLimit)
	if kind == probe.Loaded {
		limit = logLimit
	}
	e.Load(rsi, asm.Abs(layout.StoreAddr))
	e.Mov(rdx, rcx)
	e.emitTurnRound()
	e.Gosub(&e.suspect)
	e.GotoIf(x86.AboveOrEqual, &e.pass)
	e.emitNeedRoom(limit)
	e.emitNote(kind)
	e.Goto(&e.pass)
}

// emitTurnRound moves the span of a rep instruction that runs downwards, whose site gives the size of an element.
func (e *emitter) emitTurnRound() {
	const direction = 1 << 10
	e.MovImm(rax, layout.Code)
	e.Load32(rcx, asm.Abs(layout.From))
	e.Load8(rcx, asm.Indexed(rax, rcx, 0, translate.ExitSizeAt))
	single := e.SkipIfRCXZero()
	e.PushFlags()
	e.Pop(rax)
	e.TestImm32(rax, direction)
	upwards := e.SkipIf(x86.Equal)
	e.Do(asm.Sub, rsi, rdx)
	e.Do(asm.Add, rsi, rcx)
	e.Land(single)
	e.Land(upwards)
}
