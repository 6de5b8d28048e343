package themes

import (
	"regexp"
	"strings"
	"testing"
)

func TestBuiltInThemesKeepToTheirColours(t *testing.T) {
	allowed := map[string]*regexp.Regexp{
		"dark":  regexp.MustCompile(`^(\x1b\[([13];)?([13]|[34]8;5;\d+)m)?x`),
		"light": regexp.MustCompile(`^(\x1b\[([13];)?([13]|[34]8;5;\d+)m)?x`),
		"ansi":  regexp.MustCompile(`^(\x1b\[(\d;)?(\d|3\d)m)?x`),
		"plain": regexp.MustCompile(`^(\x1b\[\dm)?x`),
	}
	for _, name := range Names() {
		theme, err := Named(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, role := range Roles() {
			if got := theme.Style(role).Render("x"); !allowed[name].MatchString(got) {
				t.Errorf("%s, %s: %q", name, role, got)
			}
		}
		if theme.Style(Selection).Render("x") == "x" {
			t.Errorf("%s does not show the selection", name)
		}
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	plain, _ := Named("plain")
	own, err := plain.With(Number, "Bold #ff0080 on bright-blue")
	if err != nil {
		t.Fatal(err)
	}
	if got, want := own.Style(Number).Render("x"), "\x1b[1;38;2;255;0;128;104mx\x1b[m"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := plain.Style(Number).Render("x"); got != "x" {
		t.Errorf("the original became %q", got)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range []struct{ role, style, want string }{
		{"nubmer", "red", `unknown role "nubmer"`},
		{"number", "256", `"256" is no colour`},
		{"number", "#12345g", `"#12345g" is no colour`},
		{"number", "red on", "no colour after"},
	} {
		if _, err := (Theme{}).With(Role(c.role), c.style); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s = %q: %v", c.role, c.style, err)
		}
	}
}
