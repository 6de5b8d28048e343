package eval

import (
	"strings"

	"github.com/ttd/ttd/symbols/internal/types"
)

// Expand replaces the macros that are defined at the scope's line.
func (s *Scope) Expand(text string) (string, error) {
	if s.Function == nil || !s.Function.DIE.Unit.HasMacros() {
		return text, nil
	}
	row, _ := s.module.Info().RowAt(s.site)
	for inner := s.module.Info().InnermostAt(s.site); inner != nil && inner.DIE != s.Function.DIE; inner = inner.Caller {
		row.File, row.Line = inner.CallSite()
	}
	macros := s.module.Macros.Of(s.Function.DIE.Unit).At(row.File, row.Line)
	expanded, err := macros.Expand(text)
	if err != nil || !strings.Contains(expanded, "({") {
		return expanded, err
	}
	// Statements cannot be evaluated, but the C library has a function behind such macros as toupper.
	macros.Spare = func(name string) bool {
		v, err := s.lookup(name)
		return err == nil && v.Type.Is(types.Function)
	}
	return macros.Expand(text)
}
