package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func (d driver) find(format string, args ...any) []Event {
	d.Helper()
	return must(d.Events(d.Context(), must(ParseQuery(fmt.Sprintf(format, args...))), 0, Forward, math.MaxInt))
}

func namesOf(events []Event) string {
	return strings.Join(convert(events, func(e Event) string { return e.Name }), " ")
}

func (d driver) notes(query string) string {
	d.Helper()
	d.find("%s", query)
	return strings.Join(must(d.QueryNotes(d.Context(), must(ParseQuery(query)))), "|")
}

func TestAllDataIsSearched(t *testing.T) {
	d := open(t, record(t, "", fixture.Build(t, "session/transfers.c"), t.TempDir()), "")
	start := d.ask("where").At
	for query, want := range map[string]string{
		`"plain\r\n\33["`:                "write pread64",
		`by-vector`:                      "pwritev preadv pread64",
		`/\.by-m[a-z]+\./ -name:pread64`: "sendmsg recvmsg",
		`by-the-sixth -name:pread64`:     "sendmmsg recvmmsg",
		`cut-off -name:pread64`:          "sendto",
		`by-queue -name:pread64`:         "msgsnd msgrcv",
		`by-grandchild -name:pread64`:    "write read",
		`far-away`:                       "pwrite64 pread64",
		`name:write|pwritev -by-vector`:  "write write",
		`by-vector far-away`:             "pread64",
	} {
		found := d.find("%s", query)
		if want == "write read" { // in two processes, so either may be logged first
			slices.SortFunc(found, func(a, b Event) int { return strings.Compare(b.Name, a.Name) })
		}
		equal(t, query, namesOf(found), want)
	}
	equal(t, "backwards", namesOf(must(d.Events(t.Context(), must(ParseQuery("by-message")), 0, Backward, 5))), "sendmsg recvmsg")

	sendfile := d.find("name:sendfile")[0].Number
	equal(t, "what is not recorded", d.notes("by-vector name:sendfile"),
		fmt.Sprintf("not searched: what sendfile, splice, tee or copy_file_range moved inside the kernel, as in event %d", sendfile))
	equal(t, "notes of a whole search", d.notes("by-vector name:pwritev"), "")
	d.refuses(fmt.Sprint("data ", sendfile), "inside the kernel")
	d.refuses("search name:pwrit", `no event is named "pwrit"; did you mean pwritev or pwrite64?`)

	want := bytes.Repeat([]byte{'.'}, 4000)
	copy(want[2995:], "by-vector")
	for _, e := range d.find("name:pwritev|preadv") {
		data := must(d.EventData(t.Context(), e.Number, must(ParseQuery("BY-VECTOR")), 0, math.MaxInt))
		if !bytes.Equal(data.Bytes, want) || data.MatchStart != 2995 || data.MatchEnd != 3004 {
			t.Errorf("%s: %d bytes, with the match at %d", e.Name, len(data.Bytes), data.MatchStart)
		}
	}
	huge := d.find("name:pread64 far-away")[0].Number
	if text := d.Execute(t.Context(), fmt.Sprint("data ", huge, " far-away")).Text(); !strings.Contains(text, "at 41942035\n") || !strings.Contains(text, "..far-away..") {
		t.Errorf("the end of a large read: %s", text)
	}
	d.refuses(fmt.Sprint("data ", huge, " from 41943040"), "only 41943040 bytes")
	equal(t, "the cursor", d.ask("where").At, start)

	d.ask("search plain")
	equal(t, "the data at the cursor", d.ask("data from 3995").Bytes, "2e2e2e2e2e")
	if text := d.Execute(t.Context(), "data hex plain").Text(); !strings.Contains(text, "0xbb0  2e 2e 2e 50 6c") {
		t.Errorf("in hex: %s", text)
	}
	d.ask("data") // which checks that the text is fit to show
	d.refuses("data absent", "does not hold absent")
}

func TestASearchByReplayCanBeCancelledAndResumed(t *testing.T) {
	d := open(t, record(t, "", fixture.Need(t, "dd"), "if=/dev/zero", "of=/dev/null", "bs=100", "count=3000", "status=none"), "")
	q := must(ParseQuery(`name:write /\x00{100}/`))
	ctx, cancel := context.WithCancel(t.Context())
	_, err := d.CountMatches(ctx, q, func(uint64) {
		if done, _ := d.QueryProgress(q); done == 0 {
			t.Error("a match came with no progress")
		}
		cancel()
	})
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	equal(t, "the count afterwards", must(d.CountMatches(t.Context(), q, nil)).Count, 3000)

	logged := must(ParseQuery(`name:read /\x00{100}/`))
	equal(t, "reads", must(d.CountMatches(t.Context(), logged, nil)).Count >= 3000, true)
	done, _ := d.QueryProgress(logged)
	equal(t, "replay for what the log holds", done, 0)
}

func TestASearchSaysWhenItsReplayFails(t *testing.T) {
	path := record(t, "", "sh", "-c", `printf "start%0100dend" 0 >/dev/null`)
	if err := os.RemoveAll(filepath.Join(path, "blobs")); err != nil {
		t.Fatal(err)
	}
	d := open(t, path, "")
	equal(t, "in what is logged", namesOf(d.find("name:write start")), "write")
	equal(t, "its notes", d.notes("name:write start"), "")
	equal(t, "in the rest", namesOf(d.find("name:write 0end")), "")
	if notes := d.notes("name:write 0end"); !strings.Contains(notes, "only the first 64 bytes of some calls were searched, as the replay failed") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestDescriptorsAreNamedAsByStrace(t *testing.T) {
	program, log := fixture.Build(t, "session/descriptors.c"), filepath.Join(t.TempDir(), "log")
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	path := record(t, "", program, dir)
	d := open(t, path, "")
	printed := must(os.ReadFile(filepath.Join(path, "../out")))

	native := exec.Command(fixture.Need(t, "strace"), "-f", "-y", "-e", "trace=lseek", "-o", log, program, dir)
	input := must(os.Open(filepath.Join(path, "../in")))
	defer input.Close()
	native.Stdin = input
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, "sub")), native.Run()); err != nil {
		t.Fatal(err)
	}
	marks := func(text string) map[string]string {
		all := map[string]string{}
		for _, m := range regexp.MustCompile(`lseek\((.*), (10\d\d), SEEK_SET`).FindAllStringSubmatch(text, -1) {
			all[m[2]] = m[1]
		}
		return all
	}
	texts := func(events []Event) string {
		return strings.Join(convert(events, func(e Event) string { return e.Text }), "\n")
	}
	if got, want := marks(texts(d.find("name:lseek"))), marks(string(must(os.ReadFile(log)))); len(want) != 15 || !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	equal(t, "by path", namesOf(d.find("path:%s/sub/inner|/outer", dir)), "openat lseek openat lseek")
	equal(t, "by a relative path", namesOf(d.find("path:%s/sub name:mkdir", dir)), "mkdir")

	var server, first, second int
	must(fmt.Sscan(string(printed), &server, &first, &second))
	for query, want := range map[string]string{
		`name:write /"one"/`: fmt.Sprintf("<socket:to 127.0.0.1:%d at 127.0.0.1:%d>", server, first),
		`name:read /"one"/`:  fmt.Sprintf("<socket:from 127.0.0.1:%d at 127.0.0.1:%d>", first, server),
		`name:read /"two"/`:  fmt.Sprintf("<socket:from ? at 127.0.0.1:%d>", server),
		`name:write two!`:    fmt.Sprintf("<socket:from 127.0.0.1:%d at 127.0.0.1:%d>", second, server),
	} {
		if got := texts(d.find("%s", query)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	for _, e := range slices.Concat(d.find(`name:read /"two"/`), d.find("name:accept")[1:]) {
		life := d.find("%s", e.Life)
		equal(t, "the life of "+e.Text, namesOf(life), "accept read getpeername dup close write close")
		equal(t, "its data", strings.Contains(texts(life), "ONE"), false)
	}
	d.refuses("search life:900@99999", "there is no event 99999")
}

type threadsReply struct {
	Title   string
	Threads []struct {
		Name, Waits string
		Running     bool
	}
}

func (d driver) threads() (r threadsReply) {
	d.Helper()
	if err := json.Unmarshal(d.Execute(d.Context(), "threads").JSON(), &r); err != nil {
		d.Fatal(err)
	}
	return r
}

func (d driver) unfinished() []Event {
	return slices.DeleteFunc(d.find("kind:syscall"), func(e Event) bool { return e.Result != "?" })
}

func TestCallsThatNeverReturned(t *testing.T) {
	const source = "session/blocked.c"
	program := fixture.Build(t, source)
	readLine := func(d driver) int {
		frames := d.ask("backtrace").Frames
		return frames[slices.IndexFunc(frames, func(f replyAt) bool { return f.Function == "reader" })].Line
	}
	for how, want := range map[string]string{"exit": "read pause", "abort": "read pause", "replace": "read pause", "kill": "kill read pause"} {
		t.Run(how, func(t *testing.T) {
			d := open(t, record(t, "", program, how), source)
			equal(t, "calls", namesOf(d.unfinished()), want)
			all, read := d.find(""), d.find("name:read /= \\?$/")[0]
			equal(t, "its text", strings.HasPrefix(read.Text, fmt.Sprintf("read(3<pipe:#%d>, 0x", d.find("name:pipe2")[0].Number)), true)
			n := slices.Index(all, read)
			equal(t, "a page backwards", slices.Equal(must(d.Events(t.Context(), nil, read.Number, Backward, 3)), all[n-2:n+1]), true)
			equal(t, "a page forwards", slices.Equal(must(d.Events(t.Context(), nil, read.Number+1, Forward, 2)), all[n+1:n+3]), true)

			d.ask("search name:dup2")
			d.ask("stepi")
			equal(t, "the thread that a search finds", d.ask("search name:read").At.TID, int(read.TID))
			equal(t, "its line", readLine(d), d.line("read"))
			equal(t, "the next", d.ask("search kind:syscall").At.TID, int(all[n+1].TID))
			equal(t, "and back", d.ask("reverse-search kind:syscall").At.TID, int(read.TID))
			threads := d.threads()
			equal(t, "the title", threads.Title, `blocked: ending\x07`)
			equal(t, "threads", fmt.Sprint(threads.Threads[1:]), `[{reader\x1b[2J and  read false} {sleeper pause false}]`)
			equal(t, "the first is running", threads.Threads[0].Running, how != "kill")
			d.ask("goto event %d", d.find("name:prctl")[0].Number)
			equal(t, "the inherited name", d.threads().Threads[1].Name, "blocked")
			equal(t, "the first title", d.threads().Title, program+" "+how)
		})
	}
	for _, signal := range []string{"9", "15"} {
		t.Run("signal "+signal, func(t *testing.T) {
			d := open(t, record(t, "", program, signal), source)
			calls := d.unfinished()
			if namesOf(calls) != "read" {
				t.Fatalf("got %+v", calls)
			}
			d.ask("goto event %d", calls[0].Number)
			equal(t, "its line", readLine(d), d.line("read"))
			equal(t, "in the call", d.threads().Threads[0].Waits, "read")
			d.ask("goto end")
			equal(t, "at the end", d.threads().Threads[0].Waits, "read")
			equal(t, "running", d.threads().Threads[0].Running, false)
			if err := d.recording.File.Verify(t.Context(), io.Discard, io.Discard, engine.ReplayOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
}

// sleepingCalls returns the numbers of the calls in which a process's threads are asleep, sorted as text.
func sleepingCalls(pid int) string {
	var numbers []string
	for _, task := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))) {
		call, _ := os.ReadFile(filepath.Join(task, "syscall"))
		if stat, _ := os.ReadFile(filepath.Join(task, "stat")); bytes.Contains(stat, []byte(") S ")) {
			number, _, _ := strings.Cut(string(call), " ")
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return strings.Join(numbers, " ")
}

func TestAHungProcessThatWasAttachedTo(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	connection := must(net.Dial("tcp", listener.Addr().String()))
	defer connection.Close()
	socket := must(connection.(*net.TCPConn).File())
	defer socket.Close()

	hung := exec.Command(fixture.Build(t, "session/blocked.c"), "wait")
	hung.Stdin = socket
	ready := must(hung.StdoutPipe())
	if err := hung.Start(); err != nil {
		t.Fatal(err)
	}
	defer hung.Wait()
	defer hung.Process.Kill()
	must(ready.Read(make([]byte, 16)))
	// Each thread makes its call again after the attach, and the recording ends once all have.
	ctx, detach := context.WithTimeout(t.Context(), time.Minute)
	defer detach()
	options := engine.RecordOptions{Dir: filepath.Join(t.TempDir(), "t"), PID: hung.Process.Pid}
	options.Attached = func() {
		go func() {
			const readAndTwoPauses = "0 34 34"
			for sleepingCalls(options.PID) != readAndTwoPauses && ctx.Err() == nil {
				time.Sleep(time.Millisecond)
			}
			detach()
		}()
	}
	must(engine.Record(ctx, options))

	d := open(t, options.Dir, "")
	equal(t, "calls", namesOf(d.unfinished()), "pause read pause")
	equal(t, "by path", namesOf(d.find("path:pipe:")), "read")
	d.ask("goto end")
	equal(t, "threads", fmt.Sprint(d.threads()), `{blocked: ending\x07 [{blocked pause false} {reader\x1b[2J and  read false} {sleeper pause false}]}`)
	input := must(d.recording.File.Surroundings(1)).Descriptors[0]
	equal(t, "a socket's ends", input.Local+" "+input.Peer, connection.LocalAddr().String()+" "+listener.Addr().String())
}

func TestNoiseIsFolded(t *testing.T) {
	d := open(t, record(t, "", "true"), "")
	folded := must(d.FoldedEvents(t.Context(), 0, Forward, math.MaxInt))
	equal(t, "backwards", namesOf(must(d.FoldedEvents(t.Context(), 0, Backward, math.MaxInt))), namesOf(folded))
	counted := 0
	for n, e := range folded {
		if e.Kind == "instruction" && folded[n-1].Kind == "instruction" {
			t.Errorf("event %d is not folded", e.Number)
		}
		var count int
		if _, err := fmt.Sscanf(e.Detail, "cpuid ×%d", &count); err != nil && e.Name == "cpuid" {
			count = 1
		}
		counted += count
	}
	equal(t, "cpuid", counted, len(d.find("name:cpuid")))
}

func TestSearchInFormat1(t *testing.T) {
	d := open(t, fixture.Path("recordings/version1.ttd"), "")
	equal(t, "data", namesOf(d.find(`/30c9$/`)), "write")
	d.ask("search name:write")
	equal(t, "a forked thread's name", d.threads().Threads[0].Name, "ttd-tiny")
	equal(t, "no title", d.threads().Title, "")
}
