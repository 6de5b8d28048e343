package inspect

import (
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// Site is a moment, and the innermost frame there that is in the program's own code; failing that, frame 0.
type Site struct {
	At  At
	Own Frame
}

// OwnFrame returns the number of the innermost frame from first on that is in the program's own code, or -1.
// One that has a line is preferred to any that has none.
func (k *Stack) OwnFrame(first int) int {
	if n := k.Find(first, func(f *symbols.Frame) bool { return f.Line > 0 && f.IsOwn() }); n >= 0 {
		return n
	}
	return k.Find(first, (*symbols.Frame).IsOwn)
}

// Site returns the site of a thread, or if tid is 0 of the running one.
func (m Moment) Site(tid engine.TID) Site {
	k, _ := m.Stack(Focus{TID: tid}) // a thread's cannot fail
	return m.SiteOf(k)
}

// SiteOf returns the site of one of the moment's stacks, which may be a parked goroutine's.
func (m Moment) SiteOf(k *Stack) Site {
	return Site{At: m.At(m.Position(), engine.TID(k.Thread.ID()), k.Frame(0).Location), Own: k.Describe(max(k.OwnFrame(0), 0))}
}

// Imported names the function of another file that a frame is calling through the PLT, or returns "". The frame below may
// be another's that it has jumped to, or have no name.
func (m Moment) Imported(k *Stack, n int) string {
	const directCall = 5
	code, pc := make([]byte, directCall), engine.Addr(k.Frame(n).PC-directCall)
	size, _ := m.View().ReadMemory(pc, code) // what is missing is no call
	for _, b := range engine.Branches(code[:size], pc) {
		if symbol, ok := k.Program.SymbolAt(uint64(b.Target)); ok && b.Call && b.PC == pc && strings.HasSuffix(symbol.Name, "@plt") {
			return strings.TrimSuffix(symbol.Name, "@plt")
		}
	}
	return ""
}
