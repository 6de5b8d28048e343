// Package gotest turns the arguments of "ttd test" into those of "go test".
package gotest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Plan says how the tests are to be run.
type Plan struct {
	Recorder []string // the command that runs each test binary
	Hunt     bool     // it runs the binary many times
	GoFlags  string   // $GOFLAGS
}

// The go command leaves the debug information out of a binary that it means to throw away. Later flags bring it back.
const (
	keepDWARF   = "-dwarf=true"
	unoptimised = "-N -l"
	keepSymbols = "-s=false -w=false"
)

// defaultTimeout is that of go test.
const defaultTimeout = "10m"

// Arguments returns those of the go command, given the user's flags and packages.
func (p Plan) Arguments(given []string) ([]string, error) {
	recorder, err := quote(p.Recorder)
	if err != nil {
		return nil, err
	}
	args := []string{"test"}
	if name, _, length := flagAt(given); name == "C" { // it has to come first
		args, given = append(args, given[:length]...), given[length:]
	}
	// A cached pass would record nothing.
	args = append(args, "-exec", recorder, "-count=1", "-gcflags="+compilerFlags(""), "-ldflags="+keepSymbols)
	inherited := slices.DeleteFunc(strings.Fields(p.GoFlags), func(field string) bool {
		name, _, _ := flagAt([]string{field, ""})
		return name != "gcflags" && name != "ldflags" // the command line overrides only these
	})
	timeout := defaultTimeout
	var forBinary []string
	for rest := slices.Concat(inherited, given); len(rest) > 0; {
		name, value, length := flagAt(rest)
		switch {
		case name == "args" || rest[0] == "--":
			forBinary, length = rest[1:], len(rest)
		case name == "exec":
			return nil, errors.New("ttd test gives go test its own -exec; use go test -exec 'ttd record …' to wrap it further")
		case name == "gcflags":
			args = append(args, "-gcflags="+compilerFlags(value))
		case name == "ldflags":
			args = append(args, "-ldflags="+value+" "+keepSymbols)
		case p.Hunt && (name == "timeout" || name == "test.timeout"):
			timeout = value
		default:
			args = append(args, rest[:length]...)
		}
		rest = rest[length:]
	}
	if p.Hunt { // the limit is for each run, and the go command would apply it to the whole hunt
		args, forBinary = slices.Insert(args, slices.Index(args, "-exec"), "-timeout=0"), slices.Insert(slices.Clone(forBinary), 0, "-test.timeout="+timeout)
	}
	if len(forBinary) > 0 {
		args = append(append(args, "-args"), forBinary...)
	}
	return args, nil
}

// valued are the flags whose values matter here, or might look like flags.
var valued = strings.Fields("C exec gcflags ldflags timeout test.timeout asmflags run skip bench fuzz list")

// flagAt reads the flag that args start with, and says how many of them it takes. The name is empty for anything else.
func flagAt(args []string) (name, value string, length int) {
	if len(args) == 0 || !strings.HasPrefix(args[0], "-") {
		return "", "", 1
	}
	name, value, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	switch {
	case joined || !slices.Contains(valued, name):
		return name, value, 1
	case len(args) == 1:
		return "", "", 1 // the go command says what is missing
	}
	return name, args[1], 2
}

// compilerFlags adds to a value of -gcflags. Only the tested packages, which need no pattern, lose their optimisations.
func compilerFlags(value string) string {
	if value = strings.TrimSpace(value); value == "" || value[0] == '-' {
		return strings.TrimSpace(unoptimised + " " + keepDWARF + " " + value)
	}
	return value + " " + keepDWARF
}

// quote joins words as -exec splits them. That knows no escapes.
func quote(words []string) (string, error) {
	var quoted []string
	for _, word := range words {
		switch {
		case !strings.Contains(word, "'"):
			quoted = append(quoted, "'"+word+"'")
		case !strings.Contains(word, `"`):
			quoted = append(quoted, `"`+word+`"`)
		default:
			return "", fmt.Errorf("go test cannot be given %q, which has both kinds of quotation mark", word)
		}
	}
	return strings.Join(quoted, " "), nil
}
