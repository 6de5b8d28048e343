package session

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

const maxInstruction = 15

// code is what stepping needs to know of one function.
type code struct {
	symbols.Function
	statements []symbols.Row // by address, one for each, without the prologue
	// exits are the instructions that may lead to another function, other than by returning.
	exits map[Addr]engine.Instruction
	// returns holds the calls again, by the address that follows them.
	returns map[Addr]engine.Instruction
}

type codeKey struct {
	program *symbols.Program
	entry   uint64
}

const maxDecoded = 256

// codeAt returns the function that holds pc. Of code with no lines it knows no more than the name.
func (s *Session) codeAt(pc uint64) *code {
	program := s.programHere()
	function, ok := program.FunctionAt(pc)
	if !ok || !function.HasLines {
		return &code{Function: function}
	}
	key := codeKey{program, function.Entry}
	if s.decoded[key] == nil {
		if s.decoded == nil || len(s.decoded) >= maxDecoded {
			s.decoded = map[codeKey]*code{}
		}
		c := &code{Function: function, exits: map[Addr]engine.Instruction{}, returns: map[Addr]engine.Instruction{}}
		if !function.Trampoline {
			c.setStatements(program.Statements(pc))
		}
		for _, r := range function.Ranges {
			instructions := decode(s.replay.View(), Addr(r.Start), Addr(r.End))
			c.addExits(instructions)
			c.dropStackGrowth(instructions)
		}
		s.decoded[key] = c
	}
	return s.decoded[key]
}

func (c *code) setStatements(rows []symbols.Row) {
	for _, row := range rows {
		if row.Line == 0 || c.Entry <= row.Start && row.Start < c.Body {
			continue
		}
		if n := len(c.statements); n > 0 && c.statements[n-1].Start == row.Start {
			c.statements = c.statements[:n-1]
		}
		c.statements = append(c.statements, row)
	}
}

func (c *code) addExits(instructions []engine.Instruction) {
	for _, in := range instructions {
		if in.Call {
			c.returns[in.PC+Addr(in.Len)] = in
		}
		if in.Call || in.Jump && !c.contains(uint64(in.Target)) {
			c.exits[in.PC] = in
		}
	}
}

// dropStackGrowth takes the code that a Go prologue branches to, which ends the function, as part of the prologue.
func (c *code) dropStackGrowth(instructions []engine.Instruction) {
	restarts := func(in engine.Instruction) bool { return in.Jump && in.Target == Addr(c.Entry) }
	for _, in := range instructions {
		if !c.Go || uint64(in.PC) >= c.Body {
			return
		}
		if target := uint64(in.Target); in.Jump && target > c.Body && slices.ContainsFunc(instructions, restarts) {
			c.statements = slices.DeleteFunc(c.statements, func(row symbols.Row) bool { return row.Start >= target })
		}
	}
}

func (c *code) contains(pc uint64) bool {
	return slices.ContainsFunc(c.Ranges, func(r symbols.Range) bool { return r.Contains(pc) })
}

func (c *code) statementAt(pc Addr) (symbols.Row, bool) {
	n, found := slices.BinarySearchFunc(c.statements, uint64(pc), func(row symbols.Row, pc uint64) int {
		return int(int64(row.Start - pc))
	})
	if !found {
		return symbols.Row{}, false
	}
	return c.statements[n], true
}

// decode returns the instructions that start from start up to end, as far as they can be read.
func decode(view engine.View, start, end Addr) []engine.Instruction {
	data := make([]byte, min(end-start, maxRead)+maxInstruction)
	n, _ := view.ReadMemory(start, data)
	var all []engine.Instruction
	for pc, rest := start, data[:n]; pc < end && len(rest) > 0; {
		in := engine.Disassemble(rest, pc, false, nil)
		in.Len = min(max(in.Len, 1), len(rest))
		all = append(all, in)
		pc, rest = pc+Addr(in.Len), rest[in.Len:]
	}
	return all
}

// instructionAt returns the zero value if pc cannot be read.
func instructionAt(view engine.View, pc Addr) engine.Instruction {
	if all := decode(view, pc, pc+1); len(all) > 0 {
		return all[0]
	}
	return engine.Instruction{}
}

// callsBefore returns the addresses from which a call would return to ret. Bytes can be read in more than one way,
// so all but one may be the middle of some instruction; a breakpoint there is simply never hit.
func callsBefore(view engine.View, ret Addr) []Addr {
	var sites []Addr
	for length := Addr(2); length <= min(maxInstruction, ret); length++ {
		if in := instructionAt(view, ret-length); in.Call && in.PC+Addr(in.Len) == ret {
			sites = append(sites, in.PC)
		}
	}
	return sites
}
