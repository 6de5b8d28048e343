package explain

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// askWhatItWasGiven queues what the line of a library's call names, as the library has made a lead's value from that.
// Of a string it is the first byte.
func (t *trail) askWhatItWasGiven(l lead, s *scene) {
	from := l.besides(toArgument)
	for _, m := range s.line().mentions() {
		if !m.whole || s.line().assigns(m.text) {
			continue
		}
		input, ok := s.inputOf(m)
		if start, err := m.value.Uint(); err == nil && m.value.IsPointer() && cString().MatchString(m.value.Type) {
			input, ok = s.inputAt(engine.Span{Addr: engine.Addr(start), Len: 1})
		}
		if !ok {
			continue
		}
		for _, next := range s.leads(from, input) {
			next.isStored = true
			t.enqueue(l, []lead{next})
		}
	}
}

var cString = lazy.Regexp(`^(const )?(unsigned )?char ?\*$`)
