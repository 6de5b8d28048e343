package session

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestParseQuery(t *testing.T) {
	for text, want := range map[string]string{
		``:                            ``,
		`  NAME:openat   -err:ENOENT`: `name=openat -err=ENOENT`,
		`word name:read`:              `name=read =word`,
		`"two words" -"a: \"b\""`:     `=two words -=a: "b"`,
		`name:"read"`:                 `name=read`,
		`/a b+/ -/c\/d/`:              `/=a b+ -/=c\/d`,
		`/etc/passwd /usr/lib/ /tmp`:  `=/etc/passwd =/usr/lib/ =/tmp`,
		`- --x 12:30`:                 `=- -=-x =12:30`,
		"a\u00a0b\vc":                 `=a =b =c`,
	} {
		q, err := ParseQuery(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var terms []string
		for _, term := range q.terms {
			terms = append(terms, map[bool]string{true: "-"}[term.negated]+term.key+"="+term.value)
		}
		equal(t, text, strings.Join(terms, " "), want)
	}
}

func TestBadQueries(t *testing.T) {
	for text, want := range map[string]string{
		`colour:red`: "err, fd, kind, name, pid, tid",
		`pid:me`:     `pid: needs a number, not "me"`,
		`name:`:      "needs a value",
		`"open`:      "never closed",
		`/a(/`:       "missing closing )",
	} {
		if _, err := ParseQuery(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, seed := range []string{`name:x -"a b" /c/`, `f.c:3 if a[1, 2] == ',', b`, "\xff\x85 -\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ParseQuery(text)
		splitCondition(text)
		SplitArguments(text)
		var decoded string
		if err := json.Unmarshal(appendString(nil, text), &decoded); err != nil || decoded != Escape(decoded) {
			t.Errorf("%q came back from JSON as %q, %v", text, decoded, err)
		}
	})
}

func TestLookupCommand(t *testing.T) {
	for line, want := range map[string]string{
		"c": "continue|", "rc": "reverse-continue|", " si\t5 ": "stepi|5", "b main if x": "break|main if x",
		"p a + b": "print|a + b", "bt": "backtrace|", "info threads": "threads|", "rn": "reverse-next|", "frobnicate": "|", "": "|",
	} {
		command, arguments, _ := LookupCommand(line)
		equal(t, line, command.Name+"|"+arguments, want)
	}
	owners := map[string]string{}
	for _, c := range Commands() {
		for _, name := range append([]string{c.Name}, c.Short...) {
			if other, taken := owners[name]; taken {
				t.Errorf("%s names both %s and %s", name, other, c.Name)
			}
			owners[name] = c.Name
		}
	}
	for typed, want := range map[string]string{"contineu": "continue", "hist": "history", "zzz": ""} {
		equal(t, "the command nearest "+typed, nearestCommand(typed), want)
	}
}

func TestSplitting(t *testing.T) {
	for text, want := range map[string]string{
		"f.c:3, i, i * 2":           "f.c:3|i|i * 2",
		`main, m["a,b"], f(1, 2)`:   `main|m["a,b"]|f(1, 2)`,
		`main, c == ',', "x\", y",`: `main|c == ','|"x\", y"|`,
	} {
		equal(t, text, strings.Join(SplitArguments(text), "|"), want)
	}
	for text, want := range map[string]string{
		"main": "main|", "f.c:3 if i == 40": "f.c:3|i == 40", "notify if(x)": "notify|(x)", `m[" if "] if iffy`: `m[" if "]|iffy`,
		"a + iffy": "a + iffy|",
	} {
		subject, condition, _ := splitCondition(text)
		equal(t, text, subject+"|"+condition, want)
	}
	if _, _, err := splitCondition("main if"); err == nil {
		t.Error("an empty condition was accepted")
	}
}

func TestShareOf(t *testing.T) {
	image := Image{End: Position{Tick: 1<<60 + 1}}
	for percent, want := range map[string]Tick{"0": 0, "100": 1<<60 + 1, "50": 1 << 59, "12.5": 1 << 57} {
		equal(t, percent, must(shareOf(image, percent)), want)
	}
	for _, percent := range []string{"", "-1", "100.1", "1e9999999", "1/2", "NaN"} {
		if _, err := shareOf(image, percent); err == nil {
			t.Errorf("%s%% was accepted", percent)
		}
	}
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
	for n, c := range commands {
		if n == 0 || c.Group != commands[n-1].Group {
			fmt.Fprintf(&tables, "\n| %s | Short | Does |\n|---|---|---|\n", c.Group)
		}
		names := ""
		if len(c.Short) > 0 {
			names = "`" + strings.Join(c.Short, "` `") + "`"
		}
		fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", strings.ReplaceAll(c.synopsis(), "|", `\|`), names, c.Summary)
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
