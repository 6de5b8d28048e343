package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/gotest"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
)

func testCommand() *cobra.Command {
	var flags recordFlags
	var forRecord, forGo []string
	command := &cobra.Command{
		Use:   "test [record flags] [go test flags] [PACKAGES]",
		Short: "Run Go tests, and keep a recording of each package that fails",
		Long: `Test is "go test", recorded. It keeps the debug information, builds the tested packages without
optimisation, keeps only the recordings of those that fail, and says how to open each.

The flags below take two dashes. All others are go test's: --timeout ends a run, and -timeout is
the test's own. The exit status is go test's.`,
		Example: `  ttd test ./...
  ttd test -run TestQueue ./queue
  ttd test --until-fail --max-runs 200 --timeout 10s -run TestQueue ./queue`,
		DisableFlagParsing: true,
		RunE: action(func(command *cobra.Command, _ []string) error {
			if help, _ := command.Flags().GetBool("help"); help {
				return command.Help()
			}
			return runGoTest(forRecord, forGo, flags.untilFail)
		}),
	}
	flags.addTo(command)
	_ = command.Flags().MarkHidden("output") // both exist
	_ = command.Flags().MarkHidden("only-failure")
	command.Args = func(command *cobra.Command, args []string) error {
		forRecord, forGo = splitTestFlags(command, args)
		if err := command.Flags().Parse(forRecord); err != nil {
			return err
		}
		if command.Flags().Changed("output") {
			return errors.New("each package gets a recording of its own, so --output cannot name one; TTD_DIR says where they go")
		}
		return flags.check(command, []string{"go"})
	}
	return command
}

// splitTestFlags takes the command's own flags from among go test's.
func splitTestFlags(command *cobra.Command, args []string) (own, others []string) {
	for len(args) > 0 && !slices.Contains([]string{"-args", "--args", "--"}, args[0]) {
		long, isLong := strings.CutPrefix(args[0], "--")
		name, _, joined := strings.Cut(long, "=")
		flag, length := command.Flags().Lookup(name), 1
		switch {
		case args[0] == "-h" || isLong && flag != nil && (joined || flag.NoOptDefVal != ""):
			own = append(own, args[0])
		case isLong && flag != nil:
			length = min(2, len(args))
			own = append(own, args[:length]...)
		default:
			others = append(others, args[0])
		}
		args = args[length:]
	}
	return own, append(others, args...)
}

func runGoTest(forRecord, forGo []string, hunt bool) error {
	self, err := os.Executable()
	if err != nil {
		return recordStatuses.exit(err)
	}
	// The tests run in their packages' folders, where a relative $TTD_DIR would mean another.
	dir, err := store.Make()
	if err != nil {
		return recordStatuses.exit(err)
	}
	kept, err := os.CreateTemp("", "ttd-test-")
	if err != nil {
		return recordStatuses.exit(err)
	}
	defer os.Remove(kept.Name())
	defer kept.Close()
	recorder := slices.Concat([]string{self, "record", "--only-failure", "--list-in", kept.Name()}, forRecord, []string{"--"})
	args, err := gotest.Plan{Recorder: recorder, Hunt: hunt, GoFlags: os.Getenv("GOFLAGS")}.Arguments(forGo)
	if err != nil {
		return exit{statusUsage, err}
	}
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), "TTD_DIR="+dir)
	status, err := runToEnd(command)
	if errors.Is(err, exec.ErrNotFound) {
		return exit{statusNotFound, errors.New("ttd test needs the go command, which is not in PATH")}
	} else if err != nil {
		return recordStatuses.exit(err)
	}
	list, err := os.ReadFile(kept.Name())
	os.Remove(kept.Name()) // now, since a message to a closed pipe ends ttd
	for path := range strings.SplitSeq(string(list), "\x00") {
		if path != "" {
			say("%s", howToExplain(path))
			say("the tests in %s failed; %s", store.Describe(path).Info.Dir, howToOpen(path))
		}
	}
	return exit{status, err}
}

// runToEnd gives a command ttd's terminal and outlives it, so that what follows is done after Ctrl-C too.
func runToEnd(command *exec.Cmd) (status int, err error) {
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			if s == syscall.SIGTERM { // the others come from the terminal, to the whole group
				_ = command.Process.Signal(s) // it may have ended
			}
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return 0, err
	}
	if end := command.ProcessState.Sys().(syscall.WaitStatus); end.Signaled() {
		return capture.Signalled(end.Signal()).Status(), nil
	}
	return command.ProcessState.ExitCode(), nil
}

// appendTo adds a recording to the list that runGoTest reads. Packages are tested side by side.
func appendTo(list, recording string) error {
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, err = file.WriteString(recording + "\x00")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("recorded in %s, but ttd test cannot be told: %w", recording, err)
	}
	return nil
}
