package gdbserver

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
)

// client speaks the protocol by hand, to say what gdb would not.
type client struct {
	*testing.T
	conn   net.Conn
	in     *bufio.Reader
	served chan error
}

func dial(t *testing.T, s *session.Session) *client {
	ours, theirs := net.Pipe()
	c := &client{t, ours, bufio.NewReader(ours), make(chan error, 1)}
	go func() {
		defer theirs.Close()
		c.served <- Serve(t.Context(), s, theirs, Options{})
	}()
	t.Cleanup(func() { ours.Close() })
	return c
}

func framed(body string) string { return "$" + body + "#" + checksum(body) }

// exchange sends bytes, and returns the first reply that is not for the console.
func (c *client) exchange(raw string) string {
	c.Helper()
	go fmt.Fprint(c.conn, raw)
	for {
		_, err := c.in.ReadString('$')
		must(c.T, err)
		body, intact, err := readPacket(c.in)
		if err != nil || !intact {
			c.Fatalf("a bad reply to %q: %q, %v", raw, body, err)
		}
		if body == "OK" || !strings.HasPrefix(body, "O") {
			return body
		}
	}
}

func TestBadPackets(t *testing.T) {
	c := dial(t, record(t, "true"))
	for packet, want := range map[string]string{
		"m": "E.", "m1": "E.", "mz,1": "E.", "m0,8": "E01", "mffffffffffffffff,ffffffffffffffff": "E01",
		"M0,1:00": "E.a recording", "G00": "E.a recording", "c401000": "E.a recording",
		"Z9,0,1": "E.", "Z2,ffffffffffffffff,10": "E.", "Z0": "E.", "Hgzz": "E.", "T7fffffff": "E01",
		"vCont;": "E.", "vCont;s:zz": "E.", "vAttach;7fffffff": "E.", "qRcmd,7": "E.", "qGetTLSAddr:1": "E.",
		"qXfer:auxv:read::ffffffffffffffff,ffffffffffffffff": "l", "vFile:pread:9,1,0": badDescriptor,
		"vFile:open:" + hexText("/etc/passwd") + ",0,0": noSuchFile, "vFile:open:" + hexText("/tmp/x") + ",601,1ff": readOnlyFiles,
	} {
		if got := c.exchange(framed(packet)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", packet, got, want)
		}
	}
	for _, packet := range []string{"", "vMustReplyEmpty", "qCRC:0,1", "qXfer:auxv:write::0:", "vFile:unlink:2f"} {
		if got := c.exchange(framed(packet)); got != unsupported {
			t.Errorf("%s: got %q, want no support", packet, got)
		}
	}
	if got := c.exchange("noise$g#00" + framed("qAttached")); got != "1" {
		t.Errorf("after a wrong checksum: got %q", got)
	}
	if got := c.exchange("-"); got != "1" {
		t.Errorf("sent again: got %q", got)
	}
	fmt.Fprint(c.conn, "$"+strings.Repeat("m", 2*packetSize))
	if err := <-c.served; err == nil {
		t.Error("an endless packet is no error")
	}
}

func TestInterruptLeavesTheCursor(t *testing.T) {
	s := record(t, fixture.Build(t, "cli/spin.c"))
	c := dial(t, s)
	before := s.State().Position
	if got := c.exchange("\x03" + framed("vCont;c")); !strings.HasPrefix(got, "T02") || s.State().Position != before {
		t.Errorf("got %q at %v, want SIGINT at %v", got, s.State().Position, before)
	}
	if got := c.exchange(framed("vCont;c")); !strings.Contains(got, "replaylog:end") {
		t.Errorf("the next run: got %q", got)
	}
}

// gdb may pass over the stop that got there first, as it does a breakpoint whose condition is false.
func TestInterruptAtTheEndOfARunStopsTheNext(t *testing.T) {
	c := dial(t, record(t, "true"))
	c.exchange(framed("QStartNoAckMode"))
	fmt.Fprint(c.conn, framed("vCont;c"))
	// The run is not over until all of its note about the end has been read.
	first := make([]byte, 1)
	_, err := c.conn.Read(first)
	must(t, err)
	fmt.Fprint(c.conn, "\x03")
	fmt.Fprint(c.conn, "+") // which is read only once the interrupt has been passed on
	if got := c.exchange("+"); !strings.Contains(got, "replaylog:end") {
		t.Fatalf("the run: got %q", got)
	}
	if got := c.exchange(framed("bc")); !strings.HasPrefix(got, "T02") {
		t.Errorf("the next run: got %q, want SIGINT", got)
	}
}

func TestSignalNumbersAreGDBs(t *testing.T) {
	out, err := exec.Command(fixture.Need(t, "gdb"), "-nx", "-batch", "-ex", "info signals").Output()
	must(t, err)
	// gdb lists signals in the protocol's order, from 1.
	rows := strings.Split(string(out[strings.Index(string(out), "SIGHUP"):]), "\n")
	for number := 1; number <= 64; number++ {
		want := unix.SignalName(unix.Signal(number))
		if want == "" {
			want = fmt.Sprint("SIG", number)
		}
		if signal := toGDBSignal(number); signal != signalUnknown && strings.Fields(rows[signal-1])[0] != want {
			t.Errorf("%s is sent as %s", want, rows[signal-1])
		}
	}
}

// gdb checks a description as it loads one, so the wider registers are tested on any machine.
func TestGDBAcceptsEveryDescription(t *testing.T) {
	present := []byte{0}
	for want, values := range map[string]registerValues{
		"xmm15": {}, "ymm15": {"ymm0": present}, "zmm31": {"ymm0": present, "zmm0": present},
	} {
		path := filepath.Join(t.TempDir(), "target.xml")
		must(t, os.WriteFile(path, values.describe(), 0o600))
		out, err := exec.Command(fixture.Need(t, "gdb"), "-nx", "-batch", "-ex", "set tdesc filename "+path,
			"-ex", "maint print registers").CombinedOutput()
		if err != nil || strings.Contains(string(out), "warning") || !strings.Contains(string(out), " "+want+" ") {
			t.Errorf("up to %s: %v\n%s", want, err, out)
		}
	}
}

func TestAClientThatReadsNoXML(t *testing.T) {
	s := record(t, "true")
	c := dial(t, s)
	c.exchange(framed("qSupported:swbreak+"))
	const assumed = 560 // bytes, in gdb's own layout for Linux
	if registers := c.exchange(framed("g")); len(registers) != 2*assumed {
		t.Errorf("the registers take %d digits", len(registers))
	}
	if got, want := c.exchange(framed("qfThreadInfo")), fmt.Sprintf("m%x", s.State().TID); got != want {
		t.Errorf("the threads are %q, want %q", got, want)
	}
}
