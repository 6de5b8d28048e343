package disasm

import (
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/engine/internal/x86"
)

// readByLibrary reads the instruction with x86asm, and reports whether its answer can be trusted.
func (in *instruction) readByLibrary() bool {
	if in.Scheme == x86.XOP || in.Op.Map() > 3 { // x86asm would take these for other instructions
		return false
	}
	lib, err := x86asm.Decode(in.libraryBytes(), 64)
	if err != nil || lib.Op == 0 || lib.Len != len(in.libraryBytes()) || in.ignoredSelector(lib) {
		return false
	}
	in.name = strings.ToLower(lib.Op.String())
	for i, arg := range lib.Args {
		// x86asm lists the mask among the operands.
		if arg != nil && (i != 1 || in.Mask == 0 || arg != x86asm.K0+x86asm.Reg(in.Mask)) {
			in.operands = append(in.operands, in.convert(arg, lib))
		}
	}
	return in.mend(lib)
}

// libraryBytes leaves out the segment and address-size prefixes of a vector instruction, which x86asm cannot read past.
func (in *instruction) libraryBytes() []byte {
	code := in.Bytes[:in.Len]
	for in.Scheme != legacy && code[0] != 0x62 && code[0]&^1 != 0xc4 {
		code = code[1:]
	}
	return code
}

// ignoredSelector reports whether x86asm passed over a prefix that may select an instruction it does not know.
func (in *instruction) ignoredSelector(lib x86asm.Inst) bool {
	if in.Scheme != legacy || in.Op.Map() == 0 || in.Flow == x86.Branch || in.Prefix == none {
		return false
	}
	if in.Op == 0x1ae || in.Op == 0x101 {
		return in.HasMem || !strings.HasSuffix(lib.Op.String(), "SBASE")
	}
	for _, p := range lib.Prefix {
		if b := byte(p); (b == 0xf2 || b == 0xf3) && p&x86asm.PrefixImplicit == 0 {
			return true
		}
	}
	return false
}

func (in *instruction) convert(arg x86asm.Arg, lib x86asm.Inst) operand {
	switch a := arg.(type) {
	case x86asm.Reg:
		return register(a)
	case x86asm.Imm:
		return operand{kind: immediate, value: uint64(a) & (1<<(8*in.immediateSize()) - 1)}
	case x86asm.Mem:
		o := operand{kind: memory, size: lib.MemBytes, value: uint64(in.Mem.Disp)}
		if in.Scheme == x86.EVEX || !in.HasMem { // scaled, or a whole address
			o.value = uint64(a.Disp)
		}
		if in.VSIB {
			o.name = register(a.Index).name
		}
		return o
	}
	return operand{kind: address, value: uint64(in.Target(in.pc))}
}

// immediateSize returns the size that an immediate is extended to.
func (in *instruction) immediateSize() int {
	switch {
	case in.Op == 0x68 || in.Op == 0x6a:
		return in.StackSize()
	case in.ImmLen > 1 || in.Op == 0x83 || in.Op == 0x6b:
		return in.OperandSize()
	}
	return 1
}

var registerSeries = []struct {
	first, last x86asm.Reg
	format      string
}{
	{x86asm.F0, x86asm.F7, "st(%d)"},
	{x86asm.M0, x86asm.M7, "mm%d"},
	{x86asm.X0, x86asm.X31, "xmm%d"},
	{x86asm.Y0, x86asm.Y31, "ymm%d"},
	{x86asm.Z0, x86asm.Z31, "zmm%d"},
}

func register(r x86asm.Reg) operand {
	switch {
	case r >= x86asm.AH && r <= x86asm.BH:
		return operand{kind: general, name: strings.ToLower(r.String()), size: 1}
	case r >= x86asm.AL && r < x86asm.AH:
		return generalRegister(uint8(r-x86asm.AL), 1)
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return generalRegister(uint8(r-x86asm.SPB)+4, 1)
	case r >= x86asm.AX && r <= x86asm.R15:
		return generalRegister(uint8(r-x86asm.AX)%16, 2<<((r-x86asm.AX)/16))
	}
	for _, s := range registerSeries {
		if r >= s.first && r <= s.last {
			return operand{kind: special, name: fmt.Sprintf(s.format, r-s.first)}
		}
	}
	return operand{kind: special, name: strings.ToLower(r.String())}
}
