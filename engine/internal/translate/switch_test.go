package translate

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
)

func TestFindsTheCasesOfASwitch(t *testing.T) {
	unhex := func(text string) []byte {
		data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	for _, c := range []struct {
		name, code, entries string
		table               base.Addr
		want                []base.Addr
	}{
		// cmp eax, 2; ja; jmp [0x2000+rax*8]
		{"addresses", "83f802 7710 ff24c500200000", "2010000000000000 1010000000000000 2010000000000000", 0x2000, []base.Addr{0x1010, 0x1020}},
		// cmp al, 1; ja; lea rdx, [rip+0xff5]; movsxd rax, [rdx+rax*4]; add rax, rdx; jmp rax
		{"offsets", "3c01 7710 488d15f50f0000 48630482 4801d0 ffe0", "20f0ffff 10f0ffff", 0x2000, []base.Addr{0x1010, 0x1020}},
		{"no bound", "ff24c500200000", "", 0, nil},
		{"a tail call", "83f802 7710 ffe0", "", 0, nil},
	} {
		var steps []step
		for code, pc := unhex(c.code), base.Addr(0x1000); len(code) > 0; {
			var s step
			s.decode(pc, code)
			steps, code, pc = append(steps, s), code[s.Len:], s.end()
		}
		table, ok := switchAtEnd(steps)
		if entries := unhex(c.entries); ok != (c.want != nil) {
			t.Errorf("%s: found %v", c.name, ok)
		} else if ok && (table.Span != base.Span{Addr: c.table, Len: uint64(len(entries))} || !slices.Equal(table.targets(entries), c.want)) {
			t.Errorf("%s: the table %+v leads to %x", c.name, table, table.targets(entries))
		}
	}
}
