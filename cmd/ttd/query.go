package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/cmd/ttd/internal/report"
	"github.com/ttd/ttd/cmd/ttd/internal/script"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/session"
)

func queryCommand() *cobra.Command {
	var flags sessionFlags
	var commands []string
	runner := script.Runner{Out: os.Stdout, Say: say}
	command := &cobra.Command{
		Use:   "query [--json] [-e COMMAND]... [TRACE]",
		Short: "Run debugger commands, for scripts",
		Long: `Query runs debugger commands, from the start of a recording. Without -e it reads one a line from standard
input and answers each at once. The exit status is 1 if any command failed; the later ones still run.`,
		Example: `  ttd query -e 'goto failure' -e backtrace -e locals
  ttd query -e 'goto end' -e 'history counter' --json crash.ttd | jq .count
  ttd query < commands.txt`,
		RunE: onTrace(func(path string) error {
			interactive := len(commands) == 0 && text.IsTerminal(os.Stdin)
			flags.ownsCtrlC = interactive
			return flags.with(path, func(ctx context.Context, s *session.Session) (err error) {
				if len(commands) > 0 {
					err = runner.Run(ctx, s, slices.Values(commands))
				} else {
					err = runner.Read(ctx, s, os.Stdin, interactive)
				}
				if err == nil && runner.Failed {
					return exit{status: statusFailed}
				}
				return err
			})
		}),
	}
	command.Flags().StringArrayVarP(&commands, "execute", "e", nil, "run `COMMAND`; may be repeated")
	command.Flags().BoolVar(&runner.JSON, "json", false, "answer each command with one line of JSON")
	flags.addTo(command)
	command.SetHelpFunc(func(command *cobra.Command, args []string) {
		command.Long += "\n\nCommands:\n" + commandSummary()
		command.Parent().HelpFunc()(command, args)
	})
	return takesTrace(command)
}

func commandSummary() string {
	var summary strings.Builder
	for _, c := range session.Commands() {
		fmt.Fprintf(&summary, "  %-34s %s\n", c.Name+" "+c.Usage, c.Summary)
	}
	return summary.String()
}

func eventsCommand() *cobra.Command {
	var asJSON bool
	var query queryFlag
	command := &cobra.Command{
		Use:   "events [--json] [-q QUERY] [TRACE]",
		Short: "List system calls, signals and other events",
		Long: `Events lists a recording's events in order, much as strace -y would.

A query is terms that must all match: name:openat, kind:signal, pid:N, tid:N, fd:N, path:TEXT, life:FD@EVENT,
err:ENOENT, err:any, after:2s, before:14:03:22.5, took:>200ms, /regexp/, and plain or "quoted" text.
Text and regexps also match all the data that a call read or wrote, which may take a replay.
A key takes alternatives, as in name:read|write. A term that starts with - must not match.
Letter case does not matter.`,
		Example: `  ttd events -q 'name:openat err:any'
  ttd events -q '"connection refused"' crash.ttd
  ttd events --json -q kind:signal | jq .position`,
		RunE: onTrace(func(path string) error {
			return sessionFlags{}.with(path, func(ctx context.Context, s *session.Session) error {
				return listEvents(ctx, s, query.Query, asJSON)
			})
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	command.Flags().VarP(&query, "query", "q", "list only the events that match `QUERY`")
	return takesTrace(command)
}

func listEvents(ctx context.Context, s *session.Session, q *session.Query, asJSON bool) error {
	line := progress.Show(func() string {
		if done, replaying := s.QueryProgress(q); replaying {
			return fmt.Sprintf("replaying to search what was written, %d%%", int(100*done))
		}
		return ""
	})
	err := report.Events(line.Around(os.Stdout), s.AllEvents(ctx, q), asJSON)
	line.End()
	if err != nil {
		return err
	}
	notes, err := s.QueryNotes(ctx, q)
	if !s.Info().Complete {
		notes = append(notes, "the recording is cut short, so the last events may be missing")
	}
	for _, note := range notes {
		say("%s", note)
	}
	return err
}

// queryFlag is the value of -q. Given twice, both must match.
type queryFlag struct {
	*session.Query
	terms string
}

func (f *queryFlag) Set(terms string) (err error) {
	f.terms = strings.TrimSpace(f.terms + " " + terms)
	f.Query, err = session.ParseQuery(f.terms)
	return err
}

func (f *queryFlag) String() string { return f.terms }
func (f *queryFlag) Type() string   { return "query" }
