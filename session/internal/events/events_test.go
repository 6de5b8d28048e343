package events

import (
	"fmt"
	"io"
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
		`name:a|b path:"c|d"|e f|g`:   `name=a,b path=c|d,e =f|g`,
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
			terms = append(terms, map[bool]string{true: "-"}[term.negated]+term.key+"="+strings.Join(term.values, ","))
		}
		equal(t, text, strings.Join(terms, " "), want)
	}
}

func TestBadQueries(t *testing.T) {
	for text, want := range map[string]string{
		`colour:red`: "after, before, err, fd, kind, life, name, path, pid, tid, took",
		`pid:me`:     `pid: needs a number, not "me"`,
		`name:read|`: "needs a value",
		`life:7`:     "such as 7@120",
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
	files := newCatalog(nil).files
	files.newTable(1, 0).open[3] = history[*openFile]{{5, newFile(fileName{text: "old"})}, {20, newFile(fileName{text: "new"})}}
	files.fork(1, 2, 10)
	name := func(pid engine.TID, before engine.EventNumber) string {
		return files.file(pid, 3, before).name(before).text
	}
	equal(t, "before the open", name(1, 5), "")
	equal(t, "in the parent", name(1, 30), "new")
	equal(t, "in the child", name(2, 30), "old")
}

func TestNearestNames(t *testing.T) {
	for name, want := range map[string]string{
		"open": "openat", "opne": "openat", "wirte": "write", "send": "sendto sendmsg", "segv": "SIGSEGV", "readv": "read", "mount": "",
	} {
		all := []string{"SIGSEGV", "close", "openat", "read", "sendmsg", "sendto", "write"}
		equal(t, name, strings.Join(nearestNames(name, all), " "), want)
	}
}

func TestPatternsAreFoundAcrossWindows(t *testing.T) {
	const at = searchWindow - 3
	text := strings.Repeat("\xff", at) + "Nädle\r\n" + strings.Repeat(".", 100)
	data := io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
	for query, want := range map[string]Match{
		`nädle`: {at, at + 6}, `"dle\r\n"`: {at + 3, at + 8}, `/n.d/`: {at, at + 4}, `needle`: {}, `-nädle`: {},
	} {
		q, err := ParseQuery(query)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := q.FindIn(t.Context(), data)
		equal(t, query, got, want)
	}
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
