package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
)

// access is a load or a store of a value that is being followed.
type access struct {
	span   engine.Span
	at     engine.Position
	until  engine.Position // when the value of a store was taken from there, if that is known
	stores bool
	faults bool
	byCall bool // the kernel makes it, in a system call that reads
	inPart bool // the bytes are not just those of what alias or name calls them
	lead   *lead
	name   string // what the reader calls the bytes; may be empty
	field  string // the value, if the name is a bit-field's
	alias  string // what the writer calls them, if that is known
	// writer is, for a load, the link that put the value there. It is nil if the chain ends first.
	writer *engine.Link
}

// what names the accessed bytes.
func (a *access) what() string { return cmp.Or(a.name, fmt.Sprintf("%#x", uint64(a.span.Addr))) }

// asWritten returns the access under the name that its own line has for the bytes.
func (a *access) asWritten() *access {
	renamed := *a
	if a.alias != "" {
		renamed.name = a.alias
	} else if a.stores && a.name != "" {
		renamed.name = "what is later read as " + a.name
	}
	return &renamed
}

func (a *access) verb() string {
	switch {
	case a.faults:
		return "reaches"
	case a.stores:
		return "writes"
	}
	return "reads"
}

// deed gives "stores 7 in n->size" or "reads n->size".
func (a *access) deed() string {
	switch {
	case a.faults:
		return "accesses " + a.what()
	case !a.stores:
		return "reads " + a.what()
	case a.field != "":
		return fmt.Sprintf("stores %s in %s", a.field, a.what())
	case a.lead.Value != nil && !a.inPart && a.span.Len < a.lead.Size && word(a.lead.Input) < 1<<(8*a.span.Len-1): // it is widened later
	case a.lead.Value == nil || a.span.Len < a.lead.Size || a.inPart:
		return "writes to " + strings.Replace(a.what(), "part of ", "", 1) // it may write more than is followed
	}
	return fmt.Sprintf("stores %s in %s", a.lead.shown(), a.what())
}

// loaded gives the value that the scene's load gets, which may be only a part of the lead's.
func (s *scene) loaded(a *access) string {
	if a.field != "" {
		return a.field
	} else if a.span.Len >= a.lead.Size {
		return a.lead.shown()
	}
	part := make([]byte, a.span.Len)
	n, _ := s.View().ReadMemory(a.span.Addr, part) // what is missing is not shown
	return s.shown(engine.Input{Memory: a.span, Value: part[:n]})
}

// judge shows an access to the rules.
func (q *inquiry) judge(a *access) *finding {
	for _, rule := range q.rules {
		if found := rule(q, a); found != nil && q.travel.err == nil {
			return found
		}
	}
	return nil
}
