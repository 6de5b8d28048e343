package ui

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
)

const recordingVariable = "TTD_UI_TEST_RECORDING"

// TestMain lets the tests run this binary as the UI, on a terminal of its own.
func TestMain(m *testing.M) {
	path := os.Getenv(recordingVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	s, err := session.Open(path, session.Options{FollowSource: true})
	if err == nil {
		err = Run(context.Background(), s, Options{})
		s.Close()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// terminal is the UI on a pseudo-terminal, and all that it has written.
type terminal struct {
	t       *testing.T
	command *exec.Cmd
	tty     *os.File
	chunks  chan []byte
	written []byte
}

func command(t *testing.T, recording string, environment ...string) *exec.Cmd {
	c := exec.CommandContext(t.Context(), os.Args[0])
	c.Env = append([]string{recordingVariable + "=" + recording, "TERM=xterm-256color", "XDG_CONFIG_HOME=" + t.TempDir()}, environment...)
	return c
}

func start(t *testing.T, c *exec.Cmd) *terminal {
	tty, err := pty.StartWithSize(c, &pty.Winsize{Cols: 120, Rows: 40})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tty.Close() })
	term := &terminal{t: t, command: c, tty: tty, chunks: make(chan []byte, 1<<12)}
	go func() {
		defer close(term.chunks)
		for {
			chunk := make([]byte, 1<<12)
			n, err := tty.Read(chunk)
			term.chunks <- chunk[:n]
			if err != nil {
				return
			}
		}
	}()
	return term
}

// await reads until the output matches a pattern.
func (term *terminal) await(pattern string) *terminal {
	term.t.Helper()
	for re, deadline := regexp.MustCompile(pattern), time.After(time.Minute); !re.Match(term.written); {
		select {
		case chunk, open := <-term.chunks:
			term.written = append(term.written, chunk...)
			if open {
				continue
			}
		case <-deadline:
		}
		term.t.Fatalf("no %q in %q", pattern, term.written)
	}
	return term
}

func (term *terminal) send(keys string) *terminal {
	term.tty.WriteString(keys)
	return term
}

// ends expects a clean exit that leaves the terminal as it was found.
func (term *terminal) ends() {
	term.t.Helper()
	term.await(`\x1b\[\?1049l`).await(`\x1b\[\?1002l`)
	if err := term.command.Wait(); err != nil {
		term.t.Error(err)
	}
	modes, err := unix.IoctlGetTermios(int(term.tty.Fd()), unix.TCGETS)
	if cooked := uint32(unix.ECHO | unix.ICANON); err != nil || modes.Lflag&cooked != cooked {
		term.t.Errorf("the terminal is left raw: %+v, %v", modes, err)
	}
}

func TestOnATerminal(t *testing.T) {
	recording := filepath.Join(t.TempDir(), "recording")
	sink, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	hostile := []string{fixture.Need(t, "printf"), "\x1b]2;taken\a\x1b[31mred\n"}
	if _, err := engine.Record(t.Context(), engine.RecordOptions{Dir: recording, Command: hostile, Stdout: sink}); err != nil {
		t.Fatal(err)
	}

	t.Run("output and arguments stay text", func(t *testing.T) {
		term := start(t, command(t, recording)).await("Timeline").send("222>55z").await(`\\x1b\]2;taken\\x07`)
		term.send("q").ends()
		if bytes.Contains(term.written, []byte("\x1b]2;")) {
			t.Error("the program's escape sequence reached the terminal")
		}
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		t.Run("restored after "+unix.SignalName(signal), func(t *testing.T) {
			term := start(t, command(t, recording)).await("Timeline")
			term.command.Process.Signal(signal)
			term.ends()
		})
	}
	t.Run("a light background gets the light theme", func(t *testing.T) {
		term := start(t, command(t, recording)).await(`\x1b\]11;\?`)
		term.send("\x1b]11;rgb:ffff/ffff/ffff\a").await("48;5;254").send("q").ends()
	})
	t.Run("NO_COLOR", func(t *testing.T) {
		term := start(t, command(t, recording, "NO_COLOR=yes")).await("rax").send("q")
		term.ends()
		if regexp.MustCompile(`\x1b\[[\d;]*\b[349]\d[\d;]*m`).Match(term.written) {
			t.Errorf("colours in %q", term.written)
		}
	})
	t.Run("16 colours", func(t *testing.T) {
		term := start(t, command(t, recording, "TERM=linux")).await("rax").await(`\x1b\[[\d;]*36m`).send("q")
		term.ends()
		if bytes.Contains(term.written, []byte("8;5;")) {
			t.Errorf("other colours in %q", term.written)
		}
	})
	t.Run("copying", func(t *testing.T) {
		start(t, command(t, recording)).await("Timeline").send("Y").await(`\x1b\]52;c;MTo`).send("q").ends()
	})
	t.Run("a mistake in the config file", func(t *testing.T) {
		dir := t.TempDir()
		os.Mkdir(filepath.Join(dir, "ttd"), 0o700)
		os.WriteFile(filepath.Join(dir, "ttd", "config.toml"), []byte("[keys]\nnxet = 'n'"), 0o600)
		term := start(t, command(t, recording, "XDG_CONFIG_HOME="+dir)).await(`config.toml:2: unknown action "nxet"`)
		if term.command.Wait() == nil {
			t.Error("it succeeded")
		}
	})
	t.Run("no terminal", func(t *testing.T) {
		if out, err := command(t, recording).CombinedOutput(); err == nil || !strings.Contains(string(out), "ttd query") {
			t.Errorf("%q, %v", out, err)
		}
	})
}
