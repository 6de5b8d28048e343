package session

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/command"
	"github.com/ttd/ttd/session/internal/inspect"
)

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{`name:x -"a b" /c/`, `f.c:3 if a[1, 2] == ',', b`, "\xff\x85 -\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ParseQuery(text)
		inspect.SplitCondition(text)
		SplitArguments(text)
		var decoded api.Value
		if err := json.Unmarshal(api.Encode(api.Value{Value: api.Text(text)}), &decoded); err != nil || string(decoded.Value) != Escape(string(decoded.Value)) {
			t.Errorf("%q came back from JSON as %+v, %v", text, decoded, err)
		}
	})
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 世界 \ufffd": "plain é 世界 \ufffd", "\x1b[2J\a\n": `\x1b[2J\x07\n`, "\xff\xc3": `\xff\xc3`, "\u009b\u202e\x7f": `\u009b\u202e\x7f`,
	} {
		equal(t, want, Escape(text), want)
		equal(t, "escaped twice", Escape(want), want)
	}
}

var update = flag.Bool("update", false, "rewrite the tables in docs/commands.md")

func TestReferenceListsTheCommands(t *testing.T) {
	const path, start, end = "../docs/commands.md", "<!-- generated: go test ./session -run Reference -update -->\n", "<!-- end -->\n"
	var tables strings.Builder
	commands := command.Commands()
	for n, c := range commands {
		if n == 0 || c.Group != commands[n-1].Group {
			fmt.Fprintf(&tables, "\n| %s | Short | Does |\n|---|---|---|\n", c.Group)
		}
		names := ""
		if len(c.Short) > 0 {
			names = "`" + strings.Join(c.Short, "` `") + "`"
		}
		fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", strings.ReplaceAll(c.Synopsis(), "|", `\|`), names, c.Summary)
	}
	page := string(must(os.ReadFile(path)))
	head, rest, _ := strings.Cut(page, start)
	_, tail, _ := strings.Cut(rest, end)
	want := head + start + tables.String() + "\n" + end + tail
	if *update {
		equal(t, "writing the page", os.WriteFile(path, []byte(want), 0o644), nil)
	} else if page != want {
		t.Errorf("%s is out of date: run this test with -update", path)
	}
}
