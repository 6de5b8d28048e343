package syntax

import (
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

func TestRoles(t *testing.T) {
	for _, c := range []struct {
		path, source, word string
		role               themes.Role
	}{
		{"a.c", "/* one\nint two */", "int two */", themes.Comment},
		{"a.c", `size_t n = strlen("a // b");`, `"a // b"`, themes.String},
		{"a.c", `size_t n = strlen(s);`, "size_t", themes.Type},
		{"a.c", `iffy(1);`, "iffy", themes.Function},
		{"a.cc", `auto s = R"x(")x";`, `R"x(")x"`, themes.String},
		{"a.go", "s := `a\nfunc`", "func`", themes.String},
		{"a.rs", "fn f<'a>(x: &'a u8) {}", "u8", themes.Type},
		{"a.txt", "int x", "int x", themes.Text},
		{"a.c", "f('\"', \"\\\"/*\"); // /*\nreturn 1;", "return", themes.Keyword},
		{"a.go", "f('`', `/*`) /* ` */\nreturn 1", "return", themes.Keyword},
	} {
		lines := strings.Split(c.source, "\n")
		last := Colour(c.path, lines).Line(len(lines) - 1)
		if last.String() != lines[len(lines)-1] || !slices.Contains(last, text.New(c.role, c.word)[0]) {
			t.Errorf("%s: %q is no %s in %v", c.path, c.word, c.role, last)
		}
	}
}
