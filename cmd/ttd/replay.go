package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/demo"
	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui"
)

// screenFlags are the flags of the commands that open the UI.
type screenFlags struct {
	sessionFlags
	ui ui.Options
}

func (f *screenFlags) addTo(command *cobra.Command) {
	f.sessionFlags.addTo(command)
	command.Flags().StringVar(&f.ui.Theme, "theme", "", "colour the screen with theme `NAME`: auto, dark, light, ansi, plain, or your own")
}

// show opens the UI on a recording.
func (f screenFlags) show(path string) error {
	f.FollowSource, f.Preload, f.onScreen = true, true, true
	return f.with(path, func(ctx context.Context, s *session.Session) error {
		if err := needTerminal(); err != nil {
			return err
		}
		return ui.Run(ctx, s, f.ui)
	})
}

// needTerminal lets standard input be something else, such as the recorded program's input.
func needTerminal() error {
	if !text.IsTerminal(os.Stdout) {
		return errors.New(`the debugger's screen needs a terminal; scripts can use "ttd record", "ttd query" and "ttd replay -a"`)
	}
	return nil
}

func replayCommand() *cobra.Command {
	var flags screenFlags
	var all bool
	command := &cobra.Command{
		Use:   "replay [flags] [TRACE]",
		Short: "Debug a recording, or check it with -a",
		Long: `Replay opens the debugger on a recording: at the failure if there is one, else at main.

With -a it replays every process to its end instead, checks each event, and prints again what the program
wrote to standard output and error. The exit status is then 0 if the replay was faithful, whatever the
program's own status was; 3 if it diverged; 4 if it was faithful but the recording is cut short; 5 if it
needs another CPU or a newer ttd; and 1 if the recording is damaged or unreadable.`,
		Example: `  ttd replay
  ttd replay --at 'event 120'
  ttd replay --source-map /build/src=$HOME/src crash.ttd
  ttd replay -a crash.ttd > output.txt`,
		RunE: onTrace(func(path string) error {
			if all {
				return verify(path, engine.ReplayOptions{Memory: flags.Memory, Reference: flags.Reference, CacheDir: store.CacheDir()})
			}
			return flags.show(path)
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "replay to the end with no screen, check it, and print the output again")
	command.Flags().StringVar(&flags.ui.At, "at", "", "open at `WHERE`, as for goto: start, main, 50%, 'event 120', a position")
	command.MarkFlagsMutuallyExclusive("all", "at")
	flags.addTo(command)
	return takesTrace(command)
}

func verify(path string, options engine.ReplayOptions) error {
	return withRecording(path, func(ctx context.Context, recording *engine.Recording) error {
		var ticks engine.Tick
		for _, image := range recording.Images() {
			ticks += image.End.Tick - image.Start.Tick
		}
		options.Verified = new(atomic.Uint64)
		line := progress.Show(progress.Percent("replaying", func() float64 { return float64(options.Verified.Load()) / float64(ticks+1) }))
		defer line.End()
		stderr := line.Around(os.Stderr)
		options.Warnings = log.New(escaping{stderr}, "ttd: ", 0)
		return recording.Verify(ctx, line.Around(os.Stdout), stderr, options)
	})
}

// escaping takes a line with each Write, and makes it safe for a terminal.
type escaping struct{ out io.Writer }

func (e escaping) Write(line []byte) (int, error) {
	_, err := io.WriteString(e.out, session.Escape(strings.TrimSuffix(string(line), "\n"))+"\n")
	return len(line), err
}

func runCommand() *cobra.Command {
	var recording recordFlags
	var screen screenFlags
	command := &cobra.Command{
		Use:   "run [flags] [--] PROG [ARGS...]",
		Short: "Record a program, then debug it",
		Long:  `Run is "ttd record" followed by "ttd replay". The recording is kept. Flags end at PROG.`,
		Example: `  ttd run ./parser input.txt
  ttd run --until-fail -- ./flaky_test --gtest_filter='Queue.*'`,
		RunE: action(func(_ *cobra.Command, args []string) error {
			if err := needTerminal(); err != nil {
				return err
			}
			result, err := recording.record(args)
			if err != nil {
				return err
			}
			if result.Dir == "" || result.Terminated {
				return exit{status: result.Status}
			}
			screen.Reference = recording.options.Reference
			return screen.show(result.Dir)
		}),
	}
	recording.addTo(command)
	screen.addTo(command)
	return command
}

func demoCommand() *cobra.Command {
	var screen screenFlags
	var recordOnly bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Record a small program that crashes, and debug it",
		Long: `Demo builds a small program with cc, or else with go, records it, and opens the debugger at its crash.
The comment above the line that crashes says what to try.`,
		Example: `  ttd demo
  ttd demo --record-only && ttd query -e 'goto failure' -e 'last-write station.unit'`,
		Args: cobra.NoArgs,
		RunE: action(func(*cobra.Command, []string) error {
			if err := needTerminal(); err != nil && !recordOnly {
				return err
			}
			options, err := demo.Prepare(say)
			if err != nil {
				return err
			}
			result, err := capture.Once(options, say)
			if err != nil {
				return err
			}
			say("recorded in %s", result.Dir)
			if recordOnly || result.Terminated {
				return nil
			}
			return screen.show(result.Dir)
		}),
	}
	command.Flags().BoolVar(&recordOnly, "record-only", false, "make the recording, and do not open it")
	screen.addTo(command)
	return command
}
