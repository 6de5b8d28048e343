package command

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/inspect"
)

func runPrint(c *call, scope inspect.Scope) error {
	r, err := preparePrint(c, scope)
	if err != nil {
		return err
	}
	c.arguments, c.format = r.expression, r.format // whose last value is looked for, if it has none here
	v, err := scope.Formatted(r.expression, r.format)
	c.answer.Fields = api.Value{Value: api.Text(v.Value), Type: api.Text(v.Type), MayBeStale: v.MayBeStale}
	c.answer.text = say("%s = %s%s", r.expression, v.Value, v.Caveat())
	if r.format == "" && strings.HasPrefix(v.Value, "0x") && v.Type != "" {
		c.answer.text = say("%s = (%s) %s%s", r.expression, v.Type, v.Value, v.Caveat())
	}
	return err
}

func runBacktrace(c *call, scope inspect.Scope) error {
	limit, err := c.count(inspect.MaxBacktrace, 30)
	if err != nil {
		return err
	}
	frames, note := scope.Calls().Frames(int(limit))
	selected := scope.Focus.Frame
	c.answer.Fields = api.Backtrace{Frames: replies(frames, frameReply), Note: api.Text(note)}
	c.answer.text = func() string {
		return table(frames, func(f inspect.Frame) []string {
			return []string{fmt.Sprintf("%s #%d", mark(f.Number == selected), f.Number), frameText(f)}
		}) + note
	}
	return nil
}

func frameText(f inspect.Frame) string {
	switch {
	case f.Signal:
		return "<signal handler called>"
	case f.Tail && !f.Inlined:
		return locationText(f.Location) + " (tail call)"
	case f.Inlined:
		return locationText(f.Location) + " (inlined)"
	}
	return locationText(f.Location)
}

func runListSource(c *call, scope inspect.Scope) error {
	const around = 5
	state := c.Cursor.State()
	at := state.Frame.Location
	if c.arguments != "" {
		found, err := scope.Resolve(c.arguments)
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
	source, err := c.Cursor.Sources().File(at.File)
	if err != nil {
		return err
	}
	first := min(max(at.Line-around, 1), len(source.Lines)+1)
	lines := source.Lines[first-1 : min(at.Line+around, len(source.Lines))]
	c.answer.Fields = api.Listing{File: api.Text(at.File), First: first, Lines: texts(lines), Note: api.Text(source.Warning)}
	c.answer.text = func() (text string) {
		for n, line := range lines {
			text += fmt.Sprintf("%s %d\t%s\n", mark(first+n == at.Line), first+n, line)
		}
		return text + source.Warning
	}
	return nil
}

// vectorText shows a register as one number.
func vectorText(v engine.Vector) string {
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

func runRegisters(c *call, scope inspect.Scope) error {
	regs, err := scope.Registers(0)
	if err != nil {
		return err
	}
	vectors, err := scope.Vectors(0)
	if err != nil {
		return err
	}
	var fields api.Registers
	var rows [][]string
	for name, value := range regs.General() {
		text, meaning := fmt.Sprintf("%#x", value), flagsText(value)
		if name != "eflags" {
			meaning = scope.Explain(value)[0]
		}
		fields, rows = append(fields, [2]string{name, text}), append(rows, []string{name, text, meaning})
	}
	for _, v := range vectors {
		fields = append(fields, [2]string{v.Name, vectorText(v)})
	}
	c.answer.Fields = api.RegisterValues{Registers: fields}
	c.answer.text = func() string {
		return table(rows, slices.Clone) +
			table(vectorsInUse(vectors), func(v engine.Vector) []string { return []string{fmt.Sprintf("%-7s", v.Name), vectorText(v)} })
	}
	return nil
}

// vectorsInUse leaves out the registers that are zero, and gives each vector at the least width that holds it.
func vectorsInUse(all []engine.Vector) []engine.Vector {
	used := map[string]int{}
	size := func(v engine.Vector) int { return len(strings.TrimRight(string(v.Bytes), "\x00")) }
	for _, v := range all {
		used[v.Name[1:]] = max(used[v.Name[1:]], size(v))
	}
	return slices.DeleteFunc(slices.Clone(all), func(v engine.Vector) bool {
		if !strings.HasPrefix(v.Name[1:], "mm") {
			return size(v) == 0
		}
		need := used[v.Name[1:]]
		return need == 0 || need > len(v.Bytes) || len(v.Bytes) > 16 && need <= len(v.Bytes)/2
	})
}

func runMemory(c *call, scope inspect.Scope) error {
	gap := strings.LastIndexFunc(c.arguments, unicode.IsSpace)
	if gap < 0 {
		return c.errUsage()
	}
	length, err := parseNumber("the length", strings.TrimSpace(c.arguments[gap:]), 64)
	if err != nil {
		return err
	}
	addr, err := scope.Address(strings.TrimRight(c.arguments[:gap], ", \t"))
	if err != nil {
		return err
	}
	m, err := scope.ReadMemory(engine.Span{Addr: addr, Len: length})
	if n := slices.Index(m.Mapped, false); n >= 0 {
		return fmt.Errorf("cannot read memory at %#x: nothing is mapped there", addr+engine.Addr(n))
	}
	c.answer.Fields = api.Memory{Address: api.Hex(addr), Bytes: hex.EncodeToString(m.Bytes)}
	c.answer.text = func() string { return hexDump(m) }
	return err
}

func hexDump(m inspect.Memory) string {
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

func runDisassembly(c *call, scope inspect.Scope) error {
	count, err := c.count(10, 31)
	if err != nil {
		return err
	}
	if count > inspect.MaxListed {
		return fmt.Errorf("cannot list %d instructions at once: the limit is %d", count, inspect.MaxListed)
	}
	state := c.Cursor.State()
	all, err := scope.Disassemble(state.PC, 0, int(count), false)
	c.answer.Fields = api.Disassembly{Instructions: replies(all, func(in inspect.Instruction) api.Instruction {
		return api.Instruction{PC: api.Hex(in.PC), Text: api.Text(in.Text)}
	})}
	c.answer.text = func() string { return instructionTable(all, state.PC) }
	return err
}

func runMappings(c *call, scope inspect.Scope) error {
	all := scope.View().Mappings()
	c.answer.Fields = api.Mappings{Mappings: replies(all, func(m engine.Mapping) api.Mapping {
		return api.Mapping{Start: api.Hex(m.Start), End: api.Hex(m.End), Permissions: inspect.Permissions(m), Offset: api.Hex(m.Offset), Name: api.Text(m.Name)}
	})}
	c.answer.text = orElse("no mappings", all, func(m engine.Mapping) []string {
		return []string{fmt.Sprintf("%#x-%#x", m.Start, m.End), inspect.Permissions(m), fmt.Sprintf("%#x", m.Offset), m.Name}
	})
	return nil
}
