package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/gdb"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/gdbserver"
)

func gdbCommand() *cobra.Command {
	flags := sessionFlags{ownsCtrlC: true}
	var launch gdb.Launch
	var printCommands bool
	open := onTrace(func(path string) error {
		return flags.with(path, func(ctx context.Context, s *session.Session) (err error) {
			launch.SourceMap = flags.SourceMap
			if launch.Server, err = serverArguments(path, flags); err != nil {
				return err
			}
			status, err := launch.Run(ctx, s)
			if err != nil {
				return err
			}
			return exit{status: status}
		})
	})
	command := &cobra.Command{
		Use:   "gdb [flags] [TRACE] [-- GDB ARGS...]",
		Short: "Debug a recording in gdb",
		Long: `Gdb starts stock gdb at the start of a recording. reverse-continue, reverse-step, reverse-next and
reverse-finish work, and so do these:

  when             print the position
  seek WHERE       go to a position, start, end, failure, N%, event N, tick N or time T
  processes        list the recorded processes
  process PID      debug another of them

The exit status is gdb's.`,
		Example: `  ttd gdb
  ttd gdb crash.ttd -- -ex 'seek failure' -ex backtrace
  ttd gdb --debugger gdb-multiarch -- -tui`,
		RunE: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				args, launch.Arguments = args[:dash], args[dash:]
			}
			if len(args) > 1 {
				return errors.New("gdb's own arguments go after --")
			}
			if printCommands {
				_, err := fmt.Print(gdbserver.Commands)
				return replayStatuses.exit(err)
			}
			return open(command, args)
		},
		Args: cobra.ArbitraryArgs,
	}
	command.Flags().StringVar(&launch.Debugger, "debugger", "gdb", "the gdb `PROGRAM` to start")
	command.Flags().BoolVar(&printCommands, "print-commands", false, `print the gdb script that goes with "ttd serve --gdb", and start nothing`)
	flags.addTo(command)
	return takesTrace(command)
}

// serverArguments is the command line that gdb runs at the other end of its pipe.
func serverArguments(path string, flags sessionFlags) ([]string, error) {
	self, err := os.Executable()
	argv := []string{self, "serve", "--gdb", "--stdio"}
	if flags.Memory != 0 {
		argv = append(argv, "--memory", strconv.FormatUint(flags.Memory, 10))
	}
	if flags.Reference {
		argv = append(argv, "--reference")
	}
	return append(argv, "--", path), err
}
