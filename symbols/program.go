package symbols

import (
	"strings"
	"sync"

	"errors"

	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// ErrNotFound is wrapped by errors about a function, file or line that no mapped file has. A library loaded later may.
var ErrNotFound = errors.New("not found")

// Mapping is a range of addresses backed by a file, which need not be ELF.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // in the file, of Start
	Path       string // the name as recorded
	Copy       string // where the content is
}

// Program is the set of files mapped in one address space.
type Program struct {
	cache    *Cache
	space    *space.Space
	mappings []space.Mapping

	tailCalls sync.Map // of []eval.TailCall, by callEdge
}

// Preload starts reading the mapped files' symbols in the background.
func (p *Program) Preload() {
	go func() {
		defer p.cache.guard(nil)
		for _, m := range p.space.Modules() {
			p.cache.preload(m)
		}
	}()
}

// Symbol is an ELF symbol or a PLT stub ("puts@plt").
type Symbol struct {
	Name          string // demangled
	Address, Size uint64
	Code          bool
}

// SymbolAt returns the symbol that covers an address. It reads no DWARF.
func (p *Program) SymbolAt(address uint64) (Symbol, bool) {
	defer p.cache.guard(nil)
	symbol, start, ok := p.space.SymbolAt(address)
	if !ok {
		return Symbol{}, false
	}
	return exportSymbol(symbol, start), true
}

// LookupSymbol finds a symbol by its plain or mangled name. It reads no DWARF.
func (p *Program) LookupSymbol(name string) (symbol Symbol, ok bool) {
	defer p.cache.guard(nil)
	for _, m := range p.space.Modules() {
		found := m.Lookup(name)
		if len(found) == 0 || found[0].Kind == object.ThreadLocal {
			continue
		} else if found[0].Global || m.Main() {
			return exportSymbol(found[0], found[0].Address+m.Bias), true
		} else if !ok { // a library's private one is not what others call, as glibc's _Unwind_Resume is not
			symbol, ok = exportSymbol(found[0], found[0].Address+m.Bias), true
		}
	}
	return symbol, ok
}

// FunctionsWithPrefix returns the symbols of code, in the module that holds pc, whose linker's names begin so.
func (p *Program) FunctionsWithPrefix(pc uint64, prefix string) (found []Symbol) {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil {
		return nil
	}
	for _, symbol := range m.Symbols() {
		if strings.HasPrefix(symbol.Raw, prefix) && symbol.IsCode() {
			found = append(found, exportSymbol(symbol, symbol.Address+m.Bias))
		}
	}
	return found
}

// Location is a place in the code. What is unknown is zero.
type Location struct {
	PC       uint64
	Function string // the innermost one, inlined or not; qualified, with no parameter list
	File     string
	Line     int
	Module   string // recorded path of the mapped file
}

// LocationAt describes an address.
func (p *Program) LocationAt(pc uint64) (l Location) {
	defer p.cache.guard(nil)
	l.PC = pc
	position, _ := p.space.At(pc).Describe(pc)
	return locationOf(pc, position, p.pathAt(pc))
}

// InstructionAt is LocationAt with the line that the instruction was made for, as addr2line gives it. In optimised code
// that may not be the line of the statement that begins there.
func (p *Program) InstructionAt(pc uint64) (l Location) {
	defer p.cache.guard(nil)
	l.PC = pc
	m := p.space.At(pc)
	position, f := m.Describe(pc)
	if f != nil {
		if row, ok := m.Info().RowAt(pc - m.Bias); ok {
			position.File, position.Line = f.InstructionLine(row, pc-m.Bias)
		}
	}
	return locationOf(pc, position, p.pathAt(pc))
}

func (p *Program) pathAt(address uint64) string {
	for _, m := range p.mappings {
		if m.Start <= address && address < m.End {
			return m.Path
		}
	}
	return ""
}

func exportSymbol(s object.Symbol, address uint64) Symbol {
	return Symbol{Name: spelling.Escape(s.Name()), Address: address, Size: s.Size, Code: s.IsCode()}
}

func locationOf(pc uint64, at space.Position, module string) Location {
	return Location{PC: pc, Function: spelling.Escape(at.Function), File: at.File, Line: at.Line, Module: module}
}
