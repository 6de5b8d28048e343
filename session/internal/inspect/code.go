package inspect

import (
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

const maxInstruction = 15

// MaxListed is how many instructions, writes or hits an answer lists.
const MaxListed = 10_000

// Instruction is one line of disassembly.
type Instruction struct {
	PC     engine.Addr
	Bytes  []byte
	Text   string
	Target engine.Addr // of a direct jump or call
	Symbol string      // that holds PC
	Offset uint64      // from the symbol's start
	File   string
	Line   int
}

// Disassemble returns up to before instructions that lead to pc, then up to after from pc on.
func (m Moment) Disassemble(pc engine.Addr, before, after int, att bool) ([]Instruction, error) {
	var list []Instruction
	for _, earlier := range m.leadingTo(pc, min(before, MaxListed)) {
		if in, ok := m.disassemble(earlier.PC, att); ok {
			list = append(list, in)
		}
	}
	for next, n := pc, 0; n < min(after, MaxListed); n++ {
		in, ok := m.disassemble(next, att)
		if !ok && len(list) == 0 {
			return nil, fmt.Errorf("there is no code at %#x: nothing is mapped there", pc)
		}
		if !ok {
			break
		}
		list, next = append(list, in), next+engine.Addr(len(in.Bytes))
	}
	return list, nil
}

func (m Moment) disassemble(pc engine.Addr, att bool) (Instruction, bool) {
	data := make([]byte, maxInstruction)
	n, _ := m.View().ReadMemory(pc, data)
	if n == 0 {
		return Instruction{}, false
	}
	program := m.Program()
	name := func(addr uint64) (string, uint64) {
		symbol, _ := program.SymbolAt(addr)
		return symbol.Name, symbol.Address
	}
	decoded := engine.Disassemble(data[:n], pc, att, name)
	in := Instruction{PC: pc, Bytes: data[:min(max(decoded.Len, 1), n)], Text: spelling.Escape(decoded.Text), Target: decoded.Target}
	if symbol, start := name(uint64(pc)); symbol != "" {
		in.Symbol, in.Offset = spelling.Escape(symbol), uint64(pc)-start
	}
	if row, ok := program.RowAt(uint64(pc)); ok {
		in.File, in.Line = row.File, row.Line
	}
	return in, true
}

// leadingTo returns up to count instructions that end at pc. Code cannot be read backwards, so it starts from a
// symbol if one is near, else from the farthest byte whose reading falls into step with pc, as most soon do.
func (m Moment) leadingTo(pc engine.Addr, count int) []engine.Instruction {
	const farthestSymbol, settling = 4096, 64
	view := m.View()
	mapping, ok := MappingAt(view.Mappings(), pc)
	if !ok || count <= 0 {
		return nil
	}
	guess := pc - min(engine.Addr(count*maxInstruction+settling), pc-mapping.Start)
	var starts []engine.Addr
	if symbol, ok := m.Program().SymbolAt(uint64(guess)); ok && guess-engine.Addr(symbol.Address) < farthestSymbol {
		starts = append(starts, engine.Addr(symbol.Address))
	}
	for n := range engine.Addr(maxInstruction) {
		starts = append(starts, guess+n)
	}
	if symbol, ok := m.Program().SymbolAt(uint64(pc - 1)); ok && pc-engine.Addr(symbol.Address) < farthestSymbol {
		starts = append(starts, engine.Addr(symbol.Address))
	}
	for _, start := range starts {
		if start >= pc {
			continue
		}
		if all := Decode(view, start, pc); len(all) > 0 && all[len(all)-1].PC+engine.Addr(all[len(all)-1].Len) == pc {
			return all[max(len(all)-count, 0):]
		}
	}
	return nil
}

// Decode returns the instructions that start from start up to end, as far as they can be read.
func Decode(view engine.View, start, end engine.Addr) []engine.Instruction {
	data := make([]byte, min(end-start, MaxRead)+maxInstruction)
	n, _ := view.ReadMemory(start, data)
	var all []engine.Instruction
	for pc, rest := start, data[:n]; pc < end && len(rest) > 0; {
		in := engine.Disassemble(rest, pc, false, nil)
		in.Len = min(max(in.Len, 1), len(rest))
		all = append(all, in)
		pc, rest = pc+engine.Addr(in.Len), rest[in.Len:]
	}
	return all
}

// InstructionAt returns the zero value if pc cannot be read.
func InstructionAt(view engine.View, pc engine.Addr) engine.Instruction {
	if all := Decode(view, pc, pc+1); len(all) > 0 {
		return all[0]
	}
	return engine.Instruction{}
}

// CallsBefore returns the addresses from which a call would return to ret. Bytes can be read in more than one way,
// so all but one may be the middle of some instruction; a breakpoint there is simply never hit.
func CallsBefore(view engine.View, ret engine.Addr) []engine.Addr {
	var sites []engine.Addr
	for length := engine.Addr(2); length <= min(maxInstruction, ret); length++ {
		if in := InstructionAt(view, ret-length); in.Call && in.PC+engine.Addr(in.Len) == ret {
			sites = append(sites, in.PC)
		}
	}
	return sites
}
