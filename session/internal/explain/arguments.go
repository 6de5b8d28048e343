package explain

import (
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// askWhatItWasGiven queues what the line of a library's call names, as the library has made a lead's value from that.
// Of a C string it is the first byte, and of another its declaration.
func (t *trail) askWhatItWasGiven(l lead, s *scene) {
	from := l.besides(toArgument)
	for _, m := range s.line().mentions() {
		if !m.whole || s.line().assigns(m.text) {
			continue
		} else if isString(m.value) {
			t.declared(from, s, m.text, clipped(m.value.Text(), longestValue), "ttd does not follow a string further")
			continue
		} else if strings.Contains(s.line().code, "&"+m.text) { // it may be for a result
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

var (
	cString     = lazy.Regexp(`^(const )?(unsigned )?char ?\*$`)
	otherString = lazy.Regexp(`^(const )?(std::(__cxx11::)?(basic_)?string(_view)?(<.*>)?( ?&)?|&?(alloc::string::String|&str)|string)$`)
)

func isString(v *symbols.Value) bool { return otherString().MatchString(v.Type) }
