// Soak records and replays every test program many times, with and without chaos and under CPU load, to bring out
// races in ttd itself. It reports each hang, wrong status, divergence and stray process, and keeps those recordings.
//
//	go run ./testdata/soak [-n 50] [-run REGEXP]
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ttd/ttd/testdata/devtool"
	"github.com/ttd/ttd/testdata/fixture"
)

var (
	rounds   = flag.Int("n", 50, "runs of each program without chaos, and as many with it")
	pattern  = flag.String("run", "", "only the programs whose path under testdata matches this `regexp`")
	jobs     = flag.Int("jobs", runtime.NumCPU(), "runs at once")
	load     = flag.Int("load", runtime.NumCPU(), "threads that only burn CPU")
	timeout  = flag.Duration("timeout", 2*time.Minute, "how long a recording or a replay may take")
	checksum = flag.Bool("checksum", false, "record with --checksum")
	ttd      = flag.String("ttd", "", "the ttd `binary` to try (default this checkout's)")
)

func main() {
	flag.Parse()
	devtool.Main(*ttd, soak)
}

func soak(ctx context.Context, shop devtool.Workshop) error {
	sources, err := findSources()
	if err != nil {
		return err
	}
	r, err := newRunner(shop)
	if err != nil {
		return err
	}
	programs := make([]string, len(sources))
	for i, source := range sources {
		if programs[i], err = shop.Build(source); err != nil {
			return err
		}
	}
	defer burnCPU(*load)()
	failures := 0
	for i, program := range programs {
		start := time.Now()
		failed := r.soakOne(ctx, program)
		if err := ctx.Err(); err != nil {
			return err
		}
		fmt.Printf("%-44s %3d of %d failed  %v\n", sources[i], failed, 2**rounds, time.Since(start).Round(time.Second/10))
		failures += failed
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d runs failed", failures, 2**rounds*len(programs))
	}
	fmt.Printf("all %d runs of %d programs held\n", 2**rounds*len(programs), len(programs))
	return nil
}

func findSources() (sources []string, err error) {
	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		return nil, err
	}
	for _, folder := range []string{"programs", "syscalls"} {
		files, _ := os.ReadDir(fixture.Path(folder))
		for _, file := range files {
			name := filepath.Join(folder, file.Name())
			if slices.Contains([]string{".c", ".cc", ".go", ".rs"}, filepath.Ext(name)) && wanted.MatchString(name) {
				sources = append(sources, name)
			}
		}
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("no program matches %q", *pattern)
	}
	return sources, nil
}

// soakOne returns how many of a program's runs failed.
func (r *runner) soakOne(ctx context.Context, program string) int {
	var next, failed atomic.Int64
	var workers sync.WaitGroup
	for range max(*jobs, 1) {
		workers.Go(func() {
			for n := next.Add(1); n <= int64(2**rounds) && ctx.Err() == nil; n = next.Add(1) {
				var flags []string
				if n%2 == 0 {
					flags = append(flags, "--chaos", fmt.Sprint("--seed=", rand.Uint32()))
				}
				if *checksum {
					flags = append(flags, "--checksum")
				}
				if err := r.try(ctx, program, flags); err != nil && ctx.Err() == nil {
					fmt.Printf("FAIL %s %v: %v\n", filepath.Base(program), flags, err)
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
	return int(failed.Load())
}

func burnCPU(threads int) (stop func()) {
	var stopped atomic.Bool
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + threads)
	for range threads {
		go func() {
			for !stopped.Load() {
			}
		}()
	}
	return func() { stopped.Store(true) }
}
