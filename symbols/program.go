package symbols

import "errors"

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
type Program struct{}

// Preload starts reading the mapped files' symbols in the background.
func (p *Program) Preload() {}

// Symbol is an ELF symbol or a PLT stub ("puts@plt").
type Symbol struct {
	Name          string // demangled
	Address, Size uint64
	Code          bool
}

// SymbolAt returns the symbol that covers an address. It reads no DWARF.
func (p *Program) SymbolAt(address uint64) (Symbol, bool) { return Symbol{}, false }

// LookupSymbol finds a symbol by its plain or mangled name. It reads no DWARF.
func (p *Program) LookupSymbol(name string) (Symbol, bool) { return Symbol{}, false }

// Location is a place in the code. What is unknown is zero.
type Location struct {
	PC       uint64
	Function string // the innermost one, inlined or not; qualified, with no parameter list
	File     string
	Line     int
	Module   string // recorded path of the mapped file
}

// LocationAt describes an address.
func (p *Program) LocationAt(pc uint64) Location { return Location{PC: pc} }

// Resolve returns every address at which a breakpoint on "function", "file:line" or "*0xADDR" belongs:
// after the prologue, in each overload and inlined instance, and on the next line with code if need be.
func (p *Program) Resolve(location string) ([]Location, error) { return nil, ErrNotFound }

// Range is the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

// Contains reports whether the address is in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }

// Row is a run of instructions that the line table gives to one line.
type Row struct {
	Range
	File      string
	Line      int
	Statement bool // Start is a recommended place to stop
	Depth     int  // how many inlined calls enclose Start
}

// RowAt returns the row that holds pc, or false if pc has no line information.
func (p *Program) RowAt(pc uint64) (Row, bool) { return Row{}, false }

// Function is a function that has code of its own, as opposed to an inlined call.
type Function struct {
	Name     string
	Entry    uint64
	Body     uint64 // the first address after the prologue
	Ranges   []Range
	HasLines bool
	Go       bool
	// Trampoline marks code that only passes a call on, which a step goes through: a PLT stub or a Go wrapper.
	Trampoline bool
}

// FunctionAt returns the function that holds pc, from DWARF or else from ELF symbols.
func (p *Program) FunctionAt(pc uint64) (Function, bool) { return Function{}, false }

// Statements returns the statement rows of the function that holds pc, inlined code included, by address.
func (p *Program) Statements(pc uint64) []Row { return nil }

// InlinedCall is one call that the compiler expanded in place.
type InlinedCall struct {
	Function string
	Entry    uint64
	Ranges   []Range
	CallFile string
	CallLine int
}

// InlinedAt returns the inlined calls that enclose pc, outermost first.
func (p *Program) InlinedAt(pc uint64) []InlinedCall { return nil }

// NameKind selects what Complete offers.
type NameKind int

// The kinds of name.
const (
	FunctionNames NameKind = iota
	VariableNames
	FileNames
)

// Complete returns up to limit sorted global names that start with prefix. A file also matches by its base name.
// A limit of 0 means all of them.
func (p *Program) Complete(kind NameKind, prefix string, limit int) []string { return nil }
