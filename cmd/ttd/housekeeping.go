package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/doctor"
	"github.com/ttd/ttd/cmd/ttd/internal/extras"
	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/cmd/ttd/internal/report"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

func infoCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "info [--json] [TRACE]",
		Short: "Describe a recording",
		Example: `  ttd info
  ttd info --json crash.ttd | jq .status`,
		RunE: onTrace(func(path string) error {
			return cancellably(false, func(context.Context) error {
				entry := store.Describe(path)
				if entry.Err != nil {
					return entry.Err
				}
				return report.Info(os.Stdout, entry, asJSON)
			})
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return takesTrace(command)
}

func listCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "ls [--json]",
		Short: "List the recordings, oldest first",
		Long:  `Ls lists the recordings in ttd's own folder. Those made with -o are wherever they were put.`,
		Example: `  ttd ls
  ttd ls --json | jq -r 'select(.status == 0).name' | xargs -r ttd rm`,
		Args:                  cobra.NoArgs,
		DisableFlagsInUseLine: true,
		RunE: action(func(*cobra.Command, []string) error {
			entries, err := store.List()
			if err != nil {
				return err
			}
			return report.List(os.Stdout, entries, asJSON)
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line, as info does")
	return command
}

func removeCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "rm TRACE... | --all",
		Short: "Delete recordings",
		Long: `Rm deletes recordings and packed files, damaged ones too. It refuses a recording that is still being
made, and anything else.`,
		Example: `  ttd rm crash.ttd
  ttd rm --all`,
		Args: func(_ *cobra.Command, args []string) error {
			if all == (len(args) > 0) {
				return errors.New("either name the recordings to delete, or give --all")
			}
			return nil
		},
		RunE: action(func(_ *cobra.Command, traces []string) error {
			if all {
				entries, err := store.List()
				if err != nil {
					return err
				}
				for _, entry := range entries {
					traces = append(traces, entry.Path)
				}
			}
			return removeEach(traces)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, `delete every recording that "ttd ls" lists`)
	return takesTrace(command)
}

func removeEach(traces []string) (failure error) {
	for _, trace := range traces {
		if err := store.Remove(trace); err != nil {
			say("%v", err)
			failure = exit{status: statusFailed}
		}
	}
	return failure
}

func packCommand() *cobra.Command {
	var out string
	var noSources bool
	var rules sourceMap
	command := &cobra.Command{
		Use:   "pack [TRACE] -o FILE [--no-sources] [--source-map OLD=NEW]",
		Short: "Write a recording into one file, to share",
		Long: `Pack writes a recording into one file, with the debug files and the sources that this machine has for it.
Every command accepts that file as TRACE, on a machine with none of the originals.

The file holds the program's environment and all the data that it read. Share it as you would those.`,
		Example: `  ttd pack -o crash.ttd
  ttd pack --no-sources failure -o for-the-vendor.ttd`,
		PreRunE: func(*cobra.Command, []string) error {
			if out == "" {
				return errors.New("name the file to write, with -o")
			}
			return nil
		},
		RunE: onTrace(func(path string) error {
			return withRecording(path, func(_ context.Context, recording *engine.Recording) error {
				return pack(recording, out, !noSources, rules)
			})
		}),
	}
	command.Flags().StringVarP(&out, "output", "o", "", "write `FILE`, which must not exist")
	command.Flags().BoolVar(&noSources, "no-sources", false, "leave the source files out")
	command.Flags().Var(&rules, "source-map", sourceMapHelp)
	return takesTrace(command)
}

func pack(recording *engine.Recording, out string, withSources bool, rules sourceMap) error {
	found, err := extras.Find(recording, withSources, rules)
	if err != nil {
		return err
	}
	line := progress.Show(func() string {
		if stat, err := os.Stat(out); err == nil && stat.Size() > 0 {
			return fmt.Sprintf("packing, %v written", text.Size(stat.Size()))
		}
		return "checking the recording"
	})
	all := maps.Clone(found.Debug)
	maps.Copy(all, found.Sources)
	err = recording.PackFrom(out, all)
	line.End()
	if err != nil {
		return err
	}
	stat, err := os.Stat(out)
	if err == nil {
		say("wrote %s: %v, with %s and %s", out, text.Size(stat.Size()),
			text.Count(uint64(len(found.Debug)), "debug file", "debug files"),
			text.Count(uint64(len(found.Sources)), "source file", "source files"))
	}
	return err
}

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check what this machine allows",
		Long: `Doctor tries each thing that ttd needs, ending with a small recording and its replay, and says how to fix
what fails. The exit status is 1 if ttd cannot work here.`,
		Example: `  ttd doctor
  docker run --rm -v "$(command -v ttd)":/ttd debian /ttd doctor`,
		Args: cobra.NoArgs,
		RunE: action(func(*cobra.Command, []string) error {
			return cancellably(false, func(ctx context.Context) error {
				if failed := doctor.Examine(ctx, os.Stdout); failed > 0 {
					return fmt.Errorf("%s failed", text.Count(failed, "check", "checks"))
				}
				return nil
			})
		}),
	}
}
