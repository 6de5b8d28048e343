package explain

import (
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// askWhatItWasGiven queues what the line of a library's call names, as the library has made a lead's value from that.
// Of a C string it is the first byte, or for its length the last, and of another its declaration.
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
		if start := cStringAt(m); start != 0 && s.callee() == "strlen" {
			input, ok = s.inputAt(engine.Span{Addr: start + engine.Addr(word(l.Input)), Len: 1})
		} else if start != 0 {
			input, ok = s.inputAt(engine.Span{Addr: start, Len: 1})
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

// cStringAt returns where the characters of a pointer or an array begin, or 0.
func cStringAt(m mention) engine.Addr {
	if start, err := m.value.Uint(); err == nil && cString().MatchString(m.value.Type) {
		return engine.Addr(start)
	} else if cArray().MatchString(m.value.Type) {
		return m.span.Addr
	}
	return 0
}

var (
	cArray      = lazy.Regexp(`^(const )?(unsigned )?char ?\[\d+\]$`)
	cString     = lazy.Regexp(`^(const )?(unsigned )?char ?\*$`)
	otherString = lazy.Regexp(`^(const )?(std::(__cxx11::)?(basic_)?string(_view)?(<.*>)?( ?&)?|&?(alloc::string::String|&str)|string)$`)
)

func isString(v *symbols.Value) bool { return otherString().MatchString(v.Type) }
