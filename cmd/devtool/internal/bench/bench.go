// Package bench measures ttd against native runs and against its peers, and prints Markdown tables.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
	"github.com/ttd/ttd/testdata/fixture"
)

// Options say what to measure.
type Options struct {
	Match     string // a regular expression for the names of workloads and parts
	Runs      int    // of each workload
	Peers     bool
	MemoryMiB uint64        // the budget for checkpoints
	Length    time.Duration // of the long run
}

type bench struct {
	workspace.Workspace
	Options
	ctx    context.Context
	wanted *regexp.Regexp
}

var parts = []struct {
	name    string
	measure func(bench) error
}{
	{"gdb-record", bench.gdbRecord},
	{"memcheck", bench.check},
	{"redis", bench.redis},
	{"postgres", bench.postgres},
	{"latency", bench.latency},
	{"checkpoints", bench.checkpoints},
	{"long-run", bench.longRun},
}

// Run measures, and prints the tables.
func Run(ctx context.Context, space workspace.Workspace, options Options) error {
	wanted, err := regexp.Compile(options.Match)
	if err != nil || options.Runs < 1 {
		return errors.New("--run needs a regular expression, and --runs a positive number")
	}
	printMachine()
	b := bench{space, options, ctx, wanted}
	err = b.overhead()
	for _, part := range parts {
		if wanted.MatchString(part.name) {
			err = errors.Join(err, b.report(part.name, part.measure(b)))
		}
	}
	return err
}

func printMachine() {
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	fmt.Printf("%s, %d cores, Linux %s, %s\n", workspace.Field("/proc/cpuinfo", "model name"), runtime.NumCPU(),
		strings.TrimSpace(string(kernel)), runtime.Version())
}

// report names the source of an error. A missing program is only noted.
func (b bench) report(name string, err error) error {
	if errors.Is(err, fixture.ErrMissing) {
		fmt.Fprintf(os.Stderr, "%s: left out: %v\n", name, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func heading(columns ...string) {
	fmt.Println()
	row(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

func duration(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.1f ms", 1000*seconds)
	}
	return fmt.Sprintf("%.1f s", seconds)
}

func megabytes(bytes uint64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
