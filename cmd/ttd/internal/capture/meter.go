package capture

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
)

// logEvery keeps a CI system from taking a long hunt for a hang.
const logEvery = time.Minute

// meter shows how far a hunt has got: in one line on a terminal, and now and then in a log.
type meter struct {
	say  Say // keeps out of the line's way
	stop func()
}

func startMeter(status func() string, say Say) meter {
	if !text.IsTerminal(os.Stderr) {
		return startLog(status, say)
	}
	line := progress.Show(func() string {
		if group, err := unix.IoctlGetInt(unix.Stderr, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
			return "" // the terminal is another job's
		}
		return status()
	})
	return meter{func(format string, args ...any) { line.Above(func() { say(format, args...) }) }, line.End}
}

func startLog(status func() string, say Say) meter {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(logEvery):
				say("%s", status())
			}
		}
	}()
	return meter{say, func() { done <- struct{}{} }}
}
