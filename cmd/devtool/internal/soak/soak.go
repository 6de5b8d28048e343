// Package soak records and replays the self-checking programs many times, to bring out races in ttd itself.
// It reports each hang, wrong status, divergence and stray process, and keeps those recordings.
package soak

import (
	"context"
	"errors"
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

	"golang.org/x/sync/errgroup"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
	"github.com/ttd/ttd/testdata/fixture"
)

// Options say what to run, and for how long. A round is one recording and its replay.
type Options struct {
	Rounds         int
	Budget         time.Duration // for all rounds; zero is no limit
	Timeout        time.Duration // for one recording or replay
	Match          string        // a regular expression for paths under testdata
	Mode           string        // idle, loaded or both
	Jobs, Spinners int           // when loaded
	Checksum       bool
	Keep           string // a folder
}

// A phase is a part of the soak with one level of load.
type phase struct {
	name           string
	jobs, spinners int
}

// Run soaks until the rounds are done, the time is up or ctx ends, and then prints the counts.
func Run(ctx context.Context, space workspace.Workspace, o Options) (err error) {
	idle, loaded := phase{"idle", 1, 0}, phase{"loaded", o.Jobs, o.Spinners}
	phases := map[string][]phase{"idle": {idle}, "loaded": {loaded}, "both": {loaded, idle}}[o.Mode]
	if phases == nil || o.Rounds < 1 || o.Jobs < 1 {
		return errors.New("--mode is idle, loaded or both, and --rounds and --jobs are positive")
	}
	if o.Keep, err = filepath.Abs(o.Keep); err != nil {
		return err
	}
	if err := os.MkdirAll(o.Keep, 0o700); err != nil {
		return err
	}
	programs, err := buildPrograms(ctx, space, o.Match)
	if err != nil {
		return err
	}
	r, err := newRunner(space.TTD, o)
	if err != nil {
		return err
	}
	var total count
	start := time.Now()
	for i, p := range phases {
		s := newSchedule(programs, (o.Rounds-total.rounds)/(len(phases)-i))
		if o.Budget > 0 {
			s.deadline = start.Add(o.Budget * time.Duration(i+1) / time.Duration(len(phases)))
		}
		p.run(ctx, r, s, o.Checksum)
		fmt.Printf("%s: %v\n", p.name, s.done)
		total.add(s.done)
	}
	for _, p := range programs {
		fmt.Printf("  %-44s %v\n", p, p.done)
	}
	fmt.Printf("total: %v; %d programs, %v\n", total, len(programs), time.Since(start).Round(time.Second))
	if total.failed > 0 {
		return fmt.Errorf("%d of %d rounds failed", total.failed, total.rounds)
	}
	return context.Cause(ctx)
}

func buildPrograms(ctx context.Context, space workspace.Workspace, match string) (programs []*program, err error) {
	wanted, err := regexp.Compile(match)
	if err != nil {
		return nil, err
	}
	for _, folder := range fixture.SelfChecking {
		files, err := os.ReadDir(fixture.Path(folder))
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			name := filepath.Join(folder, file.Name())
			if slices.Contains([]string{".c", ".cc", ".go", ".rs"}, filepath.Ext(name)) && wanted.MatchString(name) {
				programs = append(programs, &program{source: name})
			}
		}
	}
	const outsider = "engine/outsider.c"
	for _, r := range []roles{{"first", "outside"}, {"lender", "borrower"}, {"owner", "guest"}, {"waiting", "passing"}} {
		if wanted.MatchString(outsider) {
			programs = append(programs, &program{source: outsider, roles: r})
		}
	}
	if len(programs) == 0 {
		return nil, fmt.Errorf("no program matches %q", match)
	}
	builds, ctx := errgroup.WithContext(ctx)
	builds.SetLimit(runtime.NumCPU())
	for _, p := range programs {
		builds.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			p.path, err = space.Build(p.source)
			return err
		})
	}
	return programs, builds.Wait()
}

func (p phase) run(ctx context.Context, r *runner, s *schedule, checksum bool) {
	defer spin(p.spinners)()
	var workers sync.WaitGroup
	for range p.jobs {
		workers.Go(func() {
			for next, ok := s.next(); ok && ctx.Err() == nil; next, ok = s.next() {
				var flags []string
				if next.chaos {
					flags = append(flags, "--chaos", fmt.Sprint("--seed=", rand.Uint32()))
				}
				if checksum {
					flags = append(flags, "--checksum")
				}
				start := time.Now()
				err := r.try(ctx, next.program, flags)
				if ctx.Err() != nil {
					return // a round that was cut short does not count
				}
				if err != nil {
					fmt.Printf("FAIL %s %v, %s: %v\n", next.program, flags, p.name, err)
				}
				if done := s.finish(next, time.Since(start), err != nil); done.rounds%1000 == 0 {
					fmt.Printf("%s, so far: %v\n", p.name, done)
				}
			}
		})
	}
	workers.Wait()
}

func spin(threads int) (stop func()) {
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
