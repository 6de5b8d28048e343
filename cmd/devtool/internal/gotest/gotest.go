// Package gotest runs "go test", and treats a skipped test as a failure unless no package could have made it run.
package gotest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// allowedReason matches the reasons for which a test may skip itself.
var allowedReason = regexp.MustCompile(`(?i)\b(processor|kernel)\b`)

// Run runs "go test" with some arguments.
func Run(ctx context.Context, args []string) error {
	command := exec.CommandContext(ctx, "go", append([]string{"test", "-json"}, args...)...)
	command.Stderr = os.Stderr
	events, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	err = report(events, os.Stdout)
	events.Close()
	return errors.Join(err, command.Wait())
}

// An event is a line of "go doc test2json".
type event struct{ Action, Package, Test, Output string }

// report prints what a plain "go test" would, and each skip. It returns the skips that are not allowed.
func report(events io.Reader, out io.Writer) (skips error) {
	running := map[string]map[string][]string{} // the lines of each package's unfinished tests
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); err == io.EOF {
			return skips
		} else if err != nil {
			return err
		}
		if running[e.Package] == nil {
			running[e.Package] = map[string][]string{}
		}
		tests := running[e.Package]
		lines := tests[e.Test]
		switch {
		case e.Test == "" && e.Action == "fail": // a panic or a time-out leaves tests unfinished
			for _, lines := range tests {
				fmt.Fprint(out, strings.Join(lines, ""))
			}
		case e.Test == "" && strings.Contains(e.Output, "[no tests to run]"):
			skips = errors.Join(skips, fmt.Errorf("no test of %s matches -run", e.Package))
		case e.Test == "":
			if e.Output != "PASS\n" {
				fmt.Fprint(out, e.Output)
			}
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			tests[e.Test] = append(lines, e.Output)
		case e.Action == "pass":
			delete(tests, e.Test)
		case e.Action == "fail" || e.Action == "skip":
			delete(tests, e.Test)
			fmt.Fprint(out, strings.Join(lines, ""))
			// The reason is the last line before "--- SKIP".
			if e.Action == "skip" && (len(lines) < 2 || !allowedReason.MatchString(lines[len(lines)-2])) {
				skips = errors.Join(skips, fmt.Errorf("%s of %s was skipped: install what it needs in .ci/run, "+
					"or have its reason say what the processor or the kernel lacks", e.Test, e.Package))
			}
		}
	}
}
