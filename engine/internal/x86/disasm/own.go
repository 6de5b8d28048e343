package disasm

import (
	"strconv"

	"github.com/ttd/ttd/engine/internal/x86"
)

// A form is an instruction that x86asm lacks or misreads. Its operands are letters:
//
//	r v m   the general register in ModRM.reg, in vvvv, and ModRM.rm or memory; 32 bits, or 64 with W
//	n q     the register in ModRM.rm, at the operand size and at 64 bits
//	x y     the xmm register in ModRM.reg, and in ModRM.rm or memory
//	b M a   a byte of memory; memory with no size; ModRM.reg holding an address
//	i 0     an immediate byte; xmm0
type form struct {
	scheme   x86.Scheme
	prefix   x86.Prefix
	op       x86.Op
	modRM    int // a digit, a whole ModRM byte, or anyModRM
	name     string
	operands string
}

const (
	anyModRM            = -1
	legacy, vex         = x86.Legacy, x86.VEX
	none, p66, pF3, pF2 = x86.NoPrefix, x86.Prefix66, x86.PrefixF3, x86.PrefixF2
)

var forms = []form{
	{legacy, pF3, 0x11e, 0xfa, "endbr64", ""},
	{legacy, pF3, 0x11e, 0xfb, "endbr32", ""},
	{legacy, pF3, 0x11e, 1, "rdssp", "n"},
	{legacy, pF3, 0x1ae, 5, "incssp", "n"},
	{legacy, none, 0x101, 0xe8, "serialize", ""},
	{legacy, none, 0x101, 0xee, "rdpkru", ""},
	{legacy, none, 0x101, 0xef, "wrpkru", ""},
	{legacy, none, 0x101, 0xfc, "clzero", ""},
	{legacy, none, 0x101, 0xfd, "rdpru", ""},
	{legacy, none, 0x1c7, 6, "rdrand", "n"},
	{legacy, p66, 0x1c7, 6, "rdrand", "n"},
	{legacy, none, 0x1c7, 7, "rdseed", "n"},
	{legacy, p66, 0x1c7, 7, "rdseed", "n"},
	{legacy, pF3, 0x1c7, 7, "rdpid", "q"},
	{legacy, p66, 0x1ae, 6, "clwb", "b"},
	{legacy, p66, 0x1ae, 7, "clflushopt", "b"},
	{legacy, none, 0x10d, 0, "prefetch", "b"},
	{legacy, none, 0x1b9, anyModRM, "ud1", "rm"},
	{legacy, none, 0x1ff, anyModRM, "ud0", "rm"},
	{legacy, p66, 0x2f6, anyModRM, "adcx", "rm"},
	{legacy, pF3, 0x2f6, anyModRM, "adox", "rm"},
	{legacy, p66, 0x2f8, anyModRM, "movdir64b", "aM"},
	{legacy, none, 0x2f9, anyModRM, "movdiri", "mr"},
	{legacy, none, 0x2c8, anyModRM, "sha1nexte", "xy"},
	{legacy, none, 0x2c9, anyModRM, "sha1msg1", "xy"},
	{legacy, none, 0x2ca, anyModRM, "sha1msg2", "xy"},
	{legacy, none, 0x2cb, anyModRM, "sha256rnds2", "xy0"},
	{legacy, none, 0x2cc, anyModRM, "sha256msg1", "xy"},
	{legacy, none, 0x2cd, anyModRM, "sha256msg2", "xy"},
	{legacy, none, 0x3cc, anyModRM, "sha1rnds4", "xyi"},
	{legacy, p66, 0x2cf, anyModRM, "gf2p8mulb", "xy"},
	{legacy, p66, 0x3ce, anyModRM, "gf2p8affineqb", "xyi"},
	{legacy, p66, 0x3cf, anyModRM, "gf2p8affineinvqb", "xyi"},
	{vex, none, 0x2f2, anyModRM, "andn", "rvm"},
	{vex, none, 0x2f3, 1, "blsr", "vm"},
	{vex, none, 0x2f3, 2, "blsmsk", "vm"},
	{vex, none, 0x2f3, 3, "blsi", "vm"},
	{vex, none, 0x2f5, anyModRM, "bzhi", "rmv"},
	{vex, pF3, 0x2f5, anyModRM, "pext", "rvm"},
	{vex, pF2, 0x2f5, anyModRM, "pdep", "rvm"},
	{vex, pF2, 0x2f6, anyModRM, "mulx", "rvm"},
	{vex, none, 0x2f7, anyModRM, "bextr", "rmv"},
	{vex, p66, 0x2f7, anyModRM, "shlx", "rmv"},
	{vex, pF3, 0x2f7, anyModRM, "sarx", "rmv"},
	{vex, pF2, 0x2f7, anyModRM, "shrx", "rmv"},
	{vex, pF2, 0x3f0, anyModRM, "rorx", "rmi"},
}

// readOwn reads the instruction if it is one of the forms.
func (in *instruction) readOwn() bool {
	if in.Scheme == vex && in.Op == 0x177 {
		in.name = [...]string{"vzeroupper", "vzeroall"}[in.VectorLog]
		return true
	}
	for _, f := range forms {
		if f.op == in.Op && f.scheme == in.Scheme && f.prefix == in.Prefix && in.VectorLog == 0 &&
			(f.modRM == anyModRM || f.modRM == int(in.Digit()) || f.modRM == int(in.ModRM) && f.modRM > 7) && in.readForm(f) {
			return true
		}
	}
	return false
}

func (in *instruction) readForm(f form) bool {
	var operands []operand
	for _, letter := range f.operands {
		o, ok := in.formOperand(letter)
		if !ok {
			return false
		}
		operands = append(operands, o)
	}
	in.name, in.operands = f.name, operands
	if f.name == "rdssp" || f.name == "incssp" {
		in.name += sizeLetters[in.OperandSize()]
	}
	return true
}

func (in *instruction) formOperand(letter rune) (o operand, ok bool) {
	size := max(in.OperandSize(), 4)
	if memorySize, allowed := map[rune]int{'m': size, 'y': 16, 'b': 1, 'M': 0}[letter]; allowed && in.HasMem {
		return operand{kind: memory, size: memorySize, value: uint64(in.Mem.Disp)}, true
	}
	switch letter {
	case 'r':
		return generalRegister(in.RegField, size), true
	case 'a':
		return generalRegister(in.RegField, in.addressSize()), true
	case 'v':
		return generalRegister(in.VField, size), true
	case 'm':
		return generalRegister(in.RMField, size), true
	case 'n':
		return generalRegister(in.RMField, in.OperandSize()), !in.HasMem
	case 'q':
		return generalRegister(in.RMField, 8), !in.HasMem
	case 'x':
		return xmm(in.RegField), true
	case 'y':
		return xmm(in.RMField), true
	case '0':
		return xmm(0), true
	case 'i':
		return operand{kind: immediate, value: uint64(uint8(in.Imm()))}, true
	}
	return o, false
}

func xmm(n uint8) operand { return operand{kind: special, name: "xmm" + strconv.Itoa(int(n))} }

func generalRegister(n uint8, size int) operand {
	return operand{kind: general, name: x86.Reg(n).Name(size), size: size}
}
