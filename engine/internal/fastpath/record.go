package fastpath

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Mode is the value of the context's Mode word while recording.
type Mode uint64

// The modes.
const (
	Off      Mode = iota
	Alone         // nothing waits for this thread's turn to end, so a call may block
	Together      // only calls that cannot block
)

// Headroom is the room in the buffer without which a call is not begun.
const Headroom = 16 << 10

// recorder emits the recording routine.
type recorder struct {
	routine
	made     asm.Label // leaves with the call made and not logged
	perform  asm.Label // makes the call
	addChunk asm.Label // logs the rdx bytes at rsi with the role in eax, unless rsi is null; loses rax, rcx, rsi, rdi
	addPath  asm.Label // logs the string at rsi, unless that is null
	addSent  asm.Label // logs the result bytes at rsi as sent
	commit   asm.Label
	classify asm.Label
	examine  asm.Label
	writable asm.Label // leaves by made unless the bytes from rsi up to rdx are known to be writable
	unneeded asm.Label // leaves by slow if ttd relies on any of those bytes
}

// EmitRecord emits the routines that make and log the table's fast calls and the queries, and notes their landmarks in m.
func (m *Landmarks) EmitRecord(a *asm.Asm, links translate.Links, cpu x86.CPU) translate.FastEntries {
	r := recorder{routine: routine{Asm: a, links: links}}
	m.start = r.Here()
	r.emitCommon()
	r.emitLogging()
	r.emitClassify()
	r.emitWritable()
	r.emitUnneeded()

	r.Bind(&r.made)
	r.Store(asm.Abs(layout.Target), result)
	r.emitRestore()
	r.Jump(links.LeaveMade)

	r.Bind(&r.perform)
	r.DoMemImm(asm.Cmp, asm.Abs(layout.Mode), int32(Off))
	r.GotoIf(x86.Equal, &r.slow)
	r.Jump(layout.FreeGate)
	m.made, m.slow, m.perform, m.performEnd = r.made.Addr, r.slow.Addr, r.perform.Addr, r.Here()

	var stubs []uint64
	calls := syscalls.FastCalls()
	for i, call := range calls {
		for len(stubs) <= int(call.Number) {
			stubs = append(stubs, r.slow.Addr)
		}
		if stubs[call.Number] == r.slow.Addr {
			stubs[call.Number] = r.Here()
		}
		var other asm.Label
		r.emitStub(&call, &other)
		r.Bind(&other)
		if i+1 == len(calls) || calls[i+1].Number != call.Number {
			r.Goto(&r.slow)
		}
	}
	table := r.Align()
	for _, stub := range stubs {
		r.Word64(stub)
	}

	entries := translate.FastEntries{Query: r.emitQuery(cpu)}
	entries.Syscall = r.Here()
	r.emitBegin()
	r.DoImm(asm.Cmp, rax, int32(len(stubs)))
	r.GotoIf(x86.AboveOrEqual, &r.slow)
	r.BitTest(asm.Abs(layout.Judged), rax)
	r.GotoIf(x86.Below, &r.slow)
	r.Load(before, asm.Abs(layout.Generation))
	r.MovImm(rcx, table)
	r.JumpMem(asm.Indexed(rcx, rax, 3, 0))
	m.end = r.Here()
	return entries
}

// emitBegin starts a record, if the fast path is on and has room. It keeps rax.
func (r *recorder) emitBegin() {
	r.emitSave()
	r.DoMemImm(asm.Cmp, asm.Abs(layout.Mode), int32(Off))
	r.GotoIf(x86.Equal, &r.slow)
	r.Load(record, asm.Abs(layout.Cursor))
	r.Lea(chunk, asm.At(record, Headroom))
	r.DoMem(asm.Cmp, chunk, asm.Abs(layout.Limit))
	r.GotoIf(x86.Above, &r.slow)
	r.Lea(chunk, asm.At(record, trace.TimedHeadSize))
	r.MovImm(hash, 0)
	r.StoreImm32(printing, 0)
}

// emitStub emits the code for one entry of the table. It goes to other if the entry's guards do not hold.
func (r *recorder) emitStub(call *syscalls.Fast, other *asm.Label) {
	for _, guard := range call.Guards {
		r.Load(rax, arg(guard.Arg))
		if guard.Wide {
			r.Test(rax, rax)
		} else {
			r.DoImm32(asm.And, rax, guard.Mask)
			r.DoImm32(asm.Cmp, rax, guard.Value)
		}
		r.GotoIf(x86.NotEqual, other)
	}
	r.emitAdmission(call)
	checkRemap := remapChecks[call.Row.Policy]
	if checkRemap != nil {
		checkRemap(r)
	} else {
		r.StoreImm(asm.Abs(layout.Mappable), 0) // it may close the file, or wait while that changes
	}
	r.emitStamp(asm.Abs(layout.CallBegan), asm.Abs(layout.CallBegan+4))
	var answered asm.Label
	r.emitClock(call, &answered)
	r.MovImm(rax, call.Number)
	for i, reg := range argRegs {
		r.Load(reg, arg(i))
	}
	r.Gosub(&r.perform)
	r.Bind(&answered)
	r.Mov(result, rax)
	if checkRemap != nil {
		r.emitRemapped(call)
		return
	}

	var failed asm.Label
	r.Test(result, result)
	r.GotoIf(x86.Sign, &failed)
	r.emitMappedFileCheck(call)
	for _, out := range call.Outs {
		if out.PerResult {
			r.emitShortCountCheck(call, out)
		}
	}
	r.emitNotes(call)
	for _, out := range call.Outs {
		r.emitOut(out)
	}
	if call.SentArg >= 0 {
		r.Load(rsi, arg(call.SentArg))
		r.Gosub(&r.addSent)
		r.emitOutput(call)
	}
	r.Goto(&r.commit)

	r.Bind(&failed)
	r.emitFailure(call)
}

// emitStamp stores the two halves of the time-stamp counter, and loses rax and rdx.
func (r *recorder) emitStamp(low, high x86.Mem) {
	r.Bytes(0x0f, 0x31) // rdtsc
	r.Store32(low, rax)
	r.Store32(high, rdx)
}

// Stamps returns the time-stamp counter before and after the call of a Timed record that is fresh from the buffer.
// They stand in place of its timing, which the recorder works out from them.
func Stamps(r trace.Record) (began, ended uint64) {
	return binary.LittleEndian.Uint64(r[trace.WaitAt:]), binary.LittleEndian.Uint64(r[trace.EndAt:])
}

func (r *recorder) emitNotes(call *syscalls.Fast) {
	for _, note := range call.Notes {
		r.Load(rsi, arg(note.Arg))
		if note.Size == 0 {
			r.Gosub(&r.addPath)
			continue
		}
		r.MovImm(rdx, uint64(note.Size))
		r.MovImm(rax, uint64(trace.Note))
		r.Gosub(&r.addChunk)
	}
	if call.SentArg >= 0 {
		r.Load(rsi, arg(call.SentArg))
		r.MovImm(rdx, syscalls.NoteLimit)
		r.Do(asm.Cmp, result, rdx)
		r.MovIf(x86.Below, rdx, result)
		r.MovImm(rax, uint64(trace.Note))
		r.Gosub(&r.addChunk)
	}
}

func (r *recorder) emitOut(out syscalls.FastOut) {
	r.MovImm(rdx, uint64(out.Size))
	if out.PerResult {
		r.Mov(rdx, result)
		if out.CapArg >= 0 {
			r.Load(rax, arg(out.CapArg))
			r.Do(asm.Cmp, rax, rdx)
			r.MovIf(x86.Below, rdx, rax)
		}
		r.MulImm32(rdx, rdx, out.Size)
	}
	r.Load(rsi, arg(out.Arg))
	r.MovImm(rax, uint64(trace.Write))
	r.Gosub(&r.addChunk)
}

func (r *recorder) emitFailure(call *syscalls.Fast) {
	var known asm.Label
	for _, errno := range syscalls.PlainErrors {
		if errno == unix.EINVAL && call.Row.Flow == syscalls.Reads {
			continue // a direct read may find that its length is unaligned after it has filled some blocks
		}
		r.DoImm(asm.Cmp, result, -int32(errno))
		r.GotoIf(x86.Equal, &known)
	}
	r.Goto(&r.made)
	r.Bind(&known)
	unsent := *call
	unsent.SentArg = -1
	r.emitNotes(&unsent)
	r.Goto(&r.commit)
}

// emitLogging emits the subroutines that build a record.
func (r *recorder) emitLogging() {
	var nothing, scan asm.Label
	r.Bind(&r.addPath)
	r.Test(rsi, rsi)
	r.GotoIf(x86.Equal, &nothing)
	r.MovImm(rdx, 0)
	r.Bind(&scan)
	r.Load8(rax, asm.Indexed(rsi, rdx, 0, 0))
	r.DoImm(asm.Add, rdx, 1)
	r.Test(rax, rax)
	r.GotoIf(x86.NotEqual, &scan)
	r.MovImm(rax, uint64(trace.Note))

	r.Bind(&r.addChunk)
	r.Test(rsi, rsi)
	r.GotoIf(x86.Equal, &nothing)
	r.Test(rdx, rdx)
	r.GotoIf(x86.Equal, &nothing)
	r.Lea(rcx, asm.Indexed(chunk, rdx, 0, trace.ChunkHeadSize+7))
	r.DoImm(asm.And, rcx, -8)
	r.Lea(rdi, asm.At(rcx, trace.ChunkHeadSize))
	r.DoMem(asm.Cmp, rdi, asm.Abs(layout.Limit))
	r.GotoIf(x86.Above, &r.made)
	r.emitChunkHead()
	r.Mov(rdi, chunk)
	r.Mov(chunk, rcx)
	r.StoreImm(asm.At(chunk, -8), 0) // the padding
	r.Mov(rcx, rdx)
	r.emitCopy()
	r.Bind(&nothing)
	r.Ret()

	r.Bind(&r.addSent)
	r.Mov(rdx, result)
	r.Test(rdx, rdx)
	r.GotoIf(x86.Equal, &nothing)
	r.MovImm(rax, uint64(trace.Sent))
	r.emitChunkHead()
	r.Goto(&r.crc)

	r.Bind(&r.commit)
	for i := range argRegs {
		r.Load(rax, arg(i))
		r.Store(argument(i), rax)
	}
	r.Load(before, saved(rax))
	r.emitHead(trace.Syscall, before)
	r.emitFinish()
}

func (r *recorder) emitChunkHead() {
	r.Store(asm.At(chunk, trace.ChunkAddrAt), rsi)
	r.Store32(asm.At(chunk, trace.ChunkLenAt), rdx)
	r.Store32(asm.At(chunk, trace.ChunkRoleAt), rax)
	r.DoImm(asm.Add, chunk, trace.ChunkHeadSize)
}

// emitHead fills in the record's head, all but its arguments, and ends as emitSite does.
// Moving the cursor comes last, as ttd may read up to it at any moment.
func (r *recorder) emitHead(kind trace.Kind, number x86.Reg) {
	field := func(at int32) x86.Mem { return asm.At(record, at) }
	r.emitStamp(field(trace.EndAt), field(trace.EndAt+4))
	r.StoreImm32(field(trace.HeadSize+trace.ChunkLenAt), trace.WaitSize)
	r.StoreImm32(field(trace.HeadSize+trace.ChunkRoleAt), uint32(trace.Time))
	r.Load(rax, asm.Abs(layout.CallBegan))
	r.Store(field(trace.WaitAt), rax)
	r.Mov(rax, chunk)
	r.Do(asm.Sub, rax, record)
	r.Store32(field(trace.SizeAt), rax)
	r.MulImm32(rax, number, 1<<(8*(trace.NumberAt-trace.KindAt)))
	r.DoImm32(asm.Or, rax, uint32(kind)|uint32(trace.Simple)<<(8*(trace.FlagsAt-trace.KindAt)))
	r.Store32(field(trace.KindAt), rax)
	r.MovImm(rax, 1)
	r.FetchAdd(asm.Abs(layout.EventCount), rax)
	r.DoImm(asm.Add, rax, 1)
	r.Store(field(trace.EventAt), rax)
	r.emitUnlockOutput()
	translate.EmitTick(r.Asm, rax)
	r.Store(field(trace.TickAt), rax)
	r.Store(field(trace.ResultAt), result)
	r.Load(rax, asm.Abs(layout.Thread))
	r.Store32(field(trace.TIDAt), rax)
	r.Store32(field(trace.HashAt), hash)
	r.emitSite()
	r.Load(rax, asm.At(rsi, translate.ExitPCAt))
	r.Store(field(trace.PCAt), rax)
	r.Store(asm.Abs(layout.Cursor), chunk)
}
