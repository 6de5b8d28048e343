package step

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// code is what stepping needs to know of one function.
type code struct {
	symbols.Function
	statements []symbols.Row // by address, one for each, without the prologue
	// exits are the instructions that may lead to another function, other than by returning.
	exits map[engine.Addr]engine.Instruction
	// returns holds the calls again, by the address that follows them.
	returns map[engine.Addr]engine.Instruction

	veiled      map[string]bool // by file
	callsVeiled bool
	bodies      map[engine.Addr]bool // statements of the bodies of its loops over functions, once needed
}

type codeKey struct {
	program *symbols.Program
	entry   uint64
}

const maxDecoded = 256

// codeCache keeps what steps have learnt of the program's code.
type codeCache struct {
	decoded   map[codeKey]*code
	unwinding unwinders
	own       ownStatements
}

// codeAt returns the function that holds pc. Of code with no lines it knows no more than the name.
func (cache *codeCache) codeAt(m inspect.Moment, pc uint64) *code {
	program := m.Program()
	function, ok := program.FunctionAt(pc)
	if !ok || !function.HasLines {
		return &code{Function: function}
	}
	key := codeKey{program, function.Entry}
	if cache.decoded[key] == nil {
		if cache.decoded == nil || len(cache.decoded) >= maxDecoded {
			cache.decoded = map[codeKey]*code{}
		}
		c := &code{Function: function, exits: map[engine.Addr]engine.Instruction{}, returns: map[engine.Addr]engine.Instruction{}}
		c.veiled = map[string]bool{}
		if !function.Trampoline {
			c.setStatements(program.Statements(pc))
			c.dropVeiled(program)
		}
		for _, r := range function.Ranges {
			instructions := inspect.Decode(m.View(), engine.Addr(r.Start), engine.Addr(r.End))
			c.addExits(instructions)
			c.dropStackGrowth(instructions)
			c.addLoopHeads(program, instructions)
		}
		for _, in := range c.exits {
			c.callsVeiled = c.callsVeiled || c.leadsToVeiled(program, in)
		}
		cache.decoded[key] = c
	}
	return cache.decoded[key]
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
			c.returns[in.PC+engine.Addr(in.Len)] = in
		}
		if in.Call || in.Jump && !c.contains(uint64(in.Target)) {
			c.exits[in.PC] = in
		}
	}
}

// dropStackGrowth takes the code that a Go prologue branches to, which ends the function, as part of the prologue.
func (c *code) dropStackGrowth(instructions []engine.Instruction) {
	if growth := inspect.StackGrowth(c.Function, instructions); growth != 0 {
		c.statements = slices.DeleteFunc(c.statements, func(row symbols.Row) bool { return row.Start >= growth })
	}
}

// addLoopHeads makes a statement of where a loop in Rust goes round. The compiler marks only the way into it, so a
// body of one line would be a single step.
func (c *code) addLoopHeads(program *symbols.Program, instructions []engine.Instruction) {
	for _, in := range instructions {
		head := uint64(in.Target)
		if !in.Jump || in.Target > in.PC || !c.contains(head) {
			continue
		}
		row, _ := program.RowAt(head)
		n, marked := c.searchStatements(in.Target)
		if marked || !strings.HasSuffix(row.File, ".rs") || c.veils(program, row.File) || len(program.InlinedAt(head)) > 0 {
			continue
		}
		if from, _ := program.RowAt(uint64(in.PC)); from.Line > row.Line && from.File == row.File {
			row.Start, row.Depth = head, 0
			c.statements = slices.Insert(c.statements, n, row)
		}
	}
}

func (c *code) contains(pc uint64) bool {
	return slices.ContainsFunc(c.Ranges, func(r symbols.Range) bool { return r.Contains(pc) })
}

func (c *code) searchStatements(pc engine.Addr) (int, bool) {
	return slices.BinarySearchFunc(c.statements, uint64(pc), func(row symbols.Row, pc uint64) int {
		return int(int64(row.Start - pc))
	})
}

func (c *code) statementAt(pc engine.Addr) (symbols.Row, bool) {
	n, found := c.searchStatements(pc)
	if !found {
		return symbols.Row{}, false
	}
	return c.statements[n], true
}

// unwinderNames are the functions by which a call can be left without returning.
var unwinderNames = []string{
	"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "setcontext",
	"_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_ForcedUnwind", "runtime.gopanic",
}

// unwinders is the addresses of those functions in one program.
type unwinders struct {
	program *symbols.Program
	entries []engine.Addr
}

func (cache *codeCache) unwinders(program *symbols.Program) []engine.Addr {
	if cache.unwinding.program != program {
		cache.unwinding = unwinders{program: program}
		for _, name := range unwinderNames {
			if symbol, ok := program.LookupSymbol(name); ok && symbol.Code {
				cache.unwinding.entries = append(cache.unwinding.entries, engine.Addr(symbol.Address))
			}
		}
	}
	return cache.unwinding.entries
}
