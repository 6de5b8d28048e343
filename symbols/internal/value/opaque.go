package value

import (
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Defined gives an object of an opaque type the definition that another file has. That may index every library, so it
// is only for what the user asks to look into.
func (v Value) Defined() Value {
	declared := v.Type.Underlying()
	if v.Err != nil || declared.Kind != types.Struct || !v.Type.Incomplete() || v.Size() != 0 || v.Process.Space == nil {
		return v
	}
	for _, m := range v.Process.Space.Modules() {
		for _, e := range m.Info().Lookup(debuginfo.Types, "::"+declared.Name) {
			if t := m.Types().Read(e); t.Kind == types.Struct && !t.Incomplete() && t.Name == declared.Name {
				v.Type = t
				return v
			}
		}
	}
	return v
}
