package disasm

import (
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

func TestText(t *testing.T) {
	symbol := func(addr uint64) (string, uint64) {
		if addr < 0x2000 {
			return "", 0
		}
		return "thing", 0x2000
	}
	for _, c := range []struct{ code, intel, att string }{
		{"f30f1efa", "endbr64", "endbr64"},
		{"c5f877", "vzeroupper", "vzeroupper"},
		{"e8fb0f0000", "call 0x2000 <thing>", "call 0x2000 <thing>"},
		{"75fe", "jne 0x1000", "jne 0x1000"},
		{"3effe0", "notrack jmp rax", "notrack jmp *%rax"},
		{"f348ab", "rep stosq", "rep stosq"},
		{"64f2a7", "fs repnz cmpsd", "fs repnz cmpsl"},
		{"f0ff4df8", "lock dec dword ptr [rbp-0x8]", "lock decl -0x8(%rbp)"},
		{"64488b042528000000", "mov rax, qword ptr fs:[0x28]", "mov %fs:0x28,%rax"},
		{"c5fd6f0500100000", "vmovdqa ymm0, ymmword ptr [rip+0x1000]  # 0x2008 <thing+0x8>",
			"vmovdqa 0x1000(%rip),%ymm0  # 0x2008 <thing+0x8>"},
		{"65c5f81000", "vmovups xmm0, xmmword ptr gs:[rax]", "vmovups %gs:(%rax),%xmm0"},
		{"62e17fc96f4601", "vmovdqu8 zmm16{k1}{z}, zmmword ptr [rsi+0x40]", "vmovdqu8 0x40(%rsi),%zmm16{%k1}{z}"},
		{"c4e2e9f7c1", "shlx rax, rcx, rdx", "shlx %rdx,%rcx,%rax"},
		{"8fe878c0c101", "(bytes 8f e8 78 c0 c1 01)", "(bytes 8f e8 78 c0 c1 01)"},
		{"06", "(bytes 06)", "(bytes 06)"},
		{"", "", ""},
	} {
		code, _ := hex.DecodeString(c.code)
		for att, want := range map[bool]string{false: c.intel, true: c.att} {
			if text, n := Text(code, 0x1000, att, symbol); text != want || n != len(code) {
				t.Errorf("%s: %q, length %d; want %q", c.code, text, n, want)
			}
		}
	}
}

func TestAgainstObjdump(t *testing.T) {
	for _, syntax := range []objdump.Syntax{objdump.Intel, objdump.ATT} {
		t.Run("real/"+string(syntax), func(t *testing.T) { compare(t, objdump.Real(t, syntax), syntax, 0.005) })
		t.Run("sweep/"+string(syntax), func(t *testing.T) { compare(t, objdump.Sweep(t, syntax), syntax, 0.4) })
	}
}

// compare allows no wrong text, and no text at all for a share of the instructions.
func compare(t *testing.T, lines []objdump.Line, syntax objdump.Syntax, share float64) {
	reported, count := map[string]bool{}, 0
	for _, l := range lines {
		mnemonic, _ := objdump.Split(l.Text)
		text, _ := Text(l.Code, l.PC, syntax == objdump.ATT, nil)
		if strings.HasPrefix(text, "(bytes") {
			count++
		} else if l.Code[0] != 0x9b && !reported[mnemonic] && !otherWording.MatchString(l.Text) && plain(text) != plain(l.Text) {
			reported[mnemonic] = true
			t.Errorf("%x: %s | %s", l.Code, text, l.Text)
		}
	}
	if float64(count) > share*float64(len(lines)) {
		t.Errorf("%d of %d instructions are shown as bytes", count, len(lines))
	}
}

// otherWording matches what objdump gives an alias, a size or a suffix that adds nothing.
var otherWording = regexp.MustCompile(`pclmul[lh]|xchg %?r?ax,%?r?ax|\(%dx\)|%db|sys(ret|exit)|l[sfg]s .*PTR|lsl .*rdx|invpcid|lddqu`)

// spellings removes the ways in which objdump words the same instruction differently.
var spellings = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`#.*| ptr|\+0x0\b|[+,]%?[er]iz[*,]\d`), ""},
	{regexp.MustCompile(`\b0x0\(`), "("},
	{regexp.MustCompile(`^(movs|cmps|stos|lods|scas|ins|outs|xlat)[bwdlq]?( $| .*([de]s:).*)`), "$1"},
	{regexp.MustCompile(`(\w+) bcst ([^,{]*)(\{1to\d+\})?`), "$1 $2"},
	{regexp.MustCompile(`\]\{1to\d+\}`), "]"},
	{regexp.MustCompile(`\b[cdes]s:([\[(0-])`), "$1"},
	{regexp.MustCompile(`\[(0x\w+)\]`), "$1"},
	{regexp.MustCompile(`ip\+0xffffffff(\w{8})|ip-0x\w+`), "ip-"},
	{regexp.MustCompile(`st\(0\)`), "st"},
	{regexp.MustCompile(`^(r[oc][lr]|s[ah][lr])([bwlq]?) \$0x1,`), "$1$2 "},
	{regexp.MustCompile(`oword`), "xmmword"},
	{regexp.MustCompile(`0x|[ ,]`), ""},
}

func plain(text string) string {
	mnemonic, operands := objdump.Split(strings.ToLower(text))
	text = mnemonic + " " + operands
	for _, s := range spellings {
		text = s.pattern.ReplaceAllString(text, s.with)
	}
	return text
}

func FuzzText(f *testing.F) {
	f.Add([]byte("\x62\xe1\x7f\xc9\x6f\x46\x01"), true)
	f.Add([]byte("\x67\xa1\x00\x00\x00\x80"), false)
	f.Fuzz(func(t *testing.T, code []byte, att bool) {
		if text, n := Text(code, 0x1000, att, nil); n > len(code) || (text == "" || n == 0) != (len(code) == 0) {
			t.Fatalf("%q, length %d", text, n)
		}
	})
}
