package prompt

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
)

// answer types at a prompt that offers three names, and returns the accepted line. ↑, ↓ and ⇥ are keys.
func answer(p *Prompt, keys string) string {
	names := []Choice{{Line: "subtotal"}, {Line: "total"}, {Line: "totals"}}
	p.SetChoices(names)
	for _, r := range keys {
		key := tea.KeyPressMsg{Code: r, Text: string(r)}
		if code, ok := map[rune]rune{'↑': tea.KeyUp, '↓': tea.KeyDown, '⇥': tea.KeyTab}[r]; ok {
			key = tea.KeyPressMsg{Code: code}
		}
		if p.Update(key) == Edited {
			p.SetChoices(Filter(names, p.Value()))
		}
	}
	p.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	return p.Value()
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		keys, want    string
		pick, suggest bool
	}{
		{keys: "tot", want: "tot"},
		{keys: "tot⇥", want: "total"},
		{keys: "tot⇥⇥⇥", want: "subtotal"},
		{keys: "↑", want: "second"},
		{keys: "↑↑↑", want: "first"},
		{keys: "x↑↓", want: "x"},
		{keys: "", want: "subtotal", suggest: true},
		{keys: "↓", want: "total", suggest: true},
		{keys: "tot", want: "tot", suggest: true},
		{keys: "tot↓", want: "totals", pick: true},
		{keys: "other", want: "other", pick: true},
	} {
		history := History{"first", "second"}
		p := New(":", "", &history)
		p.Pick, p.Suggest = c.pick, c.suggest
		if got := answer(p, c.keys); got != c.want || history[len(history)-1] != c.want {
			t.Errorf("%+v: got %q, history %q", c, got, history)
		}
	}
}

func TestLongLineKeepsItsCaretInView(t *testing.T) {
	p := New(":", "", new(History))
	p.Update(tea.PasteMsg{Content: strings.Repeat("世", 30) + "\x1bend"})
	if line, caret := p.View(20); caret != 19 || !strings.HasSuffix(line.String(), "世end") {
		t.Errorf("%q, caret %d", line, caret)
	}
}
