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

func serveCommand() *cobra.Command {
	var flags sessionFlags
	var forGDB, stdio bool
	var address gdb.Address
	command := &cobra.Command{
		Use:   "serve --gdb [--listen ADDRESS | --stdio] [flags] [TRACE]",
		Short: "Offer a recording to an editor, by gdb's remote protocol",
		Long: `Serve answers gdb's remote protocol, to one client at a time, until it is interrupted. By default it listens
on a Unix socket that only you can reach, and prints the command that connects to it.

ADDRESS is a socket's path, a PORT on loopback (0 for any), or HOST:PORT. The protocol has no password:
whoever can reach a port can read all that the recorded program did.`,
		Example: `  ttd serve --gdb
  ttd serve --gdb --listen 2345 crash.ttd
  gdb -ex 'target extended-remote | ttd serve --gdb --stdio'`,
		PreRunE: func(command *cobra.Command, _ []string) error {
			if !forGDB {
				return errors.New("name the protocol: --gdb")
			}
			if stdio && command.Flags().Changed("listen") {
				return errors.New("--stdio and --listen cannot go together")
			}
			return nil
		},
		RunE: onTrace(func(path string) error {
			return flags.with(path, func(ctx context.Context, s *session.Session) error {
				if stdio {
					return gdb.ServePipe(ctx, s, say)
				}
				return gdb.Listen(ctx, s, address, say)
			})
		}),
	}
	command.Flags().BoolVar(&forGDB, "gdb", false, "speak gdb's remote protocol")
	command.Flags().Var(&address, "listen", "listen on `ADDRESS`")
	command.Flags().BoolVar(&stdio, "stdio", false, "serve one client on standard input and output")
	flags.addTo(command)
	return takesTrace(command)
}
