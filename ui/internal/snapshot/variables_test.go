package snapshot

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/session"
)

func TestMentions(t *testing.T) {
	for code, want := range map[string]string{
		"sum += n->item->size;":  "sum n n->item n->item->size",
		"rows[i].id = 0x1f * i;": "rows i rows[i] rows[i].id",
		" (a)->next = b.c":       "a b b.c",
	} {
		if got := strings.Join(mentions(code), " "); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestFitsFault(t *testing.T) {
	for _, c := range []struct {
		kind, value string
		fault       session.Addr
		want        bool
	}{
		{"item *", "0x0", 8, true},
		{"*main.item", "nil", 8, true},
		{"long *", "0x21676e6f6c206f6f", 0, true},
		{"long *", "0x0", 0x10000, false},
		{"long", "0", 0, false},
		{"long *", "<optimised out>", 0, false},
	} {
		if got := fitsFault(session.Variable{Type: c.kind, Value: c.value}, &session.Signal{Fault: true, Addr: c.fault}); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
