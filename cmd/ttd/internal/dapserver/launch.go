package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/session"
)

// openingLines is how much of a recording's output is shown when it is opened.
const openingLines = 100

// launchArguments is a launch configuration. The manifest for VS Code describes the same fields.
type launchArguments struct {
	Trace string `json:"trace"`

	Program    string             `json:"program"`
	Args       []string           `json:"args"`
	Cwd        string             `json:"cwd"`
	Env        map[string]*string `json:"env"` // null removes a variable
	RecordArgs []string           `json:"recordArgs"`

	At        string            `json:"at"`
	SourceMap map[string]string `json:"sourceMap"`
}

// target is an open recording, and what the editor has been told of it.
type target struct {
	session     *session.Session
	sources     *sources
	breakpoints breakpoints
	handles     handles
	opening     stopReason
}

func (d *server) closeTarget() {
	if d.target != nil {
		d.session.Close()
		d.target = nil
	}
}

func (d *server) launch(ctx context.Context, args launchArguments) (*followed, error) {
	if d.target != nil {
		return nil, errors.New("a recording is already open")
	}
	path, err := d.findOrRecord(ctx, args)
	if err != nil {
		return nil, err
	}
	if errors.Is(context.Cause(ctx), errPaused) && args.Program != "" {
		ctx = d.jobs.ctx // that was meant for the program
	}
	options := d.options.Session
	options.FollowSource, options.Preload = true, true
	for _, old := range slices.Backward(slices.Sorted(maps.Keys(args.SourceMap))) { // a folder comes before its parent
		options.SourceMap = append(slices.Clip(options.SourceMap), session.PathRule{Old: old, New: args.SourceMap[old]})
	}
	s, err := session.Open(path, options)
	if err != nil {
		return nil, err
	}
	d.target = &target{session: s, sources: newSources(s, options.SourceMap, d.client.PathFormat == "uri")}
	if err := d.seekOpening(ctx, args); err != nil {
		d.closeTarget()
		return nil, err
	}
	return &followed{then: func() { d.link.event("initialized", nil) }}, nil
}

func (d *server) findOrRecord(ctx context.Context, args launchArguments) (path string, err error) {
	switch {
	case args.Program != "" && args.Trace != "":
		return "", errors.New(`give "program" or "trace", not both`)
	case d.options.Confined:
		return d.options.Trace, d.checkConfined(args)
	case args.Program != "":
		return record(ctx, args, d.link)
	}
	if inCwd := filepath.Join(args.Cwd, args.Trace); filepath.IsLocal(args.Trace) && exists(inCwd) {
		return inCwd, nil
	}
	return store.FindOrNewest(cmp.Or(args.Trace, d.options.Trace))
}

func (d *server) checkConfined(args launchArguments) error {
	if args.Program != "" || len(args.SourceMap) > 0 || args.Trace != "" && !sameFile(args.Trace, d.options.Trace) {
		return errors.New(`on a TCP port ttd serves only the recording that it was started with; leave out "program", "trace" and "sourceMap"`)
	}
	return nil
}

func exists(path string) bool { return sameFile(path, path) }

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

func (d *server) seekOpening(ctx context.Context, args launchArguments) error {
	d.opening = reasonEntry
	if at := strings.TrimSpace(args.At); at != "" {
		if err := d.session.Execute(ctx, "goto "+at).Err; err != nil {
			return fmt.Errorf("cannot open at %q: %w", at, err)
		}
	} else if _, err := d.session.SeekOpening(ctx); err != nil {
		return err
	} else if d.session.Failed() {
		d.opening = reasonException
	}
	if args.Program != "" {
		return nil // its output has been shown as it came
	}
	lines, err := d.session.Output(ctx, d.session.State().Position, openingLines)
	for _, line := range lines {
		d.link.print(map[int]category{1: stdout, 2: stderr}[line.Stream], line.Text)
	}
	return err
}

func (d *server) configurationDone(context.Context, *request) (any, error) {
	return &followed{then: func() {
		d.announceStop(d.opening)
		// Helix 25.07 takes the first stop only as a sign that the adapter is in use, and selects no thread.
		if d.client.ClientID == "hx" {
			d.announceStop(d.opening)
		}
	}}, nil
}
