// Bench measures ttd against native runs and against its peers, and prints Markdown tables.
//
//	go run ./testdata/bench [-run REGEXP] [-n 3] [-peers=false]
//
// -run picks among the workloads and the three other parts: gdb-record, latency and checkpoints.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/ttd/ttd/testdata/devtool"
)

var (
	pattern   = flag.String("run", "", "only the workloads and parts whose name matches this `regexp`")
	pairs     = flag.Int("n", 3, "timed runs of each workload; the median is shown")
	withPeers = flag.Bool("peers", true, "also measure valgrind and rr")
	budget    = flag.Uint64("memory", 4096, "the checkpoints part's budget, in `MiB`")
	ttd       = flag.String("ttd", "", "the ttd `binary` to measure (default this checkout's)")
)

type bench struct {
	devtool.Workshop
	ctx    context.Context
	wanted *regexp.Regexp
}

var parts = []struct {
	name    string
	measure func(bench) error
}{
	{"gdb-record", bench.gdbRecord},
	{"latency", bench.latency},
	{"checkpoints", bench.checkpoints},
}

func main() {
	flag.Parse()
	devtool.Main(*ttd, func(ctx context.Context, shop devtool.Workshop) error {
		wanted, err := regexp.Compile(*pattern)
		if err != nil || *pairs < 1 {
			return errors.New("-run needs a regular expression, and -n a positive number")
		}
		kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
		fmt.Printf("%s, %d cores, Linux %s, %s\n", devtool.Field("/proc/cpuinfo", "model name"), runtime.NumCPU(),
			strings.TrimSpace(string(kernel)), runtime.Version())
		b := bench{shop, ctx, wanted}
		err = b.overhead()
		for _, part := range parts {
			if wanted.MatchString(part.name) {
				err = errors.Join(err, b.report(part.name, part.measure(b)))
			}
		}
		return err
	})
}

// report names the source of an error. A missing program is only noted.
func (b bench) report(name string, err error) error {
	if errors.Is(err, devtool.ErrMissing) {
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

func megabytes(bytes uint64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }
