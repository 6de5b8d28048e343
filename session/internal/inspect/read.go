package inspect

import (
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// Read is one read of watched bytes.
type Read struct {
	At        At     // just before it
	Place     string // as the user named it
	Span      engine.Span
	Value     string // of the whole place, as print shows it
	Syscall   string // the system call that read, if one did
	Own       Frame  // as in a Site
	Goroutine int64  // that read, or 0
}

// Summary describes the read without its place.
func (r Read) Summary() string {
	if r.Syscall != "" {
		return r.Value + " read by " + r.Syscall + "()"
	}
	return r.Value + " read"
}

// DescribeRead needs the moment just before the read, or if Own does not matter just after it.
func (m Moment) DescribeRead(p *Place, hit engine.Hit) *Read {
	k, _ := m.Stack(Focus{TID: hit.TID}) // a thread's cannot fail
	who := m.WriteBy(k, hit)
	span, _ := p.SpanAt(m.View())
	return &Read{who.At, spelling.Escape(p.Text), span, p.format(m.View(), hit.Old), who.Syscall, who.Own, who.Goroutine}
}

// IsHousekeeping reports whether the running thread is in Go's runtime, looking for pointers or moving a stack.
func (m Moment) IsHousekeeping() bool {
	if !m.Program().IsGo() {
		return false
	}
	k, _ := m.Stack(Focus{TID: m.View().Current().TID})
	for n := 0; n < 4 && k.Frame(n) != nil; n++ {
		for _, prefix := range []string{"runtime.copystack", "runtime.adjust", "runtime.scan", "runtime.gcDrain"} {
			if strings.HasPrefix(k.Frame(n).Function, prefix) {
				return true
			}
		}
	}
	return false
}
