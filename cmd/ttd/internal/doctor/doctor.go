// Package doctor finds out what a machine allows by trying it, and says how to fix what it does not.
package doctor

import (
	"context"
	"fmt"
	"io"

	"github.com/ttd/ttd/session"
)

// severity says how much a finding matters.
type severity string

const (
	fine    severity = "ok"
	limited severity = "note" // ttd works, with something missing
	broken  severity = "FAIL"
)

type finding struct {
	severity severity
	text     string
	remedy   string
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
		fmt.Fprintf(out, "%-4s  %-14s  %s\n", found.severity, check.name, session.Escape(found.text))
		if found.remedy != "" {
			fmt.Fprintf(out, "%22s%s\n", "", found.remedy)
		}
		if found.severity == broken {
			failed++
		}
	}
	return failed
}

func ok(format string, args ...any) finding {
	return finding{severity: fine, text: fmt.Sprintf(format, args...)}
}
