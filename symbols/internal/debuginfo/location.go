package debuginfo

import (
	"sync"

	"github.com/ttd/ttd/symbols/internal/crosscheck"
	"github.com/ttd/ttd/symbols/internal/die"
)

// machineCode is a function's instructions, and those of its location lists that have been asked about, by their offsets.
type machineCode struct {
	sync.Mutex
	code  crosscheck.Code
	paths func() crosscheck.Paths
	lists map[uint64]*crosscheck.Variable
}

// Location returns the expression that a location attribute of one of the function's variables gives for an address, or nil.
func (f *Function) Location(location die.Value, address uint64) []byte {
	f = f.Outermost()
	expression := location.Expression(address, address == f.Entry)
	if f.Unit.Language != Go || location.Class == die.Block || len(expression) == 0 {
		return expression
	}
	g := &f.machineCode
	g.Lock()
	defer g.Unlock()
	f.decode()
	if g.lists[location.Number] == nil {
		g.lists[location.Number] = g.code.Variable(location)
	}
	return g.lists[location.Number].Checked(expression, address)
}

// HasFilled reports whether a Go function can have stored in a slot of its frame when it first gets to an address.
func (f *Function) HasFilled(offset int64, address uint64) bool {
	f = f.Outermost()
	f.machineCode.Lock()
	defer f.machineCode.Unlock()
	f.decode()
	return f.machineCode.code.Fills(offset, address)
}

// copiesOf returns what takes each address that is on a path of its own, so that no round of the function passes both it and
// the first or another that was taken. It takes none in code that is not optimised, or is too large to search for each line.
func (f *Function) copiesOf(first uint64) (takes func(address uint64) bool) {
	const largest = 64 << 10
	f = f.Outermost()
	taken := sync.OnceValue(func() *crosscheck.Alternatives {
		if r := f.entryRange(); r.End-r.Start > largest || !f.Unit.OptimisedGo && (f.Unit.Language == Go || !f.Unit.SeemsOptimised()) {
			return &crosscheck.Alternatives{}
		}
		f.machineCode.Lock()
		defer f.machineCode.Unlock()
		f.decode()
		return f.machineCode.paths().Alternatives(first)
	})
	return func(address uint64) bool { return taken().Add(address) }
}

func (f *Function) decode() {
	if g, file := &f.machineCode, f.Unit.info.file; g.lists == nil {
		g.lists = map[uint64]*crosscheck.Variable{}
		g.code = crosscheck.Decode(file.Read(f.Entry, f.entryRange().End-min(f.Entry, f.entryRange().End)), f.Entry, func(address uint64) string {
			callee, _ := file.SymbolAt(address)
			return callee.Raw
		})
		g.paths = sync.OnceValue(g.code.Paths)
	}
}
