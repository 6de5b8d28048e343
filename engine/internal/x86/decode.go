package x86

import (
	"encoding/binary"
	"errors"
	"strings"
)

// MaxLen is the length of the longest instruction.
const MaxLen = 15

// The errors of Decode.
var (
	ErrTruncated = errors.New("the code ends inside an instruction")
	ErrInvalid   = errors.New("not an x86-64 instruction")
)

// A window is long enough for every field after MaxLen prefixes, so lengths are checked once, at the end.
type window [32]byte

// firstBytes[16-n:] is a mask of n bytes.
var firstBytes = window([]byte(strings.Repeat("\xff", 16) + strings.Repeat("\x00", 16)))

// The REX bits. The other schemes' bits are brought to this form.
const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
	evexR // the fifth bit of ModRM.reg
)

// Decode decodes the instruction at the start of code.
// An undefined opcode whose length is plain from its neighbours decodes as Plain: it faults when run.
func Decode(code []byte, in *Inst) error {
	var w *window
	if len(code) >= len(w) {
		w = (*window)(code)
	} else {
		w = new(window)
		copy(w[:], code)
	}
	*in = Inst{}
	in.RM, in.Mem.Base, in.Mem.Index = NoReg, NoReg, NoReg
	n, ok := in.parse(w)
	switch {
	case n > len(code) && len(code) < MaxLen:
		return ErrTruncated
	case !ok || n > MaxLen:
		return ErrInvalid
	}
	in.Len = uint8(n)
	// Two masked words are quicker than a copy of varying length.
	le, mask := binary.LittleEndian, firstBytes[16-n:]
	le.PutUint64(in.Bytes[:], le.Uint64(w[:])&le.Uint64(mask))
	le.PutUint64(in.Bytes[7:], le.Uint64(w[7:])&le.Uint64(mask[7:]))
	// A lock prefix makes every transfer and query fault.
	if int(in.Op) < len(flows) && flows[in.Op] != Plain && in.Scheme == Legacy && !in.Lock {
		in.classify()
	}
	return nil
}

// parse fills in the fields and returns how many bytes it had to look at.
func (in *Inst) parse(w *window) (n int, ok bool) {
	var rex byte
	for ; oneByteShapes[w[n]] == prefixByte; n++ {
		if n == MaxLen {
			return n, false
		}
		rex = w[n]
		if rex&0xf0 != 0x40 {
			in.notePrefix(rex)
			rex = 0 // REX counts only just before the opcode
		}
	}
	if rex != 0 {
		rex &= 15
		in.HasREX, in.W = true, rex&rexW != 0
		in.extended, in.extendAt = true, uint8(n-1)
	}
	s := oneByteShapes[w[n]]
	switch {
	case s != escape:
		in.Op = Op(w[n])
		n++
	case w[n] == 0x0f:
		s, n = in.parseEscape(w, n+1)
	case w[n] == 0x8f && w[n+1]&0x1f < 8:
		in.Op, s = 0x8f, modRM
		n++
	case in.HasREX || in.Lock || in.Prefix != NoPrefix:
		return n + 1, false
	default:
		s, n, rex = in.parseVector(w, n)
	}
	if hasModRM[s] {
		n = in.parseModRM(w, n, rex, s == modRMNoMem)
	} else {
		in.RMField = uint8(in.Op)&7 | rex&rexB<<3
	}
	in.ImmLen = in.immediateLen(s)
	return n + int(in.ImmLen), s != undefined
}

func (in *Inst) notePrefix(b byte) {
	switch b {
	case 0x66:
		in.Has66 = true
		in.Prefix = max(in.Prefix, Prefix66)
	case 0x67:
		in.Mem.Addr32 = true
	case 0x64:
		in.Mem.Segment = FS
	case 0x65:
		in.Mem.Segment = GS
	case 0xf0:
		in.Lock = true
	case 0xf2:
		in.Prefix = PrefixF2
	case 0xf3:
		in.Prefix = PrefixF3
	}
}

// parseEscape reads the opcode that follows 0f.
func (in *Inst) parseEscape(w *window, n int) (shape, int) {
	switch w[n] {
	case 0x38:
		in.Op = 0x200 | Op(w[n+1])
		return modRM, n + 2
	case 0x3a:
		in.Op = 0x300 | Op(w[n+1])
		return modRMImm8, n + 2
	}
	in.Op = 0x100 | Op(w[n])
	if in.Op == 0x178 && (in.Prefix == Prefix66 || in.Prefix == PrefixF2) { // extrq, insertq
		return modRMImm16, n + 1
	}
	return twoByteShapes[w[n]], n + 1
}

// parseVector reads a VEX, XOP or EVEX prefix and the opcode after it.
func (in *Inst) parseVector(w *window, n int) (s shape, next int, rex byte) {
	first, second := w[n+1], w[n+2]
	rex, opMap := ^first>>5, first&0x1f
	in.Scheme, in.VectorLog, next = VEX, second>>2&1, n+4
	in.extended, in.extendAt = true, uint8(n+1)
	switch w[n] {
	case 0xc5:
		rex, opMap, second, next = rex&rexR, 1, first&0x7f, n+3
		in.VectorLog, in.extended = second>>2&1, false
	case 0x8f:
		in.Scheme = XOP
	case 0x62:
		third := w[n+3]
		rex, opMap, next = rex|^first&evexR, first&15, n+5
		in.Scheme, in.VectorLog, in.Mask, in.VField = EVEX, third>>5&3, third&7, ^third&8<<1
		in.Zeroing, in.Broadcast = third&0x80 != 0, third&0x10 != 0
		if second&4 == 0 {
			return undefined, n + 3, rex
		}
	}
	in.W, in.Prefix = second&0x80 != 0, Prefix(second&3)
	in.VField |= ^second >> 3 & 15
	in.Op = Op(opMap)<<8 | Op(w[next-1])
	s = vectorShapes[in.Scheme][opMap]
	switch in.Op {
	case 0x170, 0x171, 0x172, 0x173, 0x1c2, 0x1c4, 0x1c5, 0x1c6:
		s = modRMImm8
	case 0x177:
		s = bare
	case 0x290, 0x291, 0x292, 0x293, 0x2a0, 0x2a1, 0x2a2, 0x2a3, 0x2c6, 0x2c7:
		in.VSIB = true
	}
	if s == 0 {
		return undefined, n + 2, rex
	}
	return s, next, rex
}

func (in *Inst) parseModRM(w *window, n int, rex byte, noMem bool) int {
	in.ModRM, in.modRMAt = w[n], uint8(n)
	n++
	mod, rm := in.ModRM>>6, in.ModRM&7
	in.RegField = in.Digit() | rex&rexR<<1 | rex&evexR
	if mod == 3 || noMem {
		in.RMField = rm | rex&rexB<<3
		in.RM = Reg(in.RMField)
		if in.Scheme == EVEX {
			in.RMField |= rex & rexX << 3
		}
		return n
	}
	in.HasMem = true
	m, hasSIB := &in.Mem, rm == 4
	if hasSIB {
		sib := w[n]
		n++
		rm = sib & 7
		index := sib>>3&7 | rex&rexX<<2
		if in.VSIB {
			in.RMField, m.Shift = index|in.VField&16, sib>>6
		} else if Reg(index) != RSP {
			m.Index, m.Shift = Reg(index), sib>>6
		}
	}
	if mod == 0 && rm == 5 {
		m.RIP, mod = !hasSIB, 2
	} else {
		m.Base = Reg(rm | rex&rexB<<3)
	}
	switch mod {
	case 1:
		m.Disp = int32(int8(w[n]))
		n++
	case 2:
		m.Disp = int32(binary.LittleEndian.Uint32(w[n:]))
		n += 4
	}
	return n
}

func (in *Inst) immediateLen(s shape) uint8 {
	switch s {
	case immWord, modRMWord:
		return uint8(min(in.OperandSize(), 4))
	case immFull:
		return uint8(in.OperandSize())
	case immAddress:
		if in.Mem.Addr32 {
			return 4
		}
		return 8
	case modRMTest8:
		if in.Digit() < 2 {
			return 1
		}
	case modRMTest:
		if in.Digit() < 2 {
			return uint8(min(in.OperandSize(), 4))
		}
	}
	return fixedImmLen[s]
}
