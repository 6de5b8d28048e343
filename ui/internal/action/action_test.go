package action

import (
	"slices"
	"strings"
	"testing"
)

func TestNoDefaultKeyIsTakenTwice(t *testing.T) {
	keymap := Defaults()
	for _, group := range Table {
		for _, row := range group.Rows {
			for _, b := range row.Bindings {
				if !slices.Equal(keymap.Keys(b.Action), strings.Fields(b.Keys)) {
					t.Errorf("%s has %v, not %s", b.Action, keymap.Keys(b.Action), b.Keys)
				}
				for key := range strings.FieldsSeq(b.Keys) {
					if got, err := ParseKey(key); got != key {
						t.Errorf("%s: %q parses to %q, %v", b.Action, key, got, err)
					}
				}
			}
		}
	}
}

func TestParseKey(t *testing.T) {
	for written, want := range map[string]string{
		"Ctrl-N": "ctrl+n", "shift+n": "N", "shift+ctrl+Left": "ctrl+shift+left", "alt+N": "alt+shift+n", "ctrl++": "ctrl++",
		" ": "space", "F5": "f5", "é": "é", "": "", "ctrl+": "", "nn": "", "hyper+x": "", "shift+1": "",
	} {
		if got, err := ParseKey(written); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", written, got, err, want)
		}
	}
}
