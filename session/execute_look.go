package session

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

func (c *call) print() error {
	v, err := c.Evaluate(c.ctx, c.arguments)
	c.answer.fields = object{}.text("value", v.Value).text("type", v.Type)
	c.answer.text = say("%s = %s", c.arguments, v.Value)
	if strings.HasPrefix(v.Value, "0x") && v.Type != "" {
		c.answer.text = say("%s = (%s) %s", c.arguments, v.Type, v.Value)
	}
	return err
}

func (c *call) locals() error {
	all, err := c.Locals(c.ctx)
	c.answer.fields = list("variables", all, func(v Variable) object {
		return object{}.text("name", v.Name).text("type", v.Type).text("value", v.Value)
	})
	c.answer.text = orElse("no variables", all, func(v Variable) []string { return []string{v.Name + " = " + v.Value} })
	return err
}

const maxBacktrace = 10_000

func (c *call) backtrace() error {
	limit, err := c.count(maxBacktrace, 30)
	if err != nil {
		return err
	}
	frames, note, err := c.Frames(c.ctx, int(limit))
	selected := c.State().Frame.Number
	c.answer.fields = list("frames", frames, object(nil).frame).optional("note", note)
	c.answer.text = func() string {
		return table(frames, func(f Frame) []string {
			return []string{fmt.Sprintf("%s #%d", mark(f.Number == selected), f.Number), frameText(f)}
		}) + note
	}
	return err
}

func frameText(f Frame) string {
	switch {
	case f.Signal:
		return "<signal handler called>"
	case f.Inlined:
		return locationText(f.Location) + " (inlined)"
	}
	return locationText(f.Location)
}

func (c *call) listSource() error {
	const around = 5
	state, err := c.Where(c.ctx)
	if err != nil {
		return err
	}
	at := state.Frame.Location
	if c.arguments != "" {
		found, err := c.Resolve(c.ctx, c.arguments)
		if err != nil {
			return err
		}
		if len(found) > 0 {
			at = found[0]
		}
	}
	if at.Line == 0 {
		return errors.New("there is no line information here; `disassemble` shows the code")
	}
	source, err := c.Source(at.File)
	if err != nil {
		return err
	}
	first := min(max(at.Line-around, 1), len(source.Lines)+1)
	lines := source.Lines[first-1 : min(at.Line+around, len(source.Lines))]
	c.answer.fields = object{}.text("file", at.File).integer("first", first).texts("lines", lines).optional("note", source.Warning)
	c.answer.text = func() (text string) {
		for n, line := range lines {
			text += fmt.Sprintf("%s %d\t%s\n", mark(first+n == at.Line), first+n, line)
		}
		return text + source.Warning
	}
	return nil
}

type register struct {
	name  string
	value uint64
}

func generalRegisters(r Registers) []register {
	return []register{
		{"rax", r.Rax}, {"rbx", r.Rbx}, {"rcx", r.Rcx}, {"rdx", r.Rdx}, {"rsi", r.Rsi}, {"rdi", r.Rdi}, {"rbp", r.Rbp}, {"rsp", r.Rsp},
		{"r8", r.R8}, {"r9", r.R9}, {"r10", r.R10}, {"r11", r.R11}, {"r12", r.R12}, {"r13", r.R13}, {"r14", r.R14}, {"r15", r.R15},
		{"rip", r.Rip}, {"eflags", r.Eflags}, {"fs_base", r.FSBase}, {"gs_base", r.GSBase},
	}
}

// vectorText shows a register as one number.
func vectorText(v Vector) string {
	data := slices.Clone(v.Bytes)
	slices.Reverse(data)
	return "0x" + hex.EncodeToString(data)
}

func flagsText(eflags uint64) string {
	var set []string
	for bit, name := range []string{0: "CF", 2: "PF", 4: "AF", 6: "ZF", 7: "SF", 8: "TF", 9: "IF", 10: "DF", 11: "OF"} {
		if name != "" && eflags>>bit&1 != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, " ")
}

func (c *call) registers() error {
	regs, err := c.Registers(c.ctx, 0)
	if err != nil {
		return err
	}
	vectors, err := c.Vectors(c.ctx, 0)
	if err != nil {
		return err
	}
	general := generalRegisters(regs)
	var fields object
	var values []uint64
	for _, r := range general {
		fields, values = fields.hex(r.name, r.value), append(values, r.value)
	}
	for _, v := range vectors {
		fields = fields.text(v.Name, vectorText(v))
	}
	meanings, err := c.Explain(c.ctx, values...)
	c.answer.fields = object{}.object("registers", fields)
	c.answer.text = func() string {
		return table(general, func(r register) []string {
			meaning := meanings[slices.Index(general, r)]
			if r.name == "eflags" {
				meaning = flagsText(r.value)
			}
			return []string{r.name, fmt.Sprintf("%#x", r.value), meaning}
		}) + table(vectorsInUse(vectors), func(v Vector) []string { return []string{fmt.Sprintf("%-7s", v.Name), vectorText(v)} })
	}
	return err
}

// vectorsInUse leaves out the registers that are zero, and gives each vector at the least width that holds it.
func vectorsInUse(all []Vector) []Vector {
	used := map[string]int{}
	size := func(v Vector) int { return len(strings.TrimRight(string(v.Bytes), "\x00")) }
	for _, v := range all {
		used[v.Name[1:]] = max(used[v.Name[1:]], size(v))
	}
	return slices.DeleteFunc(slices.Clone(all), func(v Vector) bool {
		if !strings.HasPrefix(v.Name[1:], "mm") {
			return size(v) == 0
		}
		need := used[v.Name[1:]]
		return need == 0 || need > len(v.Bytes) || len(v.Bytes) > 16 && need <= len(v.Bytes)/2
	})
}

func (c *call) memory() error {
	gap := strings.LastIndexFunc(c.arguments, unicode.IsSpace)
	if gap < 0 {
		return c.errUsage()
	}
	length, err := parseNumber("the length", strings.TrimSpace(c.arguments[gap:]), 64)
	if err != nil {
		return err
	}
	addr, err := c.Address(c.ctx, strings.TrimRight(c.arguments[:gap], ", \t"))
	if err != nil {
		return err
	}
	m, err := c.ReadMemory(c.ctx, Span{Addr: addr, Len: length})
	if n := slices.Index(m.Mapped, false); n >= 0 {
		return fmt.Errorf("cannot read memory at %#x: nothing is mapped there", addr+Addr(n))
	}
	c.answer.fields = object{}.hex("address", uint64(addr)).text("bytes", hex.EncodeToString(m.Bytes))
	c.answer.text = func() string { return hexDump(m) }
	return err
}

func hexDump(m Memory) string {
	const width = 16
	var out strings.Builder
	for row := range slices.Chunk(m.Bytes, width) {
		text := slices.Clone(row)
		for n, b := range text {
			if b < ' ' || b > '~' {
				text[n] = '.'
			}
		}
		fmt.Fprintf(&out, "%#x  % -*x  %s\n", m.Addr, 3*width-1, row, text)
		m.Addr += width
	}
	return out.String()
}

func (c *call) disassembly() error {
	count, err := c.count(10, 31)
	if err != nil {
		return err
	}
	if count > maxListed {
		return fmt.Errorf("cannot list %d instructions at once: the limit is %d", count, maxListed)
	}
	state, err := c.Where(c.ctx)
	if err != nil {
		return err
	}
	all, err := c.Disassemble(c.ctx, state.PC, 0, int(count), false)
	c.answer.fields = list("instructions", all, func(in Instruction) object { return object{}.hex("pc", uint64(in.PC)).text("text", in.Text) })
	c.answer.text = func() string { return instructionTable(all, state.PC) }
	return err
}

func permissions(m Mapping) string {
	text := []byte("---p")
	for n, set := range []bool{m.Read, m.Write, m.Execute, m.Shared} {
		if set {
			text[n] = "rwxs"[n]
		}
	}
	return string(text)
}

func (c *call) mappings() error {
	all, err := c.Mappings(c.ctx)
	c.answer.fields = list("mappings", all, func(m Mapping) object {
		return object{}.hex("start", uint64(m.Start)).hex("end", uint64(m.End)).text("permissions", permissions(m)).
			hex("offset", m.Offset).optional("name", m.Name)
	})
	c.answer.text = orElse("no mappings", all, func(m Mapping) []string {
		return []string{fmt.Sprintf("%#x-%#x", m.Start, m.End), permissions(m), fmt.Sprintf("%#x", m.Offset), m.Name}
	})
	return err
}
