package debuginfo

import (
	"sync"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/spills"
)

// goLists is the location lists of a Go function that have been asked about, by their offsets.
type goLists struct {
	sync.Mutex
	code  spills.Code
	lists map[uint64]*spills.Variable
}

// Location returns the expression that a location attribute of one of the function's variables gives for an address, or nil.
func (f *Function) Location(location die.Value, address uint64) []byte {
	f = f.Outermost()
	expression := location.Expression(address, address == f.Entry)
	if f.Unit.Language != Go || location.Class == die.Block || len(expression) == 0 {
		return expression
	}
	g := &f.goLists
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
	f.goLists.Lock()
	defer f.goLists.Unlock()
	f.decode()
	return f.goLists.code.Fills(offset, address)
}

func (f *Function) decode() {
	if g, file := &f.goLists, f.Unit.info.file; g.lists == nil {
		g.lists = map[uint64]*spills.Variable{}
		g.code = spills.Decode(file.Read(f.Entry, f.Ranges[0].End-f.Entry), f.Entry, func(address uint64) string {
			callee, _ := file.SymbolAt(address)
			return callee.Raw
		})
	}
}
