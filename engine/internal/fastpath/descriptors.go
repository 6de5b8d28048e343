package fastpath

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A descriptor's word holds these bits, and above them the generation in which they were found.
const (
	neverBlocks   = 1 << iota // a regular file, a directory, or O_NONBLOCK
	unwatched                 // not the program's output, a mapped file, or a file in /proc, which might be memory
	buffered                  // not O_DIRECT
	countsExactly             // a buffered regular file: a read writes no more than it reports
	// Only the recorder sets these.
	output
	standardError
	secondFile // it has the second of the two locks

	// GenerationStep is what the shared Generation word grows by. It must not be zero, as blank words are.
	GenerationStep = 128
)

const maxDescriptor = 1 << 16

// Where struct stat keeps its fields.
const (
	statDeviceAt    = 0
	statInodeAt     = 8
	statModeAt      = 24
	statBlockSizeAt = 56
)

// ProcBlockSize is the block size of files in /proc. On a device with major number 0 it tells them from any other.
const ProcBlockSize = 1024

func descriptorWord(fd x86.Reg) x86.Mem { return asm.Indexed(x86.NoReg, fd, 2, layout.Descriptors) }

// known returns the bits that the fast path has found for a descriptor in this generation.
func known(mem *tracee.Memory, fd int32, generation uint64) (bits uint32, ok bool) {
	if fd < 0 || fd >= maxDescriptor {
		return 0, false
	}
	word, _ := mem.Word(base.Addr(layout.Descriptors + 4*fd))
	bits = uint32(word ^ generation)
	return bits, bits < GenerationStep
}

// KnownBuffered reports whether the fast path has found, in this generation, that a descriptor lacks O_DIRECT.
func KnownBuffered(mem *tracee.Memory, fd int32, generation uint64) bool {
	bits, ok := known(mem, fd, generation)
	return ok && bits&buffered != 0
}

// Admit lets the fast path write to a descriptor that it took for one that ttd follows, for this generation.
// The descriptor is the output stream 1 or 2, in the file that has lock 0 or 1; or with stream 0 it is of no concern.
func Admit(mem *tracee.Memory, fd int32, generation uint64, stream, lock int) {
	bits, ok := known(mem, fd, generation)
	more := [...]uint32{unwatched, output, output | standardError}[stream] | uint32(lock)*secondFile
	if ok && bits&(unwatched|output) == 0 {
		mem.Store(base.Addr(layout.Descriptors+4*fd), binary.LittleEndian.AppendUint32(nil, uint32(generation)|bits|more))
	}
}

// emitAdmission leaves for the slow path if the call might block while others wait, or write to a file that ttd follows.
func (r *recorder) emitAdmission(call *syscalls.Fast) {
	require := func(fdArg int, bit uint32) {
		r.Load32(rdi, arg(fdArg))
		r.Gosub(&r.classify)
		r.TestImm32(rax, bit)
		r.GotoIf(x86.Equal, &r.slow)
	}
	if call.Wait == syscalls.Usually { // ttd knows how to keep its timeout when a signal that is ignored ends it
		r.Goto(&r.slow)
	}
	if call.Wait == syscalls.Maybe {
		var admitted asm.Label
		r.DoMemImm(asm.Cmp, asm.Abs(layout.Mode), int32(Alone))
		r.GotoIf(x86.Equal, &admitted)
		if call.FDArg >= 0 {
			require(call.FDArg, neverBlocks)
		} else {
			r.Goto(&r.slow)
		}
		r.Bind(&admitted)
	}
	if call.TargetArg >= 0 && call.SentArg >= 0 {
		require(call.TargetArg, unwatched|output)
		r.emitLockOutput()
	} else if call.TargetArg >= 0 {
		require(call.TargetArg, unwatched)
	}
	if call.ClosesArg >= 0 {
		r.LoadSized(rdi, arg(call.ClosesArg), 2, false)
		r.StoreImm32(descriptorWord(rdi), 0)
	}
}

// emitMappedFileCheck hands a successful call to ttd if it may have changed a mapped file.
func (r *recorder) emitMappedFileCheck(call *syscalls.Fast) {
	if call.TargetArg >= 0 {
		r.DoMem(asm.Cmp, before, asm.Abs(layout.Generation))
		r.GotoIf(x86.NotEqual, &r.made)
	}
	if call.TruncateArg >= 0 {
		var harmless asm.Label
		r.Load(rax, arg(call.TruncateArg))
		r.TestImm32(rax, unix.O_TRUNC)
		r.GotoIf(x86.Equal, &harmless)
		r.Mov(rdi, result)
		r.Gosub(&r.classify)
		r.TestImm32(rax, unwatched)
		r.GotoIf(x86.Equal, &r.made)
		r.Bind(&harmless)
	}
}

// emitClassify emits the subroutine that returns the bits of descriptor rdi in eax. It loses the argument registers.
func (r *recorder) emitClassify() {
	const bits, majorBits = x86.R8, 0xfff00
	var unknown, watched, immediate, store asm.Label
	r.Bind(&r.classify)
	r.DoImm(asm.Cmp, rdi, maxDescriptor)
	r.GotoIf(x86.AboveOrEqual, &unknown)
	r.Load32(rax, descriptorWord(rdi))
	r.Mov32(rcx, before)
	r.Do(asm.Xor, rax, rcx)
	r.DoImm32(asm.Cmp, rax, GenerationStep)
	r.GotoIf(x86.AboveOrEqual, &r.examine)
	r.Ret()
	r.Bind(&unknown)
	r.MovImm(rax, 0)
	r.Ret()

	r.Bind(&r.examine)
	r.MovImm(rax, unix.SYS_FSTAT)
	r.MovImm(rsi, layout.Arguments)
	r.Call(layout.FreeGate)
	r.Test(rax, rax)
	r.GotoIf(x86.NotEqual, &unknown)
	r.MovImm(bits, 0)
	r.LoadSized(rax, asm.Abs(layout.Arguments+statInodeAt), 2, false)
	r.BitTest(asm.Abs(layout.InodeFilter), rax)
	r.GotoIf(x86.Below, &watched)
	r.Load32(rax, asm.Abs(layout.Arguments+statDeviceAt))
	r.DoImm32(asm.And, rax, majorBits)
	r.DoMem32(asm.Or, rax, asm.Abs(layout.Arguments+statBlockSizeAt))
	r.DoImm32(asm.Cmp, rax, ProcBlockSize)
	r.GotoIf(x86.Equal, &watched)
	r.MovImm(bits, unwatched)
	r.Bind(&watched)
	r.MovImm(rax, unix.SYS_FCNTL)
	r.MovImm(rsi, unix.F_GETFL)
	r.Call(layout.FreeGate)
	r.Load32(rcx, asm.Abs(layout.Arguments+statModeAt))
	r.DoImm32(asm.And, rcx, unix.S_IFMT)
	var direct asm.Label
	r.TestImm32(rax, unix.O_DIRECT)
	r.GotoIf(x86.NotEqual, &direct)
	r.DoImm32(asm.Or, bits, buffered)
	r.DoImm32(asm.Cmp, rcx, unix.S_IFREG)
	r.GotoIf(x86.NotEqual, &direct)
	r.DoImm32(asm.Or, bits, countsExactly)
	r.Bind(&direct)
	for _, kind := range []uint32{unix.S_IFREG, unix.S_IFDIR} {
		r.DoImm32(asm.Cmp, rcx, kind)
		r.GotoIf(x86.Equal, &immediate)
	}
	r.TestImm32(rax, unix.O_NONBLOCK)
	r.GotoIf(x86.Equal, &store)
	r.Bind(&immediate)
	r.DoImm32(asm.Or, bits, neverBlocks)
	r.Bind(&store)
	r.Lea32(rax, asm.Indexed(before, bits, 0, 0))
	r.Store32(descriptorWord(rdi), rax)
	r.Mov32(rax, bits)
	r.Ret()
}
