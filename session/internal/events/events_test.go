package events

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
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

func TestLinesEndAtNewlinesAndChangesOfStream(t *testing.T) {
	long := strings.Repeat("x", maxLineLength)
	pieces := []printed{{stream: 1, data: []byte("a\tb")}, {stream: 1, data: []byte("c\r\nd")}, {stream: 2, data: []byte("\x1b\n" + long + "y")}}
	slices.Reverse(pieces)
	var got []string
	for _, line := range splitLines(pieces) {
		got = append(got, fmt.Sprint(line.Stream, ":", line.Text))
	}
	equal(t, "lines", strings.Join(got, "|"), `1:a    bc|1:d|2:\x1b|2:`+long+"|2:y")
}

func TestProcessesFollowExecsNotIDs(t *testing.T) {
	all := groupProcesses([]engine.Image{{ID: 1, PID: 10}, {ID: 2, PID: 11, Parent: 1, Next: 3}, {ID: 3, PID: 11, Parent: 2}, {ID: 4, PID: 11, Parent: 1}})
	var got []string
	for _, p := range all {
		got = append(got, fmt.Sprintf("%d<%d:%d-%d", p.PID, p.Parent, p.First().ID, p.Last().ID))
	}
	equal(t, "processes", strings.Join(got, " "), "10<0:1-1 11<10:2-3 11<10:4-4")
}

func TestDescriptorsAreInheritedAsTheyWereAtTheFork(t *testing.T) {
	c := NewCatalog(nil)
	c.descriptors[descriptor{1, 3}] = []binding{{5, "old"}, {20, "new"}}
	c.forks[2] = fork{parent: 1, event: 10}
	equal(t, "before the open", c.name(descriptor{1, 3}, 5), "")
	equal(t, "in the parent", c.name(descriptor{1, 3}, 30), "new")
	equal(t, "in the child", c.name(descriptor{2, 3}, 30), "old")
}

func TestALongTimelineIsThinned(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	command := []string{fixture.Need(t, "dd"), "if=/dev/zero", "of=/dev/null", "bs=1", "count=20000", "status=none"}
	if _, err := engine.Record(t.Context(), engine.RecordOptions{Dir: dir, Command: command}); err != nil {
		t.Fatal(err)
	}
	r, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close(func() {})
	line, err := NewTimelines(r).Of(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	if line.Events < 40000 || len(line.blocks) > maxBlocks {
		t.Fatalf("%d events in %d blocks", line.Events, len(line.blocks))
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
