package action

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Keymap says which keys do what. Keys are named as Bubble Tea prints them: "N", "ctrl+n", "shift+left".
type Keymap struct {
	keys    map[Action][]string
	actions map[string]Action
}

// Defaults returns the keys of the table.
func Defaults() *Keymap {
	m := &Keymap{keys: map[Action][]string{}, actions: map[string]Action{}}
	for _, group := range Table {
		for _, row := range group.Rows {
			for _, binding := range row.Bindings {
				m.Bind(binding.Action, strings.Fields(binding.Keys))
			}
		}
	}
	return m
}

// Bind replaces the keys of an action, and takes them from the actions that had them.
func (m *Keymap) Bind(a Action, keys []string) {
	for _, key := range m.keys[a] {
		delete(m.actions, key)
	}
	for _, key := range keys {
		if other, ok := m.actions[key]; ok {
			m.keys[other] = slices.DeleteFunc(m.keys[other], func(k string) bool { return k == key })
		}
		m.actions[key] = a
	}
	m.keys[a] = slices.Clone(keys)
}

// Action returns what a key does, or "".
func (m *Keymap) Action(key string) Action { return m.actions[key] }

// Keys returns the keys of an action.
func (m *Keymap) Keys(a Action) []string { return m.keys[a] }

var glyphs = strings.NewReplacer("left", "←", "right", "→", "pgup", "PgUp", "pgdown", "PgDn", "up", "↑", "down", "↓",
	"shift+", "S-", "ctrl+", "^", "alt+", "M-", "enter", "Enter", "esc", "Esc", "tab", "Tab", "home", "Home", "end", "End")

// Label names an action's first key briefly. An action with no key is named as it is typed at the prompt.
func (m *Keymap) Label(a Action) string {
	if len(m.keys[a]) == 0 {
		return ":" + string(a)
	}
	return glyphs.Replace(m.keys[a][0])
}

// RowLabel names the first keys of a row's actions: "n/N", "←→", "1-7".
func (m *Keymap) RowLabel(row Row) string {
	labels := make([]string, len(row.Bindings))
	for i, binding := range row.Bindings {
		labels[i] = m.Label(binding.Action)
	}
	switch joined := strings.Join(labels, ""); {
	case joined == "1234567":
		return "1-7"
	case strings.Trim(joined, "←→↑↓") == "":
		return joined
	}
	return strings.Join(labels, "/")
}

const namedKeys = "left right up down home end pgup pgdown insert delete backspace enter tab esc space " +
	"f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"

var modifiers = [...]string{"ctrl", "alt", "shift"}

// ParseKey checks a key as a user wrote it ("Ctrl-N", "shift+n") and returns its one proper name ("ctrl+n", "N").
func ParseKey(written string) (string, error) {
	base, held := written, map[string]bool{}
	for {
		cut := strings.IndexAny(base, "+-")
		if cut < 1 || !slices.Contains(modifiers[:], strings.ToLower(base[:cut])) {
			break
		}
		held[strings.ToLower(base[:cut])], base = true, base[cut+1:]
	}
	switch r, size := utf8.DecodeRuneInString(base); {
	case base == " ":
		base = "space"
	case size == 0 || size < len(base) || !unicode.IsPrint(r):
		if base = strings.ToLower(base); !slices.Contains(strings.Fields(namedKeys), base) {
			return "", fmt.Errorf("unknown key %q: a key is one character or one of %s, after any of ctrl+, alt+ and shift+", written, namedKeys)
		}
	case held["shift"] && !unicode.IsLetter(r):
		return "", fmt.Errorf("key %q: write the character that Shift gives instead", written)
	case held["ctrl"]:
		base = strings.ToLower(base)
	case held["alt"]:
		base, held["shift"] = strings.ToLower(base), held["shift"] || unicode.IsUpper(r)
	case held["shift"]:
		base, held["shift"] = strings.ToUpper(base), false
	}
	for _, modifier := range slices.Backward(modifiers[:]) {
		if held[modifier] {
			base = modifier + "+" + base
		}
	}
	return base, nil
}
