package eval

// Expand replaces the macros that are defined at the scope's line.
func (s *Scope) Expand(text string) (string, error) {
	if s.Function == nil || !s.Function.DIE.Unit.HasMacros() {
		return text, nil
	}
	row, _ := s.module.Info().RowAt(s.site)
	for inner := s.module.Info().InnermostAt(s.site); inner != nil && inner.DIE != s.Function.DIE; inner = inner.Caller {
		row.File, row.Line = inner.CallSite()
	}
	return s.module.Macros.Of(s.Function.DIE.Unit).At(row.File, row.Line).Expand(text)
}
