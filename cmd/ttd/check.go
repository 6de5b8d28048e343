package main

import (
	"bufio"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/session"
)

func checkCommand() *cobra.Command {
	var flags sessionFlags
	var options session.CheckOptions
	var asJSON bool
	command := &cobra.Command{
		Use:   "check [flags] [TRACE]",
		Short: "Find misuse of the heap in a recording",
		Long: `Check replays every process, and reports overflows, uses after free, and double and invalid frees, once for
each place in the code. The program needs no rebuild. "ttd replay --at POSITION" opens at a finding.

The exit status is 6 if there is a finding, and otherwise as for "ttd replay -a".`,
		Example: `  ttd record ./parser input.txt; ttd check
  ttd check --leaks --json crash.ttd`,
		RunE: onTrace(func(path string) error {
			return flags.with(path, func(ctx context.Context, s *session.Session) error { return runCheck(ctx, s, options, asJSON) })
		}),
	}
	command.Flags().BoolVar(&options.Leaks, "leaks", false, "also report the blocks that nothing points to when a process exits")
	command.Flags().BoolVar(&asJSON, "json", false, "print each finding as one line of JSON")
	flags.addTo(command)
	return takesTrace(command)
}

func runCheck(ctx context.Context, s *session.Session, options session.CheckOptions, asJSON bool) error {
	line := progress.Show(progress.Percent("checking", func() float64 { return s.Progress().Move }))
	check, err := s.Check(ctx, options)
	line.End()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for _, f := range check.Findings {
		if asJSON {
			fmt.Fprintf(out, "%s\n", f.JSON())
		} else {
			fmt.Fprintln(out, f.Text())
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	for _, warning := range check.Unchecked {
		say("%s", warning)
	}
	switch n := len(check.Findings); {
	case n == 0 && !asJSON:
		say("no findings")
	case n > 0 && !asJSON:
		say("to go to the first finding: ttd replay --at %v", check.Findings[0].At.Position)
	}
	if len(check.Findings) > 0 {
		return exit{statusFound, check.CutShort}
	}
	return check.CutShort
}
