package x86

import "strconv"

var lowNames = [...]string{"ax", "cx", "dx", "bx", "sp", "bp", "si", "di"}

// Name returns the name of the register's low 1, 2, 4 or 8 bytes.
func (r Reg) Name(size int) string {
	switch {
	case r >= R8:
		return "r" + strconv.Itoa(int(r)) + [9]string{1: "b", 2: "w", 4: "d"}[size]
	case size == 1 && r < RSP:
		return lowNames[r][:1] + "l"
	case size == 1:
		return lowNames[r] + "l"
	}
	return [9]string{4: "e", 8: "r"}[size] + lowNames[r]
}
