package disasm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine/internal/x86"
)

var (
	sizeNames = map[int]string{1: "byte ptr ", 2: "word ptr ", 4: "dword ptr ", 8: "qword ptr ", 10: "tbyte ptr ",
		16: "xmmword ptr ", 32: "ymmword ptr ", 64: "zmmword ptr "}
	sizeLetters  = map[int]string{1: "b", 2: "w", 4: "d", 8: "q"}
	segmentNames = [...]string{x86.FS: "fs", x86.GS: "gs"}
)

func (in *instruction) intel() string {
	var texts []string
	for _, o := range in.operands {
		switch o.kind {
		case general, special:
			texts = append(texts, o.name)
		case memory:
			texts = append(texts, in.intelMemory(o))
		default:
			texts = append(texts, fmt.Sprintf("%#x", o.value))
		}
	}
	return in.line(in.name, strings.Join(in.decorated(texts, ""), ", "))
}

func (in *instruction) intelMemory(o operand) string {
	from, index := in.addressRegisters(o)
	text := from
	if index != "" {
		text = strings.TrimPrefix(fmt.Sprintf("%s+%s*%d", from, index, 1<<in.Mem.Shift), "+")
	}
	if text == "" {
		text = fmt.Sprintf("%#x", in.absolute(o))
	} else if o.value != 0 {
		text += fmt.Sprintf("%+#x", int64(o.value))
	}
	return sizeNames[o.size] + in.segment("") + "[" + text + "]" + broadcast(o)
}

func (in *instruction) addressSize() int {
	if in.Mem.Addr32 {
		return 4
	}
	return 8
}

func (in *instruction) absolute(o operand) uint64 { return o.value & (1<<(8*in.addressSize()) - 1) }

func (in *instruction) addressRegisters(o operand) (from, index string) {
	index = o.name
	switch {
	case in.Mem.RIP && in.Mem.Addr32:
		from = "eip"
	case in.Mem.RIP:
		from = "rip"
	case in.Mem.Base != x86.NoReg:
		from = in.Mem.Base.Name(in.addressSize())
	}
	if in.Mem.Index != x86.NoReg {
		index = in.Mem.Index.Name(in.addressSize())
	}
	return from, index
}

func (in *instruction) segment(sigil string) string {
	if in.Mem.Segment == x86.Flat {
		return ""
	}
	return sigil + segmentNames[in.Mem.Segment] + ":"
}

func broadcast(o operand) string {
	if o.count == 0 {
		return ""
	}
	return fmt.Sprintf("{1to%d}", o.count)
}

// decorated adds the mask and the rounding mode to the operands' texts.
func (in *instruction) decorated(texts []string, sigil string) []string {
	if in.Mask != 0 {
		texts[0] += fmt.Sprintf("{%sk%d}", sigil, in.Mask)
	}
	if in.Zeroing {
		texts[0] += "{z}"
	}
	if in.rounding == "" {
		return texts
	}
	at := len(texts)
	if in.ImmLen > 0 && in.operands[at-1].kind == immediate || in.operands[at-1].kind == general && sigil != "" {
		at--
	}
	return slices.Insert(texts, at, in.rounding)
}

// line puts the prefixes that matter before an instruction.
func (in *instruction) line(name, operands string) string {
	var words []string
	add := func(wanted bool, word string) {
		if wanted && word != "" {
			words = append(words, word)
		}
	}
	unseenAddress := in.Scheme == legacy && in.isString() || in.Op == 0xd7 || in.Op == 0x1f7
	add(unseenAddress, segmentNames[in.Mem.Segment])
	add(in.Mem.Addr32 && (unseenAddress || strings.HasPrefix(name, "loop")), "addr32")
	add(in.Lock, "lock")
	add(in.isIndirect() && in.Bytes[0] == 0x3e, "notrack")
	add(in.IsRep(), in.repName())
	add(true, name)
	add(true, operands)
	return strings.Join(words, " ")
}

func (in *instruction) repName() string {
	switch {
	case in.Prefix == pF2:
		return "repnz"
	case in.Op&^9 == 0xa6: // cmps, scas
		return "repz"
	}
	return "rep"
}
