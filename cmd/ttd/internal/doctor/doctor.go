// Package doctor finds out what a machine allows by trying it, and says how to mend what it does not.
package doctor

import (
	"context"
	"fmt"
	"io"

	"github.com/ttd/ttd/session"
)

// verdict says how much a finding matters.
type verdict string

const (
	fine    verdict = "ok"
	limited verdict = "note" // ttd works, with something missing
	broken  verdict = "FAIL"
)

type finding struct {
	verdict verdict
	text    string
	remedy  string
}

var checks = []struct {
	name string
	try  func(context.Context) finding
}{
	{"kernel", checkKernel},
	{"container", checkContainer},
	{"Yama", checkYama},
	{"ptrace", checkPtrace},
	{"seccomp", checkSeccomp},
	{"personality", checkPersonality},
	{"memfd", checkMemfd},
	{"storage", checkStorage},
	{"gdb", checkGDB},
	{"record, replay", checkRoundTrip},
}

// Examine prints a line for each check, and returns how many found ttd unable to work.
func Examine(ctx context.Context, out io.Writer) (failed uint64) {
	for _, check := range checks {
		found := check.try(ctx)
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(out, "%-4s  %-14s  %s\n", found.verdict, check.name, session.Escape(found.text))
		if found.remedy != "" {
			fmt.Fprintf(out, "%22s%s\n", "", found.remedy)
		}
		if found.verdict == broken {
			failed++
		}
	}
	return failed
}

func ok(format string, args ...any) finding {
	return finding{verdict: fine, text: fmt.Sprintf(format, args...)}
}
