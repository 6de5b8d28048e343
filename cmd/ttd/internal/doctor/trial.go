package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

const (
	ampleSpace   = 1 << 30
	trialTimeout = 30 * time.Second
)

func checkStorage(context.Context) finding {
	const remedy = "Make room, or set TTD_DIR to a folder elsewhere."
	dir, free, err := tryStore()
	switch {
	case err != nil:
		return finding{broken, err.Error(), remedy}
	case free < ampleSpace:
		return finding{limited, fmt.Sprintf("only %v free in %s", free, dir), remedy}
	}
	return ok("%v free in %s", free, dir)
}

func tryStore() (dir string, free text.Size, err error) {
	if dir, err = store.Make(); err != nil {
		return "", 0, err
	}
	file, err := os.CreateTemp(dir, ".doctor-")
	if err != nil {
		return "", 0, err
	}
	_, err = file.WriteString("ttd")
	var space unix.Statfs_t
	err = errors.Join(err, file.Close(), os.Remove(file.Name()), unix.Statfs(dir, &space))
	return dir, text.Size(space.Bavail * uint64(space.Bsize)), err
}

func checkGDB(ctx context.Context) finding {
	out, err := exec.CommandContext(ctx, "gdb", "--version").Output()
	if err != nil {
		return finding{limited, "cannot run gdb: " + err.Error(), `Only "ttd gdb" needs it.`}
	}
	version, _, _ := strings.Cut(string(out), "\n")
	return ok("%s", version)
}

func checkRoundTrip(ctx context.Context) finding {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	// A shell's process id is an input that only a true replay gets right. A bare container may have only ttd.
	command := []string{"/bin/sh", "-c", "echo $$"}
	if _, err := os.Stat(command[0]); err != nil {
		self, _ := os.Executable()
		command = []string{self, "--version"}
	}
	if err := roundTrip(ctx, command); err != nil {
		return finding{broken, err.Error(), "If nothing above has failed, this is a bug in ttd: please report it, with this output."}
	}
	return ok("%s gave the same output in its replay", text.ShellWords(command...))
}

func roundTrip(ctx context.Context, command []string) error {
	dir, err := os.MkdirTemp("", "ttd-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	out, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		return err
	}
	defer out.Close()
	trace := filepath.Join(dir, "trace")
	status, err := engine.Record(ctx, engine.RecordOptions{Dir: trace, Command: command, Stdout: out})
	if err != nil {
		return fmt.Errorf("cannot record: %w", err)
	}
	recorded, err := os.ReadFile(out.Name())
	if err != nil {
		return err
	}
	if status != 0 || len(recorded) == 0 {
		return fmt.Errorf("while recorded, %s printed %q and ended with status %d", command[0], recorded, status)
	}
	replayed, err := replay(ctx, trace)
	if err != nil {
		return fmt.Errorf("cannot replay: %w", err)
	}
	if !bytes.Equal(replayed, recorded) {
		return fmt.Errorf("the replay printed %q, not %q", replayed, recorded)
	}
	return nil
}

func replay(ctx context.Context, trace string) ([]byte, error) {
	recording, err := engine.Open(trace)
	if err != nil {
		return nil, err
	}
	defer recording.Close()
	var out bytes.Buffer
	err = recording.Verify(ctx, &out, io.Discard, engine.ReplayOptions{})
	return out.Bytes(), err
}
