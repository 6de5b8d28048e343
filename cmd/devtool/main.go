// Devtool has the benchmark, the soak, the release and CI's test runner. It needs a checkout of ttd.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/devtool/internal/bench"
	"github.com/ttd/ttd/cmd/devtool/internal/gotest"
	"github.com/ttd/ttd/cmd/devtool/internal/release"
	"github.com/ttd/ttd/cmd/devtool/internal/soak"
	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	root := &cobra.Command{Use: "devtool", Short: "Tools for working on ttd", SilenceUsage: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(benchCommand(), racesCommand(), releaseCommand(), soakCommand(), testCommand())
	if root.ExecuteContext(ctx) != nil {
		os.Exit(1)
	}
}

// tool makes a command that runs in a workspace, with the options that its flags fill in.
func tool[O any](name, summary string, options *O, run func(context.Context, workspace.Workspace, O) error) *cobra.Command {
	c := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs}
	ttd := c.Flags().String("ttd", "", "the ttd `binary` to use (default this checkout's)")
	c.RunE = func(*cobra.Command, []string) error {
		return workspace.With(c.Context(), *ttd, func(w workspace.Workspace) error { return run(c.Context(), w, *options) })
	}
	return c
}

func testCommand() *cobra.Command {
	return &cobra.Command{
		Use: "test [arguments of go test]", Short: "Run go test, and fail if a test skips itself", DisableFlagParsing: true,
		RunE: func(c *cobra.Command, args []string) error { return gotest.Run(c.Context(), args) },
	}
}

func benchCommand() *cobra.Command {
	var o bench.Options
	c := tool("bench", "Measure overhead and latency, and print Markdown tables", &o, bench.Run)
	f := c.Flags()
	f.StringVar(&o.Match, "run", "", "only the workloads and parts (gdb-record, memcheck, redis, postgres, latency, checkpoints, long-run) that match this `regexp`")
	f.IntVarP(&o.Runs, "runs", "n", 3, "timed runs of each workload; the median is shown")
	f.BoolVar(&o.Peers, "peers", true, "also measure valgrind and rr")
	f.Uint64Var(&o.MemoryMiB, "memory", 4096, "the checkpoints part's budget, in `MiB`")
	f.DurationVar(&o.Length, "length", 30*time.Second, "the native time of the long run")
	return c
}

func racesCommand() *cobra.Command {
	var o bench.RaceOptions
	c := tool("races", "Hunt the bugs in testdata/races, with chaos mode and natively, and print a Markdown table", &o, bench.Races)
	f := c.Flags()
	f.StringVar(&o.Match, "run", "", "only the bugs whose language/name matches this `regexp`")
	f.IntVarP(&o.Hunts, "hunts", "n", 3, "hunts for each bug; the median and the longest are shown")
	f.Uint64Var(&o.Seed, "seed", 1000, "the first seed")
	f.IntVar(&o.MaxRuns, "max-runs", 200, "give up a hunt after this many runs")
	f.IntVar(&o.NativeRuns, "native-runs", 2000, "give up native reruns after this many")
	f.DurationVar(&o.NativeTime, "native-time", 2*time.Second, "or after this long")
	f.DurationVar(&o.Hang, "hang", time.Second, "a run that takes this long has hung; raise it on a busy machine")
	return c
}

func soakCommand() *cobra.Command {
	var o soak.Options
	c := tool("soak", "Record and replay the self-checking programs many times", &o, soak.Run)
	f := c.Flags()
	f.IntVarP(&o.Rounds, "rounds", "n", 10_000, "rounds of recording and replaying in all, half of them with --chaos")
	f.DurationVar(&o.Budget, "time", 0, "start no round after this long (default no limit)")
	f.StringVar(&o.Match, "run", "", "only the programs whose path under testdata matches this `regexp`")
	f.StringVar(&o.Mode, "mode", "both", "idle (one round at a time), loaded, or both: half of the rounds and time each")
	f.IntVar(&o.Jobs, "jobs", 3*runtime.NumCPU(), "rounds at once when loaded; they are each other's load")
	f.IntVar(&o.Spinners, "spin", 0, "`threads` that only burn CPU when loaded")
	f.BoolVar(&o.Checksum, "checksum", true, "record with --checksum")
	f.DurationVar(&o.Timeout, "timeout", 2*time.Minute, "how long a recording or a replay may take")
	f.StringVar(&o.Keep, "keep", os.TempDir(), "the `folder` in which rounds run, and failed ones are kept")
	return c
}

func releaseCommand() *cobra.Command {
	c := &cobra.Command{Use: "release VERSION", Short: "Build the tarball, the .deb, the .rpm and the .vsix; needs npx", Args: cobra.ExactArgs(1)}
	out := c.Flags().StringP("output", "o", "dist", "the `folder` to put them in")
	c.RunE = func(c *cobra.Command, args []string) error {
		return release.Run(c.Context(), release.Options{Version: args[0], Out: *out, TrimPath: true})
	}
	return c
}
