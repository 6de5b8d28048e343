package x86

// A shape says what follows an opcode.
type shape = byte

const (
	bare       shape = '.'
	imm8       shape = 'b'
	imm16      shape = 'w'
	imm24      shape = 'e'
	immWord    shape = 'z' // 16 or 32 bits, by operand size
	immFull    shape = 'v' // 16, 32 or 64 bits, by operand size
	immAddress shape = 'o'
	modRM      shape = 'm'
	modRMImm8  shape = 'B'
	modRMImm16 shape = 'W'
	modRMImm32 shape = 'D'
	modRMWord  shape = 'Z'
	modRMTest8 shape = 't' // only test, of its group, has an immediate
	modRMTest  shape = 'T'
	modRMNoMem shape = 'r' // ModRM.mod is ignored
	prefixByte shape = 'p'
	escape     shape = '>'
	undefined  shape = 'x'
)

const oneByteShapes = "" +
	"mmmmbzxxmmmmbzx>" + // 00
	"mmmmbzxxmmmmbzxx" + // 10
	"mmmmbzpxmmmmbzpx" + // 20
	"mmmmbzpxmmmmbzpx" + // 30
	"pppppppppppppppp" + // 40
	"................" + // 50
	"xx>mppppzZbB...." + // 60
	"bbbbbbbbbbbbbbbb" + // 70
	"BZxBmmmmmmmmmmm>" + // 80
	"..........x....." + // 90
	"oooo....bz......" + // a0
	"bbbbbbbbvvvvvvvv" + // b0
	"BBw.>>BZe.w..bx." + // c0
	"mmmmxxx.mmmmmmmm" + // d0
	"bbbbbbbbzzxb...." + // e0
	"p.pp..tT......mm" //   f0

const twoByteShapes = "" +
	"mmmmx.....x.xm.B" + // 00
	"mmmmmmmmmmmmmmmm" + // 10
	"rrrrxxxxmmmmmmmm" + // 20
	"......x.>x>xxxxx" + // 30
	"mmmmmmmmmmmmmmmm" + // 40
	"mmmmmmmmmmmmmmmm" + // 50
	"mmmmmmmmmmmmmmmm" + // 60
	"BBBBmmm.mmxxmmmm" + // 70
	"zzzzzzzzzzzzzzzz" + // 80
	"mmmmmmmmmmmmmmmm" + // 90
	"...mBmxx...mBmmm" + // a0
	"mmmmmmmmmmBmmmmm" + // b0
	"mmBmBBBm........" + // c0
	"mmmmmmmmmmmmmmmm" + // d0
	"mmmmmmmmmmmmmmmm" + // e0
	"mmmmmmmmmmmmmmmm" //   f0

// vectorShapes gives the shape of a whole opcode map, by scheme. Map 1 has exceptions.
var vectorShapes = [...][32]shape{
	VEX:  {1: modRM, 2: modRM, 3: modRMImm8},
	EVEX: {1: modRM, 2: modRM, 3: modRMImm8, 5: modRM, 6: modRM},
	XOP:  {8: modRMImm8, 9: modRM, 10: modRMImm32},
}

var hasModRM = [256]bool{
	modRM: true, modRMImm8: true, modRMImm16: true, modRMImm32: true, modRMWord: true,
	modRMTest8: true, modRMTest: true, modRMNoMem: true,
}

var fixedImmLen = [256]uint8{imm8: 1, imm16: 2, imm24: 3, modRMImm8: 1, modRMImm16: 2, modRMImm32: 4}

// depends marks the opcodes in flows whose other fields decide.
const depends = Unsupported + 1

// flows gives the control flow of maps 0 and 1.
var flows = func() (t [0x200]Flow) {
	for cond := range 16 {
		t[0x70+cond], t[0x180+cond] = Branch, Branch
	}
	for flow, ops := range map[Flow][]Op{
		Jump:        {0xe9, 0xeb},
		CountBranch: {0xe0, 0xe1, 0xe2, 0xe3},
		Call:        {0xe8},
		Return:      {0xc2, 0xc3},
		Syscall:     {0x105},
		Trap:        {0xcc, 0xf1},
		Unsupported: {0xca, 0xcb, 0x134},
		depends:     {0xc7, 0xcd, iret, 0xff, 0x101, 0x103, 0x131, 0x1a2, 0x1c7},
	} {
		for _, op := range ops {
			t[op] = flow
		}
	}
	return t
}()
