package record

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

const vdsoName = "[vdso]"

// vdso is the kernel's vDSO with each function that reads kernel memory replaced by its system call.
// The program gets a private copy, so the recording holds the code that really ran.
type vdso struct {
	image, original []byte
	stubs           []base.Span // by offset
	clockCode       []byte      // for the fast path, or nil
}

// callStub is mov $number, %eax; syscall; ret.
func callStub(number uint32) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte{0xb8}, number), 0x0f, 0x05, 0xc3)
}

var vdsoStubs = map[string][]byte{
	"__vdso_clock_gettime": callStub(unix.SYS_CLOCK_GETTIME),
	"__vdso_clock_getres":  callStub(unix.SYS_CLOCK_GETRES),
	"__vdso_gettimeofday":  callStub(unix.SYS_GETTIMEOFDAY),
	"__vdso_time":          callStub(unix.SYS_TIME),
	"__vdso_getcpu":        callStub(unix.SYS_GETCPU),
	// It denies the query for its state's size, so that callers keep no state that the kernel may drop.
	"__vdso_getrandom": slices.Concat(
		[]byte{0x49, 0x83, 0xf8, 0xff, 0x74, 0x08}, // cmp $-1, %r8; je past the stub
		callStub(unix.SYS_GETRANDOM),
		[]byte{0x48, 0xc7, 0xc0, 0xda, 0xff, 0xff, 0xff, 0xc3}), // mov $-ENOSYS, %rax; ret
}

// vdsoAnswers reports whether the kernel's vDSO would have spared the call that a stub makes.
func vdsoAnswers(c syscalls.Call) bool {
	if c.Number != unix.SYS_CLOCK_GETTIME && c.Number != unix.SYS_CLOCK_GETRES {
		return true
	}
	return slices.Contains([]int32{unix.CLOCK_REALTIME, unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_REALTIME_COARSE,
		unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME, unix.CLOCK_TAI}, int32(c.Args[0]))
}

// patchVDSO returns a copy of a vDSO that has the stubs. Its file offsets are its addresses.
func patchVDSO(original []byte) (vdso, error) {
	const alignment = 16 // of functions, so a short one has padding to spare
	file, err := elf.NewFile(bytes.NewReader(original))
	if err != nil {
		return vdso{}, err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return vdso{}, err
	}
	frames := file.Section(".eh_frame")
	if frames == nil {
		return vdso{}, errors.New("it has no frame table")
	}
	image := bytes.Clone(original)
	var stubs []base.Span
	for _, symbol := range symbols {
		stub := vdsoStubs[symbol.Name]
		if stub == nil {
			continue
		}
		if symbol.Value+uint64(len(stub)) > (symbol.Value+symbol.Size+alignment-1)&^(alignment-1) {
			return vdso{}, fmt.Errorf("%s has only %d bytes", symbol.Name, symbol.Size)
		}
		copy(image[symbol.Value:], stub)
		span := base.Span{Addr: base.Addr(symbol.Value), Len: uint64(len(stub))}
		makeFrameless(image[:frames.Offset+frames.Size], frames.Offset, span)
		stubs = append(stubs, span)
	}
	return vdso{image: image, original: original, stubs: stubs, clockCode: fastpath.ClockCode(original, file.Section(".text"), symbols)}, nil
}

// makeFrameless empties the unwinding rules of the function that starts with a stub, which leaves those of a
// function's first instruction. The table runs from at to the end of image.
func makeFrameless(image []byte, at uint64, stub base.Span) {
	const ownerAt, startAt, lengthAt, rulesAt = 4, 8, 12, 17 // in an entry with 32-bit relative addresses
	le := binary.LittleEndian
	for at+rulesAt <= uint64(len(image)) {
		entry := image[at:]
		entry = entry[:min(4+int(le.Uint32(entry)), len(entry))]
		if len(entry) >= rulesAt && le.Uint32(entry[ownerAt:]) != 0 && uint32(at)+startAt+le.Uint32(entry[startAt:]) == uint32(stub.Addr) {
			le.PutUint32(entry[lengthAt:], max(le.Uint32(entry[lengthAt:]), uint32(stub.Len)))
			clear(entry[rulesAt:])
		}
		at += uint64(len(entry))
	}
}

// installVDSO patches a process's vDSO, and returns its mapping.
func (img *image) installVDSO(a area) trace.MapOp {
	r, mem := img.rec, img.Mem
	if r.vdso.image == nil {
		original := make([]byte, a.Len)
		mem.Load(a.Addr, original)
		patched, err := patchVDSO(original)
		if err != nil {
			tracee.Fail("cannot record with this kernel's vDSO: %w", err)
		}
		r.vdso = patched
		r.cache.SetClockCode(patched.clockCode)
	}
	if _, err := mem.WriteMemory(a.Addr, r.vdso.image); err != nil {
		mem.Load(a.Addr, make([]byte, 1)) // it unwinds if the process has been killed
		tracee.Fail("cannot redirect the vDSO: %w", err)
	}
	// It is stored each time, as a flight recorder may have dropped it.
	blob, err := r.writer.StorePages(a.Len, func(yield func(uint64, []byte) bool) { yield(0, r.vdso.image) })
	tracee.Check(err)
	img.vdsoAt = a.Span
	op := change(trace.Map, a.Span)
	op.Prot, op.Attrs, op.Blob, op.Name = a.prot, trace.WholeFile, blob, vdsoName
	return op
}

// clockMoves takes the kernel's clock data, which no replay could give the program, to where only the fast path reads it.
func clockMoves(areas []area) (moves []tracee.Move) {
	vdso := slices.IndexFunc(areas, area.isVDSO)
	for _, a := range areas[:max(vdso, 0)] {
		if below := areas[vdso].Addr - a.Addr; strings.HasPrefix(a.name, "[vvar") {
			if below > layout.ClockDataSize {
				return nil
			}
			moves = append(moves, tracee.Move{From: a.Span, To: layout.ClockCode - below})
		}
	}
	return moves
}
