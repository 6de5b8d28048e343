package session

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
)

// Instruction is one line of disassembly.
type Instruction struct {
	PC     Addr
	Bytes  []byte
	Text   string
	Target Addr   // of a direct jump or call
	Symbol string // that holds PC
	Offset uint64 // from the symbol's start
	File   string
	Line   int
}

// Disassemble returns up to before instructions that lead to pc, then up to after from pc on.
func (s *Session) Disassemble(ctx context.Context, pc Addr, before, after int, att bool) ([]Instruction, error) {
	return atCursor(ctx, s, func(context.Context) ([]Instruction, error) {
		var list []Instruction
		for _, earlier := range s.leadingTo(pc, min(before, maxListed)) {
			if in, ok := s.disassemble(earlier.PC, att); ok {
				list = append(list, in)
			}
		}
		for next, n := pc, 0; n < min(after, maxListed); n++ {
			in, ok := s.disassemble(next, att)
			if !ok && len(list) == 0 {
				return nil, fmt.Errorf("there is no code at %#x: nothing is mapped there", pc)
			}
			if !ok {
				break
			}
			list, next = append(list, in), next+Addr(len(in.Bytes))
		}
		return list, nil
	})
}

func (s *Session) disassemble(pc Addr, att bool) (Instruction, bool) {
	data := make([]byte, maxInstruction)
	n, _ := s.replay.View().ReadMemory(pc, data)
	if n == 0 {
		return Instruction{}, false
	}
	program := s.programHere()
	name := func(addr uint64) (string, uint64) {
		symbol, _ := program.SymbolAt(addr)
		return symbol.Name, symbol.Address
	}
	decoded := engine.Disassemble(data[:n], pc, att, name)
	in := Instruction{PC: pc, Bytes: data[:min(max(decoded.Len, 1), n)], Text: Escape(decoded.Text), Target: decoded.Target}
	if symbol, start := name(uint64(pc)); symbol != "" {
		in.Symbol, in.Offset = Escape(symbol), uint64(pc)-start
	}
	if row, ok := program.RowAt(uint64(pc)); ok {
		in.File, in.Line = row.File, row.Line
	}
	return in, true
}

// leadingTo returns up to count instructions that end at pc. Code cannot be read backwards, so it starts from a
// symbol if one is near, else from the farthest byte whose reading falls into step with pc, as most soon do.
func (s *Session) leadingTo(pc Addr, count int) []engine.Instruction {
	const farthestSymbol, settling = 4096, 64
	view := s.replay.View()
	m, ok := mappingAt(view.Mappings(), pc)
	if !ok || count <= 0 {
		return nil
	}
	guess := pc - min(Addr(count*maxInstruction+settling), pc-m.Start)
	var starts []Addr
	if symbol, ok := s.programHere().SymbolAt(uint64(guess)); ok && guess-Addr(symbol.Address) < farthestSymbol {
		starts = append(starts, Addr(symbol.Address))
	}
	for n := range Addr(maxInstruction) {
		starts = append(starts, guess+n)
	}
	if symbol, ok := s.programHere().SymbolAt(uint64(pc - 1)); ok && pc-Addr(symbol.Address) < farthestSymbol {
		starts = append(starts, Addr(symbol.Address))
	}
	for _, start := range starts {
		if start >= pc {
			continue
		}
		if all := decode(view, start, pc); len(all) > 0 && all[len(all)-1].PC+Addr(all[len(all)-1].Len) == pc {
			return all[max(len(all)-count, 0):]
		}
	}
	return nil
}
