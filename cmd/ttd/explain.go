package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/session"
)

func explainCommand() *cobra.Command {
	var flags sessionFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "explain [flags] [TRACE]",
		Short: "Walk from a recording's failure back to its cause",
		Long: `Explain prints at most twelve steps, from a crash, abort, panic or hang backwards. Each is a fact read from the
replay, and the last says why the chain ends. "ttd replay --at POSITION" opens at a step.`,
		Example: `  ttd record ./parser input.txt || ttd explain
  ttd explain --json crash.ttd`,
		RunE: onTrace(func(path string) error {
			return flags.with(path, func(ctx context.Context, s *session.Session) error { return runExplain(ctx, s, asJSON) })
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the explanation as one line of JSON")
	flags.addTo(command)
	return takesTrace(command)
}

func runExplain(ctx context.Context, s *session.Session, asJSON bool) error {
	e, err := s.ExplainFailure(ctx)
	if err != nil {
		return err
	}
	text := e.Text()
	if asJSON {
		text = string(e.JSON()) + "\n"
	}
	_, err = fmt.Print(text)
	return err
}
