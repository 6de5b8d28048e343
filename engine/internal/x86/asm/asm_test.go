package asm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

// listing is code, and what objdump should make of it.
type listing struct {
	Asm
	want []string
}

func (l *listing) is(format string, args ...any) {
	l.want = append(l.want, fmt.Sprintf(format, args...))
}

func (l *listing) check(t *testing.T) {
	t.Helper()
	source := ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", l.Buf), " ", ",") + "\n"
	lines := objdump.File(t, objdump.Assemble(t, source), objdump.ATT)
	for i, line := range lines[:min(len(lines), len(l.want))] {
		// A displacement of zero is needed with some bases, and objdump shows it only then.
		if got := strings.Replace(line.Text, " 0x0(", " (", 1); got != l.want[i] {
			t.Errorf("% x is %q, not %q", line.Code, got, l.want[i])
		}
	}
	if len(lines) != len(l.want) {
		t.Fatalf("%d instructions, not %d", len(lines), len(l.want))
	}
}

var names = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")

func TestEveryAddressingForm(t *testing.T) {
	var l listing
	for base := range x86.NoReg + 1 {
		for index := range x86.NoReg + 1 {
			if index == x86.RSP || base == x86.NoReg && index == x86.NoReg {
				continue
			}
			for i, disp := range []int32{0, 127, 128, -128, -129, -1 << 31} {
				dst, shift, text := (base+3*index+x86.Reg(i))%16, uint8(i%4), "("
				if base != x86.NoReg {
					text += "%" + names[base]
				}
				if index != x86.NoReg {
					text += fmt.Sprintf(",%%%s,%d", names[index], 1<<shift)
				}
				if disp != 0 {
					text = fmt.Sprintf("%#x", disp) + text
				}
				l.Load(dst, Indexed(base, index, shift, disp))
				l.is("mov %s),%%%s", text, names[dst])
			}
		}
	}
	l.check(t)
}

func TestEveryPairOfRegisters(t *testing.T) {
	var l listing
	for dst := range x86.NoReg {
		l.Push(dst)
		l.is("push %%%s", names[dst])
		l.Pop(dst)
		l.is("pop %%%s", names[dst])
		l.MovImm(dst, 1<<32)
		l.is("movabs $0x100000000,%%%s", names[dst])
		for src := range x86.NoReg {
			l.Mov(dst, src)
			l.is("mov %%%s,%%%s", names[src], names[dst])
		}
	}
	l.check(t)
}

func TestEveryInstruction(t *testing.T) {
	const rax, rcx, rsi, r9 = x86.RAX, x86.RCX, x86.RSI, x86.R9
	var l listing
	m := At(x86.R12, 8)
	for _, row := range []struct {
		emit func()
		want string // M stands for m
	}{
		{func() { l.Mov32(r9, rsi) }, "mov %esi,%r9d"},
		{func() { l.Low16(rcx, r9) }, "movzwl %r9w,%ecx"},
		{func() { l.Low8(r9, rcx) }, "movzbl %cl,%r9d"},
		{func() { l.Load(rax, Abs(0x7000_0000)) }, "mov 0x70000000,%rax"},
		{func() { l.Load(rax, x86.Mem{Base: r9, Index: x86.NoReg, Segment: x86.FS, Addr32: true}) }, "mov %fs:(%r9d),%rax"},
		{func() { l.Load(rax, x86.Mem{Base: x86.NoReg, Index: x86.NoReg, Segment: x86.GS, Disp: 16}) }, "mov %gs:0x10,%rax"},
		{func() { l.Load32(r9, m) }, "mov M,%r9d"},
		{func() { l.Load8(r9, m) }, "movzbl M,%r9d"},
		{func() { l.LoadSized(r9, m, 1, false) }, "movzbl M,%r9d"},
		{func() { l.LoadSized(r9, m, 1, true) }, "movsbq M,%r9"},
		{func() { l.LoadSized(r9, m, 2, false) }, "movzwl M,%r9d"},
		{func() { l.LoadSized(r9, m, 2, true) }, "movswq M,%r9"},
		{func() { l.LoadSized(r9, m, 4, false) }, "mov M,%r9d"},
		{func() { l.LoadSized(r9, m, 4, true) }, "movslq M,%r9"},
		{func() { l.LoadSized(r9, m, 8, true) }, "mov M,%r9"},
		{func() { l.LoadFar(1<<40, 8) }, "movabs 0x10000000000,%rax"},
		{func() { l.LoadFar(1<<40, 4) }, "movabs 0x10000000000,%eax"},
		{func() { l.Extend(rax, 1, true) }, "movsbq %al,%rax"},
		{func() { l.Extend(rax, 4, false) }, "mov %eax,%eax"},
		{func() { l.CompareAndSwap(m, r9) }, "lock cmpxchg %r9,M"},
		{func() { l.Mul(r9, rsi) }, "imul %rsi,%r9"},
		{func() { l.ShiftLeftByCL(r9) }, "shl %cl,%r9"},
		{func() { l.ShiftRightByCL(r9, true) }, "sar %cl,%r9"},
		{func() { l.MovFromVector(rax, 9) }, "movq %xmm9,%rax"},
		{func() { l.LoadFar8(1 << 40) }, "movabs 0x10000000000,%al"},
		{func() { l.Store(m, r9) }, "mov %r9,M"},
		{func() { l.Store32(m, r9) }, "mov %r9d,M"},
		{func() { l.Store8(m, rcx) }, "mov %cl,M"},
		{func() { l.StoreImm(m, -2) }, "movq $0xfffffffffffffffe,M"},
		{func() { l.StoreImm8(m, 0x80) }, "movb $0x80,M"},
		{func() { l.SwapBytes32(rcx); l.SwapBytes32(r9); l.ShiftRightSigned(r9, 3) }, "bswap %ecx; bswap %r9d; sar $0x3,%r9"},
		{func() { l.StoreImm32(m, 1<<31) }, "movl $0x80000000,M"},
		{func() { l.Lea(r9, m) }, "lea M,%r9"},
		{func() { l.Lea32(r9, m) }, "lea M,%r9d"},
		{func() { l.MovImm(r9, 1<<32-1) }, "mov $0xffffffff,%r9d"},
		{func() { l.MovIf(x86.Below, r9, rsi) }, "cmovb %rsi,%r9"},
		{func() { l.Neg(r9) }, "neg %r9"},
		{func() {
			l.PushImm(-1)
			l.PushMem(x86.Mem{Base: x86.NoReg, Index: x86.NoReg, RIP: true, Disp: int32(l.Here())})
		}, "push $0xffffffffffffffff; push -0x6(%rip)"},
		{func() { l.PushMem(At(x86.RCX, 8)); l.PopMem(At(x86.R9, 0)); l.Not(x86.RCX) }, "push 0x8(%rcx); pop (%r9); not %rcx"},
		{func() { l.PushFlags(); l.PopFlags(); l.ClearDirection() }, "pushf; popf; cld"},
		{func() { l.CopyBytes(); l.FillBytes() }, "rep movsb %ds:(%rsi),%es:(%rdi); rep stos %al,%es:(%rdi)"},
		{func() { l.Do(Add, r9, rsi); l.Do(Or, rsi, r9); l.Do(And, rax, rcx) }, "add %rsi,%r9; or %r9,%rsi; and %rcx,%rax"},
		{func() { l.DoMem(Sub, r9, m); l.DoMem32(Xor, r9, m); l.DoToMem32(Cmp, m, r9) }, "sub M,%r9; xor M,%r9d; cmp %r9d,M"},
		{func() { l.DoImm(Cmp, r9, -1); l.DoImm32(And, r9, 7) }, "cmp $0xffffffffffffffff,%r9; and $0x7,%r9d"},
		{func() { l.DoMemImm(Sub, m, 5); l.DecMem(m) }, "subq $0x5,M; decq M"},
		{func() { l.Test(r9, rsi); l.TestImm32(r9, 4); l.BitTest(m, r9) }, "test %r9,%rsi; test $0x4,%r9d; bt %r9,M"},
		{func() { l.MulImm32(r9, rsi, 3); l.ShiftRight(r9, 33) }, "imul $0x3,%esi,%r9d; shr $0x21,%r9"},
		{func() { l.FetchAdd(m, r9) }, "lock xadd %r9,M"},
		{func() { l.CRC(r9, m, 1); l.CRC(r9, m, 8) }, "crc32b M,%r9d; crc32q M,%r9"},
		{func() { l.FlagsToAX(); l.FlagsFromAX() }, "lahf; seto %al; add $0x7f,%al; sahf"},
		{func() { l.JumpMem(m); l.CallMem(m) }, "jmp *M; call *M"},
		{func() { l.Ret(); l.Syscall() }, "ret; syscall"},
		{func() { l.Nop(0); l.Nop(1); l.Nop(2); l.Nop(3); l.Nop(4) }, "nop; xchg %ax,%ax; nopl (%rax); nopl (%rax)"},
	} {
		row.emit()
		l.want = append(l.want, strings.Split(strings.ReplaceAll(row.want, "M", "0x8(%r12)"), "; ")...)
	}
	l.check(t)
}

func TestJumps(t *testing.T) {
	a := Asm{Origin: 0x7e80_0000_1000}
	var behind, ahead Label
	a.Bind(&behind)
	a.Goto(&ahead)
	a.GotoIf(x86.Less, &ahead)
	a.Gosub(&behind)
	a.Bind(&ahead)
	shorts := []Short{a.Skip(), a.SkipIf(x86.Equal), a.SkipIfRCXZero()}
	for _, s := range shorts {
		a.Land(s)
	}
	a.Aim(a.SkipUnlessRCXOne(), a.Origin)
	a.Jump(a.Origin - 0x1000)
	a.Call(0)
	a.Retarget(len(a.Buf), a.Here()+1)
	const want = "e90b000000 0f8c05000000 e8f0ffffff eb04 7402 e300 e2e8 e9e3efffff e801000000"
	if got := fmt.Sprintf("%x", a.Buf); got != strings.ReplaceAll(want, " ", "") {
		t.Fatalf("got %s, not %s", got, want)
	}
}

func TestTheReachOfAShortJump(t *testing.T) {
	for distance, reaches := range map[int64]bool{-129: false, -128: true, 127: true, 128: false} {
		a := Asm{Origin: 0x1000}
		target := uint64(0x1002 + distance)
		near, refused := a.Near(target), false
		func() {
			defer func() { refused = recover() != nil }()
			a.Aim(a.Skip(), target)
		}()
		if near != reaches || refused == reaches {
			t.Errorf("at %d bytes: near %t, refused %t", distance, near, refused)
		}
	}
}
