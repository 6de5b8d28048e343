package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/engine"
)

func replayCommand() *cobra.Command {
	var all bool
	var options engine.ReplayOptions
	command := &cobra.Command{
		Use:   "replay [flags] [TRACE]",
		Short: "Debug a recording, or check it with -a",
		Args:  cobra.MaximumNArgs(1),
		RunE: action(func(command *cobra.Command, args []string) error {
			path, err := findTrace(args)
			if err != nil {
				return err
			}
			return verify(command.Context(), path, options)
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "replay every process to its end, check it, and print its output again")
	command.Flags().BoolVar(&options.Reference, "reference", false, referenceHelp)
	return command
}

func verify(ctx context.Context, path string, options engine.ReplayOptions) error {
	recording, err := engine.Open(path)
	if err != nil {
		return err
	}
	defer recording.Close()
	return recording.Verify(ctx, os.Stdout, os.Stderr, options)
}

// findTrace returns the path that an optional TRACE argument stands for.
func findTrace(args []string) (string, error) {
	if len(args) == 0 {
		return store.Newest()
	}
	return store.Find(args[0])
}
