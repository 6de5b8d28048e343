package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"time"
)

const (
	lateCrash     = "bugs/late_crash.c"
	lateCrashHeap = "256" // megabytes
)

// crash runs a command whose program should end with SIGSEGV.
func (b bench) crash(argv ...string) (run, error) {
	r, err := b.run(b.Dir, argv...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == 139 || exit.String() == "signal: segmentation fault") {
		return r, nil
	}
	return r, fmt.Errorf("%q did not crash: %v", argv, err)
}

// longRun measures the way from a late crash to its cause. The program's rate is steady, so the native time is worked
// out from a shorter run.
func (b bench) longRun() error {
	const trial = 10_000 // million steps
	program, err := b.Build(lateCrash)
	if err != nil {
		return err
	}
	native, err := b.crash(program, lateCrashHeap, strconv.Itoa(trial))
	if err != nil {
		return err
	}
	steps, trace := int(trial*b.Length.Seconds()/native.took.Seconds()), program+".trace"
	recording, err := b.crash(b.TTD, "record", "-o", trace, program, lateCrashHeap, strconv.Itoa(steps))
	if err != nil {
		return err
	}
	heading(fmt.Sprintf("A crash after %v, over %s MB", b.Length, lateCrashHeap), "Time", "Of the native run")
	r := replay{native: b.Length.Seconds()}
	r.show("Recording", recording.took.Seconds())
	if err := errors.Join(b.firstOpening(r, trace), b.laterOpening(r, trace)); err != nil {
		return err
	}
	size, err := b.recordingSize(trace)
	if err == nil {
		fmt.Printf("\nThe recording takes %s. The recorder peaked at %s.\n", megabytes(size), megabytes(recording.memory))
	}
	return err
}

func (b bench) firstOpening(r replay, trace string) (err error) {
	began := time.Now()
	if r.query, err = b.query(trace); err != nil {
		return err
	}
	r.ask("goto failure")
	r.show("From opening to the failure", time.Since(began).Seconds())
	r.expect("pointer", r.ask("last-write pointer").New, "0x8")
	r.show("From opening to the write that caused it", time.Since(began).Seconds())
	r.timeSeeks()
	return r.close()
}

func (b bench) laterOpening(r replay, trace string) (err error) {
	var seeks []float64
	random := rand.New(rand.NewPCG(2, 2))
	for range 3 {
		if r.query, err = b.query(trace); err != nil {
			return err
		}
		seeks = append(seeks, r.ask("goto %d%%", 10+random.IntN(80)).seconds)
		if err := r.close(); err != nil {
			return err
		}
	}
	r.show("The first seek of a later opening, median of three", percentile(seeks, 50))
	return nil
}
