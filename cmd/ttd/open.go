package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui"
)

// takesTrace gives a command its optional TRACE argument.
func takesTrace(command *cobra.Command) *cobra.Command {
	if command.Args == nil {
		command.Args = cobra.MaximumNArgs(1)
	}
	command.DisableFlagsInUseLine = true
	command.ValidArgsFunction = completeTrace
	return command
}

// completeTrace offers the names in the store. Shells fall back on files when none of them fits.
func completeTrace(_ *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	entries, _ := store.List()
	for _, entry := range entries {
		// A name that a terminal would act on is left out: escaped, it would not name the recording.
		if name := entry.Name(); strings.HasPrefix(name, prefix) && session.Escape(name) == name {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}

// onTrace is an action on the recording that the optional TRACE argument stands for.
func onTrace(run func(path string) error) runFunc {
	return action(func(_ *cobra.Command, args []string) error {
		find := store.Newest
		if len(args) > 0 {
			find = func() (string, error) { return store.Find(args[0]) }
		}
		path, err := find()
		if err != nil {
			return err
		}
		return run(path)
	})
}

// cancellably runs work with signals turned into cancellation, so that it can remove what it has unpacked.
// If the work goes on regardless, a later signal kills ttd.
func cancellably(ownsCtrlC bool, work func(context.Context) error) error {
	watch := capture.Interruptible
	if ownsCtrlC {
		watch = capture.Terminable
	}
	ctx, stop := watch()
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	err := work(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func withRecording(path string, work func(context.Context, *engine.Recording) error) error {
	return cancellably(false, func(ctx context.Context) error {
		recording, err := engine.Open(path)
		if err != nil {
			return err
		}
		defer recording.Close()
		return work(ctx, recording)
	})
}

// sessionFlags are the flags of every command that moves about in a recording.
type sessionFlags struct {
	session.Options
	ownsCtrlC bool // the command has its own use for Ctrl-C
	onScreen  bool // the UI will refuse a bad config file, of which other commands only warn
}

func (f *sessionFlags) addTo(command *cobra.Command) {
	set := command.Flags()
	set.SortFlags = false
	set.Var((*text.Size)(&f.Memory), "memory", "keep checkpoints and replays within `SIZE`, such as 2G (default a quarter of what is available)")
	set.Var((*sourceMap)(&f.SourceMap), "source-map", sourceMapHelp)
	set.StringArrayVar(&f.Own, "own", nil, "count the functions, sources or libraries that match `PATTERN` as the program's own; !PATTERN for the opposite (may be repeated)")
	if set.Lookup("reference") == nil {
		set.BoolVar(&f.Reference, "reference", false, referenceHelp)
	}
}

func (f sessionFlags) with(path string, work func(context.Context, *session.Session) error) error {
	return cancellably(f.ownsCtrlC, func(ctx context.Context) error {
		s, err := session.Open(path, f.options())
		if err != nil {
			return err
		}
		defer s.Close()
		return work(ctx, s)
	})
}

// options adds what the config file and the environment say to the flags.
func (f sessionFlags) options() session.Options {
	configured, err := ui.OwnPatterns()
	if err != nil && !f.onScreen {
		say("%v", err)
	}
	f.CacheDir, f.Own = store.CacheDir(), append(configured, f.Own...)
	f.Debuginfod = true
	return f.Options
}

const sourceMapHelp = "look under NEW for sources that were built under OLD (`OLD=NEW`; may be repeated)"

// sourceMap is the value of --source-map.
type sourceMap []session.PathRule

func (m *sourceMap) Set(rule string) error {
	from, to, _ := strings.Cut(rule, "=")
	if from == "" || to == "" {
		return errors.New("expected OLD=NEW")
	}
	*m = append(*m, session.PathRule{Old: from, New: to})
	return nil
}

func (m *sourceMap) String() string { return "" }
func (m *sourceMap) Type() string   { return "rule" }
