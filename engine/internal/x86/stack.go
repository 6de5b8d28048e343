package x86

import "slices"

// An opcode's roles say which fields of its instructions cannot name a general register that they write.
type roles uint8

const (
	regIsSafe   roles = 1 << iota // ModRM.reg
	rmIsSafe                      // ModRM.rm, or the opcode's low bits
	onlyVectors                   // all fields, in the schemes that have no integer instruction at that opcode
)

var rolesByOp = func() (t [0x400]roles) {
	for role, ops := range map[roles][]Op{
		regIsSafe: slices.Concat(opRange(0x80, 0x83), opRange(0xd0, 0xd3), []Op{
			0x00, 0x01, 0x08, 0x09, 0x20, 0x21, 0x28, 0x29, 0x30, 0x31, 0x88, 0x89, 0xc0, 0xc1, 0xf6, 0xf7, 0x1ba}),
		rmIsSafe:             {0x03, 0x2b, 0x8b},
		regIsSafe | rmIsSafe: slices.Concat(opRange(0x38, 0x3d), opRange(0xd8, 0xdf), []Op{0x84, 0x85}),
		onlyVectors: slices.Concat(opRange(0x110, 0x117), opRange(0x128, 0x12b), opRange(0x151, 0x176), opRange(0x1d8, 0x1fe),
			opRange(0x200, 0x2df), opRange(0x300, 0x313), opRange(0x318, 0x3df), []Op{0x12e, 0x12f, 0x17f, 0x1c2, 0x1c6, 0x1d4, 0x1d5, 0x1d6}),
	} {
		for _, op := range ops {
			t[op] = role
		}
	}
	return t
}()

// MayLowerStack reports whether the instruction might lower rsp other than as push and call do, which write where it
// then points. It errs towards true.
func (in *Inst) MayLowerStack() bool {
	const rsp, enter, leave, add = uint8(RSP), 0xc8, 0xc9, 0
	var role roles
	if int(in.Op) < len(rolesByOp) && in.Scheme != XOP {
		role = rolesByOp[in.Op]
	}
	switch {
	case in.Flow != Plain || role == onlyVectors:
		return false
	case in.Scheme != Legacy && in.VField&15 == rsp:
		return true
	case !in.HasModRM():
		return in.Op == enter || in.Op == leave || in.RMField == rsp && namesRegisterInOpcode(in.Op)
	case (in.Op == 0x81 || in.Op == 0x83) && in.W && in.Digit() == add && in.Imm() >= 0:
		return false
	}
	return role&regIsSafe == 0 && in.RegField&15 == rsp || role&rmIsSafe == 0 && !in.HasMem && in.RM == RSP
}

// namesRegisterInOpcode is true of pop, xchg with rax, mov of a constant and bswap.
func namesRegisterInOpcode(op Op) bool {
	return slices.Contains([]Op{0x58, 0x90, 0xb0, 0xb8, 0x1c8}, op&^7)
}
