package help

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/keys.md")

const referencePath = "../../../docs/keys.md"

func keyTables() string {
	var b strings.Builder
	for _, group := range action.Table {
		fmt.Fprintf(&b, "\n### %s\n\n| Keys | Does | Actions |\n|---|---|---|\n", group.Title)
		for _, row := range group.Rows {
			var keys, names []string
			for _, binding := range row.Bindings {
				keys = append(keys, "`"+strings.ReplaceAll(binding.Keys, " ", "` or `")+"`")
				names = append(names, "`"+string(binding.Action)+"`")
			}
			fmt.Fprintf(&b, "| %s | %s | %s |\n", strings.Join(keys, ", "), row.Help, strings.Join(names, ", "))
		}
	}
	return b.String()
}

func roleTable() string {
	table := "\n| Role | Used for |\n|---|---|\n"
	for _, role := range themes.Roles() {
		table += fmt.Sprintf("| `%s` | %s |\n", role, role.Describe())
	}
	return table
}

func TestKeyReferenceIsCurrent(t *testing.T) {
	old, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	page := string(old)
	for name, table := range map[string]string{"keys": keyTables(), "roles": roleTable()} {
		begin, end := "<!-- "+name+": written by go test ./ui/internal/help -update -->\n", "\n<!-- end of "+name+" -->"
		head, rest, hasBegin := strings.Cut(page, begin)
		_, tail, hasEnd := strings.Cut(rest, end)
		if !hasBegin || !hasEnd {
			t.Fatalf("docs/keys.md has lost the marks around its %s", name)
		}
		page = head + begin + table + end + tail
	}
	if *update {
		err = os.WriteFile(referencePath, []byte(page), 0o644)
	} else if page != string(old) {
		t.Error("docs/keys.md is out of date: run go test ./ui/internal/help -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestHelpShowsEveryRowAndRemappedKeys(t *testing.T) {
	keys := action.Defaults()
	keys.Bind(action.LastWrite, []string{"f2"})
	screen := New(keys)
	view := func(width int) (all string) {
		lines, _ := screen.View(width, 1000)
		for _, line := range lines {
			all += line.Clip(width).String() + "\n"
		}
		return all
	}
	for _, width := range []int{78, 118, 198} {
		for _, a := range action.All() {
			if row, _ := a.Row(); !strings.Contains(view(width), row.Help) {
				t.Errorf("at %d columns the help lacks %q", width, row.Help)
			}
		}
	}
	screen.Filter = "WRITE last"
	if got := view(118); !strings.Contains(got, "f2/W") || !strings.Contains(got, ":last-write") || strings.Contains(got, "Quit") {
		t.Errorf("searching gave:\n%s", got)
	}
}
