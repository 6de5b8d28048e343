package x86

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func decodeHex(t testing.TB, text string) *Inst {
	t.Helper()
	code, in := unhex(t, text), new(Inst)
	if err := Decode(code, in); err != nil || int(in.Len) != len(code) {
		t.Fatalf("%s: length %d, error %v", text, in.Len, err)
	}
	return in
}

var flowCases = []struct {
	code   string
	flow   Flow
	target base.Addr // from 0x1000
	ticks  bool
}{
	{"eb fe", Jump, 0x1000, true},
	{"eb ff", Jump, 0x1001, false},
	{"f2 e9 00 01 00 00", Jump, 0x1106, false},
	{"3e 75 f0", Branch, 0xff3, true},
	{"0f 8f 10 00 00 00", Branch, 0x1016, false},
	{"67 e3 fd", CountBranch, 0x1000, true},
	{"66 66 48 e8 00 00 00 00", Call, 0x1008, false},
	{"67 e8 00 ff ff ff", Call, 0xf06, true},
	{"3e ff e0", IndirectJump, 0, true},
	{"41 ff 54 24 08", IndirectCall, 0, true},
	{"f3 c3", Return, 0, true},
	{"0f 05", Syscall, 0, false},
	{"cc", Trap, 0, false},
	{"f1", Trap, 0, false},
	{"cd 03", Trap, 0, false},
	{"cd 21", Plain, 0, false},
	{"cd 80", Unsupported, 0, false},
	{"66 c3", Unsupported, 0, false},
	{"ff 28", Unsupported, 0, false},
	{"48 cf", Return, 0, true},
	{"cf", Unsupported, 0, false},
	{"c7 f8 00 00 00 00", Unsupported, 0, false},
	{"f0 eb fe", Plain, 0, false},
	{"9b", Plain, 0, false},
	{"0f 0b", Plain, 0, false},
	{"c5 f8 77", Plain, 0, false},
	{"f3 0f 1e fa", Plain, 0, false},
	{"0f 0f c1 9e", Plain, 0, false},
	{"66 0f 78 c0 01 02", Plain, 0, false},
	{"48 66 b8 01 00", Plain, 0, false},
	{"8f ea 78 10 c0 01 02 03 04", Plain, 0, false},
	{"62 f5 7c 48 58 c1", Plain, 0, false},
}

func TestFlow(t *testing.T) {
	for _, c := range flowCases {
		in := decodeHex(t, c.code)
		if in.Flow != c.flow || in.Ticks(0x1000) != c.ticks || c.target != 0 && in.Target(0x1000) != c.target {
			t.Errorf("%s: flow %d, target %#x, ticks %v", c.code, in.Flow, in.Target(0x1000), in.Ticks(0x1000))
		}
	}
	if in := decodeHex(t, "c2 00 80"); in.Rel != 0x8000 {
		t.Errorf("ret pops %d", in.Rel)
	}
}

func TestInvalid(t *testing.T) {
	for _, code := range []string{"06", "d5 00 00", "0f 04", "66 c5 f8 77", "c4 e0 78 00 c0", "62 f4 7c 08 00 c0",
		strings.Repeat("66", 15), strings.Repeat("66", 15) + "90", strings.Repeat("2e", 40)} {
		if err := Decode(unhex(t, code), new(Inst)); err != ErrInvalid {
			t.Errorf("%s: %v", code, err)
		}
	}
}

func TestFlagUse(t *testing.T) {
	for use, codes := range map[FlagUse][]string{
		FlagsIgnored:  {"48 89 c3", "48 8d 04 08", "90", "0f 1f 40 00", "b8 01 00 00 00", "0f b6 c0"},
		FlagsReplaced: {"48 39 c3", "85 c0", "83 c0 01", "31 c0", "f7 d8", "ff c9", "3c 01", "a8 01"},
		FlagsCompared: {"48 39 03", "80 38 00", "f6 00 01", "84 07"},
		FlagsOther:    {"8b 03", "11 c0", "83 d8 00", "01 03", "ff 00", "f7 f1", "ff d0", "d1 e0", "8d c0", "f0 39 c3", "f3 90"},
	} {
		for _, code := range codes {
			if got := decodeHex(t, code).FlagUse(); got != use {
				t.Errorf("%s: class %d, want %d", code, got, use)
			}
		}
	}
}

func TestRelocation(t *testing.T) {
	const d = " 11 22 33 44 "
	for _, c := range []struct{ name, code, absolute, withBase string }{
		{"mov", "8b 05" + d, "8b 04 25 00 10 00 00", "8b 06"},
		{"idle REX bits", "4b 8b 35" + d, "48 8b 34 25 00 10 00 00", "48 8b 37"},
		{"immediate", "66 81 3d" + d + "aa bb", "66 81 3c 25 00 10 00 00 aa bb", "66 81 3e aa bb"},
		{"bh", "8a 3d" + d, "8a 3c 25 00 10 00 00", "8a 3e"},
		{"cmpxchg16b", "f0 48 0f c7 0d" + d, "f0 48 0f c7 0c 25 00 10 00 00", "f0 48 0f c7 0e"},
		{"short VEX", "c5 fd 6f 05" + d, "c5 fd 6f 04 25 00 10 00 00", "c5 fd 6f 06"},
		{"mulx rsi, rdi", "c4 82 c3 f6 35" + d, "c4 e2 c3 f6 34 25 00 10 00 00", "c4 e2 c3 f6 33"},
		{"EVEX", "62 93 7d 48 25 05" + d + "96", "62 f3 7d 48 25 04 25 00 10 00 00 96", "62 f3 7d 48 25 06 96"},
		{"XOP", "8f 88 78 c0 05" + d + "01", "8f e8 78 c0 04 25 00 10 00 00 01", "8f e8 78 c0 06 01"},
		{"3DNow", "0f 0f 05" + d + "9e", "0f 0f 04 25 00 10 00 00 9e", "0f 0f 06 9e"},
		{"longest", "2e 2e 2e 2e 48 c7 05" + d + d, "", "2e 2e 2e 2e 48 c7 06" + d},
	} {
		in := decodeHex(t, c.code)
		got, ok := in.AppendAbsolute([]byte{0x90}, 0x1000)
		if ok != (c.absolute != "") || !bytes.Equal(got, unhex(t, "90"+c.absolute)) {
			t.Errorf("%s: absolute % x, %v", c.name, got, ok)
		}
		if got := in.AppendWithBase([]byte{0x90}, in.FreeReg()); !bytes.Equal(got, unhex(t, "90"+c.withBase)) {
			t.Errorf("%s: with a base % x", c.name, got)
		}
	}
	in := decodeHex(t, "67 4c 8d 0d 10 00 00 00")
	if dst, ok := in.LEA(); !ok || dst != R9 || in.RIPTarget(0x500001000) != 0x1018 {
		t.Errorf("lea to %d, %v, of %#x", dst, ok, in.RIPTarget(0x500001000))
	}
}

func FuzzDecode(f *testing.F) {
	for _, c := range flowCases {
		f.Add(unhex(f, c.code))
	}
	f.Add(unhex(f, "62 93 7d 48 25 05 11 22 33 44 96"))
	f.Add(unhex(f, "62 f2 7d 49 a0 44 88 01"))
	f.Fuzz(func(t *testing.T, code []byte) {
		var in, other Inst
		if Decode(code, &in) != nil {
			return
		}
		if err := Decode(code[:in.Len], &other); err != nil || other != in {
			t.Fatalf("the bytes after it matter: %v", err)
		}
		for n := range in.Len {
			if err := Decode(code[:n], &other); err != ErrTruncated {
				t.Fatalf("cut to %d bytes: %v", n, err)
			}
		}
		if spans := in.Writes(0, &Regs{Rcx: 3}, InitialXState); len(spans) > 0 && in.Store().Kind == NoStore {
			t.Fatalf("no store, yet it writes %v", spans)
		}
		if !in.Mem.RIP {
			return
		}
		err := Decode(in.AppendWithBase(nil, in.FreeReg()), &other)
		if err != nil || other.Mem.Base != in.FreeReg() || other.Op != in.Op || other.Imm() != in.Imm() {
			t.Fatalf("relocated to %+v, %v", other, err)
		}
	})
}
