package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/engine"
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
