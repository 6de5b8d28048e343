package gdbserver

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(t *testing.T, argv ...string) *session.Session {
	t.Helper()
	return recordWith(t, os.Environ(), argv...)
}

func recordWith(t *testing.T, env []string, argv ...string) *session.Session {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "trace")
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	must(t, err)
	defer null.Close()
	_, err = engine.Record(t.Context(), engine.RecordOptions{Dir: dir, Command: argv, Env: env, Stdin: null, Stdout: null, Stderr: null})
	must(t, err)
	s, err := session.Open(dir, session.Options{})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// debugger is a real gdb, connected to a session.
type debugger struct {
	*testing.T
	process *os.Process
	in      *os.File
	out     *bufio.Reader
}

func connect(t *testing.T, s *session.Session) *debugger {
	t.Helper()
	return connectThrough(t, s, func(conn net.Conn) net.Conn { return conn })
}

func connectThrough(t *testing.T, s *session.Session, wrap func(net.Conn) net.Conn) *debugger {
	t.Helper()
	path := fixture.Need(t, "gdb")
	dir, err := os.MkdirTemp("", "gdb") // a socket's path has to be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	script, socket := filepath.Join(dir, "commands.gdb"), filepath.Join(dir, "socket")
	must(t, os.WriteFile(script, []byte(Commands), 0o600))
	listener, err := net.Listen("unix", socket)
	must(t, err)
	served := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = Serve(t.Context(), s, wrap(conn), Options{})
		}
		served <- err
	}()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute+time.Duration(*compareCount)*5*time.Second)
	gdb := exec.CommandContext(ctx, path, "-nx", "-q", "-ex", "set prompt", "-ex", "set width 0", "-ex", "set confirm off",
		"-x", script, "-ex", "target extended-remote "+socket)
	gdb.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	theirIn, in, err := os.Pipe()
	must(t, err)
	out, theirOut, err := os.Pipe()
	must(t, err)
	gdb.Stdin, gdb.Stdout, gdb.Stderr = theirIn, theirOut, theirOut
	must(t, gdb.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		cancel()
		_ = gdb.Wait()
		in.Close()
		out.Close()
		listener.Close()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	d := &debugger{t, gdb.Process, in, bufio.NewReader(out)}
	d.do("info inferiors", "extended-remote")
	return d
}

const doneMark = "that is all"

func (d *debugger) send(command string) { fmt.Fprintf(d.in, "%s\necho %s\\n\n", command, doneMark) }

// readUntil returns what gdb prints, up to a line with some text in it.
func (d *debugger) readUntil(mark string) (text string) {
	d.Helper()
	for {
		line, err := d.out.ReadString('\n')
		text += line
		if err != nil {
			d.Fatalf("gdb ended: %v\n%s", err, text)
		}
		if strings.Contains(line, mark) {
			return text
		}
	}
}

// do runs a command, expects each pattern in what it prints, and returns the last group of the last pattern.
func (d *debugger) do(command string, patterns ...string) (group string) {
	d.Helper()
	d.send(command)
	text := d.readUntil(doneMark)
	d.Logf("%s\n%s", command, strings.TrimSuffix(text, doneMark+"\n"))
	for _, pattern := range patterns {
		match := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if match == nil {
			d.Fatalf("%s: no %q in what it printed", command, pattern)
		}
		group = match[len(match)-1]
	}
	return group
}

func (d *debugger) expect(expression string, want any) {
	d.Helper()
	d.do("print "+expression, `\$\d+ = `+regexp.QuoteMeta(fmt.Sprint(want))+"\n")
}

const (
	account   = "bugs/account.c"
	noHistory = `No more reverse-execution history|Reached end of recorded history`
)

func marked(t *testing.T, file, mark string) string {
	return fmt.Sprintf("%s:%d", filepath.Base(file), fixture.Line(t, file, mark))
}

func TestFromACrashBackToItsCause(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, account)))
	d.do("reverse-stepi", noHistory)
	d.do("continue", "SIGSEGV", marked(t, account, "crash"))
	d.expect("$_siginfo.si_code", 128)
	d.do("continue", noHistory, "ends here: SIGSEGV")
	d.do("watch -l a->balance")
	d.do("reverse-continue", "Old value")
	d.do("backtrace", marked(t, account, "overrun"))
	d.do("frame function main")
	d.expect("i", 57)
	d.do("stepi", "New value")
	d.do("delete")
	d.do("reverse-continue", noHistory)
}

func TestReadAndAccessWatchpoints(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, account)))
	d.do("break " + marked(t, account, "report") + " if i == 70")
	d.do("continue", "Breakpoint 1")
	d.do("delete")
	d.do("rwatch -l *a->balance")
	d.do("continue", "Value = 70", `total \(`)
	d.do("delete")
	d.do("awatch -l a->next")
	d.do("reverse-continue", `main \(`)
	d.expect("i", 70)
}

func TestSourceStepsBothWays(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, account)))
	d.do("break " + marked(t, account, "report") + " if i == 3")
	d.do("continue", "Breakpoint 1")
	d.do("reverse-next", "@rename")
	d.do("step", "@overrun")
	d.do("reverse-finish", "@rename")
	d.do("next", "@report")
	d.do("reverse-step", `rename_account \(`)
	d.do("hbreak " + marked(t, account, "link"))
	for _, i := range []int{3, 2} {
		d.do("reverse-continue", "Breakpoint 2")
		d.expect("i", i)
	}
}

func TestSeek(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, account)))
	d.do("break " + marked(t, account, "report") + " if i % 10 == 7")
	d.do("continue", "Breakpoint 1")
	position := d.do("when", `Position (\S+):`)
	d.do("seek failure", "in total")
	d.do("seek nowhere", "ttd: ", "in total")
	d.do("monitor goto start", `use "seek"`)
	d.do("seek " + position)
	d.expect("i", 7)
	d.do("continue", "Breakpoint 1")
	d.expect("i", 17)
	d.do("run", "Breakpoint 1")
	d.expect("i", 7)
	d.do("info proc mappings", `\[stack\]`)
}

func TestWritesAreRefused(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, account)))
	d.do("break total")
	d.do("continue", "Breakpoint 1")
	d.do("next")
	d.do("set var $rbx = 0x1234567", "cannot be changed")
	d.expect("$rbx == 0x1234567", 0)
	d.do("set var sum = 5", "Cannot access memory")
	d.expect("sum", 0)
}

func TestThreads(t *testing.T) {
	const workers = "cli/workers.c"
	d := connect(t, record(t, fixture.Build(t, workers)))
	d.do("break " + marked(t, workers, "add") + " if total < 0")
	d.do("break finished")
	d.do("continue", "Breakpoint 2")
	d.do("info threads", `(?s)(Thread \d+.*){4}`)
	d.do("thread apply all backtrace", `(?s)(in work \(.*){3}`)
	d.do("thread apply all -q print mine", "= 0\n", "= 5\n", "= 10\n", "= 15\n")
	d.do("delete")
	d.do("watch total")
	d.do("ignore $bpnum 100")
	d.do("reverse-continue", noHistory)
	d.do("info watchpoints", "hit 15 times")
}

func TestNoHitIsLostWhileGDBStepsOffABreakpoint(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "cli/workers.c")))
	for _, place := range []string{"add", "*&gives_way", "*&gave_way"} {
		d.do("break " + place)
		d.do("ignore $bpnum 100")
	}
	d.do("continue", noHistory)
	d.do("info breakpoints", `(?s)(hit 15 times.*){3}`)
	d.do("reverse-continue", noHistory)
	d.do("info breakpoints", `(?s)(hit 30 times.*){3}`)
}

func TestSteppingAnotherThread(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "cli/workers.c")))
	d.do("break finished")
	d.do("continue", "Breakpoint 1")
	d.do("thread 3")
	d.do("info threads")
	d.do("reverse-stepi")
	d.expect("$_thread", 3)
	d.do("set $before = $pc")
	d.do("reverse-stepi")
	d.do("stepi")
	d.expect("$_thread == 3 && $pc == $before", 1)
}

func TestLibrariesComeFromTheRecording(t *testing.T) {
	const plugin = "cli/plugin.c"
	host, library := fixture.Build(t, "cli/host.c"), fixture.Build(t, plugin)
	t.Chdir(filepath.Dir(library))
	s := record(t, host, "./plugin")
	must(t, os.Remove(host))
	must(t, os.WriteFile(library, []byte("no longer a library"), 0o600))
	d := connect(t, s)
	d.do("set breakpoint pending on")
	d.do("break " + marked(t, plugin, "triple"))
	d.do("continue", `triple \(n=5\)`)
	d.do("backtrace", "in main")
	d.expect("calls", 41)
	d.do("seek start")
	d.do("seek end")
	d.do("info sharedlibrary", `Yes .*/plugin`, `Yes .*/libc\.so`)
	d.do("reverse-continue", `triple \(n=15\)`)
	d.do("remote get "+fixture.Path(plugin)+" stolen", "No such file")
}

func TestStandardContainersArePrinted(t *testing.T) {
	if printers, _ := filepath.Glob("/usr/share/gcc*/python/libstdcxx"); len(printers) == 0 {
		t.Skip("libstdc++'s pretty-printers are not installed")
	}
	d := connect(t, record(t, fixture.Build(t, "bugs/values.cc")))
	d.do("break main")
	d.do("continue", "Breakpoint 1")
	d.do("next")
	d.do("print numbers", "{11, 22, 33}")
}

func TestVectorRegisters(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "cli/vectors.c")))
	d.do("break *&all_set")
	d.do("continue", "Breakpoint 1")
	d.expect("$st0", 1)
	d.expect("$xmm3.v4_int32", "{1, 2, 3, 4}")
	d.expect("$mxcsr", "[ IM DM ZM OM UM PM ]")
	if cpu.X86.HasAVX {
		d.expect("$ymm5.v8_int32", "{1, 2, 3, 4, 5, 6, 7, 8}")
	}
}

func TestProcesses(t *testing.T) {
	program := fixture.Build(t, account)
	s := record(t, "sh", "-c", program+"; exec "+fixture.Build(t, "cli/workers.c"))
	first, second := s.Processes()[0].PID, s.Processes()[1].PID
	d := connect(t, s)
	d.do("processes", fmt.Sprint(first), fmt.Sprint(second))
	d.do("set breakpoint pending on")
	d.do("break finished")
	d.do("continue", "executing new program", "Breakpoint 1")
	d.expect("total", 30)
	d.do(fmt.Sprint("process ", second))
	d.do("when", fmt.Sprint("process ", second))
	d.do("seek end", marked(t, account, "crash"))
	d.do(fmt.Sprint("attach ", first))
	d.do("seek failure", marked(t, account, "crash"))
}

func TestCtrlC(t *testing.T) {
	d := connect(t, record(t, fixture.Build(t, "cli/spin.c")))
	d.do("break main")
	d.do("continue", "Breakpoint 1")
	d.do(`dprintf spin.c:6, "turn %ld\n", turns`)
	d.do("condition 2 turns == 20")
	d.send("continue")
	d.readUntil("turn 20")
	must(t, d.process.Signal(os.Interrupt))
	if text := d.readUntil(doneMark); !strings.Contains(text, "SIGINT") && !strings.Contains(text, "Quit") {
		t.Fatalf("gdb did not stop for the interrupt:\n%s", text)
	}
	d.expect("turns >= 20 && turns < 50000000", 1)
}
