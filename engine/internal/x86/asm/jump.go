package asm

import "github.com/ttd/ttd/engine/internal/x86"

func (a *Asm) JumpMem(m x86.Mem) { a.mem(w32, 0xff, 4, m) }
func (a *Asm) CallMem(m x86.Mem) { a.mem(w32, 0xff, 2, m) }
func (a *Asm) Ret()              { a.Bytes(0xc3) }
func (a *Asm) Syscall()          { a.Bytes(0x0f, 0x05) }

// Jump, JumpIf and Call end in a 32-bit displacement, which Retarget can change.

func (a *Asm) Jump(target uint64) {
	a.Bytes(0xe9)
	a.relative(target)
}

// HideJump begins a no-op whose SIB byte and displacement are the Jump that must follow.
func (a *Asm) HideJump() { a.Bytes(0x0f, 0x1f, 0x84) }

func (a *Asm) JumpIf(c x86.Cond, target uint64) {
	a.Bytes(0x0f, 0x80|byte(c))
	a.relative(target)
}

func (a *Asm) Call(target uint64) {
	a.Bytes(0xe8)
	a.relative(target)
}

// Retarget points the transfer that ends at an offset in Buf at target.
func (a *Asm) Retarget(end int, target uint64) { a.Patch32(end, uint32(target-a.Origin-uint64(end))) }

// Nop fills up to four bytes with one instruction.
func (a *Asm) Nop(size int) {
	a.Bytes([...][]byte{{}, {0x90}, {0x66, 0x90}, {0x0f, 0x1f, 0}, {0x0f, 0x1f, 0x40, 0}}[size]...)
}

// Short is a two-byte jump that waits for its target: the offset in Buf at which it ends.
type Short int

// Near reports whether a two-byte jump from here would reach target.
func (a *Asm) Near(target uint64) bool { return fits8(int64(target - a.Here() - 2)) }

// Skip starts a short jump.
func (a *Asm) Skip() Short { return a.short(0xeb) }

// SkipIf starts a short conditional jump.
func (a *Asm) SkipIf(c x86.Cond) Short { return a.short(0x70 | byte(c)) }

// SkipIfRCXZero starts a jrcxz, the one conditional jump that needs no flags.
func (a *Asm) SkipIfRCXZero() Short { return a.short(0xe3) }

// SkipUnlessRCXOne starts a loop instruction: it decrements rcx and jumps unless that gives zero.
func (a *Asm) SkipUnlessRCXOne() Short { return a.short(0xe2) }

func (a *Asm) short(op byte) Short {
	a.Bytes(op, 0)
	return Short(len(a.Buf))
}

// Land makes a short jump lead here.
func (a *Asm) Land(s Short) { a.Aim(s, a.Here()) }

// Aim gives a short jump its target.
func (a *Asm) Aim(s Short, target uint64) {
	distance := int64(target - a.Origin - uint64(s))
	if !fits8(distance) {
		panic("asm: a short jump is out of range")
	}
	a.Buf[s-1] = byte(distance)
}

// Label is a place in a routine that may be jumped to before it is bound. The zero value is ready for use.
type Label struct {
	Addr uint64
	uses []int
}

// Bind puts the label here.
func (a *Asm) Bind(l *Label) {
	l.Addr = a.Here()
	for _, end := range l.uses {
		a.Retarget(end, l.Addr)
	}
}

// Goto jumps to a label.
func (a *Asm) Goto(l *Label) {
	a.Jump(l.Addr)
	l.uses = append(l.uses, len(a.Buf))
}

// GotoIf jumps to a label on a condition.
func (a *Asm) GotoIf(c x86.Cond, l *Label) {
	a.JumpIf(c, l.Addr)
	l.uses = append(l.uses, len(a.Buf))
}

// Gosub calls a label.
func (a *Asm) Gosub(l *Label) {
	a.Call(l.Addr)
	l.uses = append(l.uses, len(a.Buf))
}
