package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
)

// writesFolder gives a command its -o flag.
func writesFolder(command *cobra.Command, out *string) *cobra.Command {
	command.Flags().StringVarP(out, "output", "o", "", "write into `DIR`, which must not exist")
	command.PreRunE = func(*cobra.Command, []string) error {
		if *out == "" {
			return errors.New("name the folder to write, with -o")
		}
		return nil
	}
	return takesTrace(command)
}

func saveCommand() *cobra.Command {
	var out string
	return writesFolder(&cobra.Command{
		Use:   "save [TRACE] -o DIR",
		Short: "Copy a recording that is still being made",
		Long: `Save copies what a recording holds now, and lets the recorder and the program go on. With "record --last"
that is how to keep a moment before it is dropped.`,
		Example: `  ttd record --last 5m -o flight ./server &
  ttd save flight -o incident`,
		RunE: onTrace(func(path string) error {
			return cancellably(false, func(context.Context) error { return engine.Save(path, out) })
		}),
	}, &out)
}

func trimCommand() *cobra.Command {
	var flags sessionFlags
	var from, out string
	command := &cobra.Command{
		Use:   "trim [TRACE] --from WHERE -o DIR",
		Short: "Write a recording that starts later",
		Long: `Trim writes a recording that starts at WHERE, which is as for the debugger's goto, and leaves the original as it
is. Positions, event numbers and times stay the same. The program's memory at that moment is part of it.`,
		Example: `  ttd trim crash --from 95% -o short && ttd pack short -o report.ttd
  ttd trim flight --from 'time 14:03:20' -o incident`,
		Args: func(command *cobra.Command, args []string) error {
			if from == "" {
				return errors.New("say where the new recording starts, with --from")
			}
			return cobra.MaximumNArgs(1)(command, args)
		},
		RunE: onTrace(func(path string) error {
			if _, err := os.Lstat(out); err == nil { // before the replay, which may be long
				return fmt.Errorf("%s already exists, and ttd never overwrites", out)
			}
			return flags.with(path, func(ctx context.Context, s *session.Session) error { return trim(ctx, s, from, out) })
		}),
	}
	command.Flags().StringVar(&from, "from", "", "start at `WHERE`: a position, a percentage, \"event N\" or \"time T\"")
	flags.addTo(command)
	return writesFolder(command, &out)
}

func trim(ctx context.Context, s *session.Session, from, out string) error {
	line := progress.Show(progress.Percent("replaying", func() float64 { return s.Progress().Move }))
	answer := s.Execute(ctx, "goto "+from)
	err := answer.Err
	if err == nil {
		err = s.Trim(ctx, out)
	}
	line.End()
	for _, warning := range append(answer.Warnings, s.Warnings()...) {
		say("%s", warning)
	}
	return err
}
