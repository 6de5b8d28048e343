package dataflow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

// TestAgainstProcessor runs every opcode that this machine has, and checks Analyze, Writes and FlagUse by the outcome.
func TestAgainstProcessor(t *testing.T) {
	m, random := startMachine(t), rand.NewChaCha8([32]byte{})
	reported, ran := map[string]bool{}, 0
	for _, l := range objdump.Sweep(t, objdump.Intel) {
		mnemonic, _ := objdump.Split(l.Text)
		for round := range 4 {
			var in x86.Inst
			if x86.Decode(l.Code, &in) != nil || in.Flow != x86.Plain && in.Flow != x86.Query || reported[mnemonic] {
				break
			}
			if in.ImmLen == 1 {
				l.Code[len(l.Code)-1] = byte(random.Uint64()) >> (round & 2 * 2)
				m.must(x86.Decode(l.Code, &in))
			}
			before := m.randomState(&in, random, round)
			after := m.run(l.Code, before)
			if after == nil {
				if round > 0 {
					break
				}
				continue
			}
			ran++
			if err := check(m, &in, before, after); err != nil {
				reported[mnemonic] = true
				t.Errorf("%x (%s): %v", l.Code, l.Text, err)
			}
		}
	}
	if ran < 10000 {
		t.Errorf("only %d instructions ran", ran)
	}
}

// randomState aims the sweep's operands at the data. Odd rounds have small numbers, which compare equal with memory.
func (m *machine) randomState(in *x86.Inst, random *rand.ChaCha8, round int) *snapshot {
	const operandAt, statusAndDirection = 0x1000, 0xcd5
	le := binary.LittleEndian
	s := &snapshot{regs: m.blank, data: make([]byte, dataSize)}
	_, _ = random.Read(s.data[:2*operandAt])
	for r := range x86.NoReg {
		*s.regs.At(r) = random.Uint64()
	}
	r := &s.regs
	r.Rip, r.Eflags = codeAt, r.Eflags&^statusAndDirection|random.Uint64()&statusAndDirection
	r.Rbx, r.Rsp, r.Rbp, r.Rcx = dataAt+operandAt, dataAt+0x400, dataAt+0x600, r.Rcx%6
	r.Rsi, r.Rdi = dataAt+0x800, dataAt+0x800-20+r.Rdi%40
	if in.HasMem {
		r.Rsi = 1
	}
	if round&1 == 1 {
		r.Rax, r.Rdx = r.Rax%400-200, 0
		le.PutUint64(s.data[operandAt:], r.Rax)
		le.PutUint64(s.data[operandAt+8:], r.Rdx)
	}
	if in.Op == 0x1ae { // a state that can be restored
		le.PutUint32(s.data[operandAt+24:], 0x1f80)
		clear(s.data[operandAt+512:][:64])
		s.data[operandAt+512] = byte(random.Uint64() & x86.CPU{}.XCR0())
	}
	s.vectors = randomVectors(random)
	return s
}

// randomVectors goes by way of a signal frame in Intel's layout.
func randomVectors(random *rand.ChaCha8) x86.XState {
	const size, components = 2688, 0xe7
	le, frame := binary.LittleEndian, make([]byte, size+4)
	_, _ = random.Read(frame)
	copy(frame, x86.InitialXState()[:32])
	for at, word := range map[int]uint32{464: 0x46505853, 468: size + 4, 472: components, 476: 0, 480: size, 512: components, size: 0x46505845} {
		le.PutUint32(frame[at:], word)
	}
	return x86.FromSignalFrame(frame)
}

func (s *snapshot) state() State {
	return State{PC: codeAt, Regs: &s.regs, Vectors: func() x86.XState { return s.vectors }, Memory: s}
}

func (s *snapshot) bytes(p Place) []byte {
	data, _ := (&step{State: s.state()}).read(p)
	return data
}

func check(m *machine, in *x86.Inst, before, after *snapshot) error {
	effect := Analyze(in, before.state())
	places := []Place{{Memory, 0, dataAt, dataSize}}
	for n := range uint8(16) {
		places = append(places, InRegister(x86.Reg(n), 8), InVector(n, 64), InVector(16+n, 64))
	}
	for _, p := range places {
		if err := checkPlace(p, effect.Sources(p), before, after); err != nil {
			return fmt.Errorf("%w in %v", err, effect)
		}
	}
	var claimed []base.Span
	for _, w := range effect.Sources(places[0]) {
		if last := len(claimed) - 1; last >= 0 && claimed[last].End() == w.To.Span().Addr {
			claimed[last].Len += w.To.Len
		} else {
			claimed = append(claimed, w.To.Span())
		}
	}
	if spans := in.Writes(codeAt, &before.regs, before.state().Vectors); !slices.Equal(spans, claimed) {
		return fmt.Errorf("it writes %x, yet the effect is %v", spans, effect)
	}
	return checkFlags(m, in, before, after)
}

// checkPlace requires copies to be equal to their sources, and what is not written to stay.
func checkPlace(p Place, writes []Write, before, after *snapshot) error {
	want, got, end := before.bytes(p), after.bytes(p), p.At
	for _, w := range writes {
		if w.To.At < end {
			return fmt.Errorf("%v is written twice", w.To)
		}
		end = w.To.At + w.To.Len
		value := got[w.To.At-p.At:][:w.To.Len]
		switch w.How {
		case Copied:
			value = bytes.Repeat(before.bytes(w.From), int(w.To.Len))[:w.To.Len]
		case Extended:
			if len(bytes.Trim(value, "\x00\xff")) > 0 {
				return fmt.Errorf("%v is not an extension", w.To)
			}
		}
		copy(want[w.To.At-p.At:], value)
	}
	if bytes.Equal(want, got) {
		return nil
	}
	i := 0
	for want[i] == got[i] {
		i++
	}
	return fmt.Errorf("%v is wrong", p.part(uint64(i), 1))
}

// checkFlags runs the instruction again with the flags that a decrement changes inverted.
func checkFlags(m *machine, in *x86.Inst, before, after *snapshot) error {
	const changed = 0x8d4
	if in.FlagUse() == x86.FlagsOther {
		return nil
	}
	other, want := *before, after.regs
	other.regs.Eflags ^= changed
	if in.FlagUse() == x86.FlagsIgnored {
		want.Eflags ^= changed
	}
	if again := m.run(in.Bytes[:in.Len], &other); again == nil || again.regs != want {
		return fmt.Errorf("it is not in flag class %d", in.FlagUse())
	}
	return nil
}
