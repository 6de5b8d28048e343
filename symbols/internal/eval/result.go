package eval

import (
	"debug/dwarf"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// resultRegisters says where the ABI puts a result of up to 8 bytes.
var resultRegisters = map[types.Kind]machine.Register{
	types.Bool: machine.RAX, types.Integer: machine.RAX, types.Character: machine.RAX, types.Enum: machine.RAX,
	types.Pointer: machine.RAX, types.Float: machine.XMM0,
}

// Returned reads the result of the function at entry, which has just returned to the scope's frame, and gives its name.
func (s *Scope) Returned(entry uint64) (result value.Value, name string, ok bool) {
	callee := AtCode(s.Space, entry)
	if callee.Function == nil || !callee.keepsToABI() {
		return result, "", false
	}
	f := callee.Function.Outermost()
	t := callee.module.Types().Of(f.DIE)
	register, scalar := resultRegisters[t.Underlying().Kind]
	if !scalar || t.Size() > 8 {
		return result, "", false
	}
	data, err := s.registerBytes(register)
	return s.Of(t, data), f.Name(), err == nil
}

// keepsToABI reports whether the scope's function is sure to. An optimiser that sees every caller may drop a result:
// GCC then gives the function a name with a dot in it, and LLVM may leave no sign unless the function is external.
func (s *Scope) keepsToABI() bool {
	f := s.Function.Outermost()
	symbol, _, named := s.Space.SymbolAt(f.Entry + s.module.Bias)
	if language := s.Language(); language != debuginfo.C && language != debuginfo.CPlusPlus {
		return false
	}
	return named && !strings.Contains(symbol.Raw, ".") && !f.DIE.Find(dwarf.AttrCalling).Present() &&
		(symbol.Global || strings.HasPrefix(f.Unit.Root.Attr(dwarf.AttrProducer).Text(), "GNU "))
}
