package dapserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// sources translates between the names that the compiler recorded and what an editor can open.
type sources struct {
	session *session.Session
	rules   []session.PathRule
	asURIs  bool

	shown      map[string]*dap.Source // by recorded name; nil if there is no such file
	recorded   map[string]string      // by the editor's path
	referenced []string               // recorded names, by sourceReference - 1
}

func newSources(s *session.Session, rules []session.PathRule, asURIs bool) *sources {
	return &sources{session: s, rules: rules, asURIs: asURIs, shown: map[string]*dap.Source{}, recorded: map[string]string{}}
}

// showSource describes a recorded name to the editor, or returns nil.
func (d *server) showSource(file string) *dap.Source {
	shown, known := d.sources.shown[file]
	if !known {
		if found, err := d.session.Source(file); err == nil {
			shown = d.sources.describe(file, found.Path)
			if found.Warning != "" {
				d.link.print(important, found.Warning)
			}
		}
		d.sources.shown[file] = shown
	}
	if shown == nil {
		return nil
	}
	return new(*shown)
}

func (s *sources) describe(file, foundAt string) *dap.Source {
	shown := &dap.Source{Name: session.Escape(filepath.Base(file))}
	if s.isPacked(foundAt) {
		// The user's own file is better if it is the same: it has their breakpoints and their language server.
		if !sameContent(file, foundAt) {
			s.referenced = append(s.referenced, file)
			shown.SourceReference, shown.Origin = len(s.referenced), "packed with the recording"
		}
		foundAt = file
	}
	if absolute, err := filepath.Abs(foundAt); err == nil {
		foundAt = absolute
	}
	shown.Path = foundAt
	if s.asURIs {
		shown.Path = (&url.URL{Scheme: "file", Path: foundAt}).String()
	}
	s.recorded[shown.Path] = file
	return shown
}

func (s *sources) isPacked(path string) bool {
	extras, _ := s.session.Extras() // if they cannot be listed, none has been found
	for _, extra := range extras {
		if extra.Copy == path {
			return true
		}
	}
	return false
}

func sameContent(local, packed string) bool {
	want, err := os.ReadFile(packed)
	if err != nil {
		return false
	}
	// The recording chose the name, which may be a pipe's or a huge file's.
	if info, err := os.Stat(local); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(want)) {
		return false
	}
	have, err := os.ReadFile(local)
	return err == nil && bytes.Equal(have, want)
}

// recordedName returns the name under which the debug information knows an editor's file, given a line that has code.
func (s *sources) recordedName(ctx context.Context, source dap.Source, line int) string {
	if n := source.SourceReference; n > 0 && n <= len(s.referenced) {
		return s.referenced[n-1]
	}
	if name, known := s.recorded[source.Path]; known {
		return name
	}
	path := source.Path
	if uri, err := url.Parse(path); s.asURIs && err == nil {
		path = uri.Path
	}
	for _, rule := range s.rules {
		root, _ := filepath.Abs(rule.New)
		if rest, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(rule.Old, rest)
		}
	}
	// It may have been built through a symbolic link, or by a relative name.
	for tail, more := path, true; more; _, tail, more = strings.Cut(tail, "/") {
		locations, _ := s.session.Resolve(ctx, fmt.Sprintf("%s:%d", tail, line))
		for _, l := range locations {
			if found, err := s.session.Source(l.File); l.File == path || err == nil && sameFile(found.Path, path) {
				return l.File
			}
		}
	}
	return path
}

// source gives out only files that the editor has been shown.
func (d *server) source(_ context.Context, args dap.SourceArguments) (body dap.SourceResponseBody, err error) {
	n := args.SourceReference
	var file string
	if args.Source != nil {
		n, file = max(n, args.Source.SourceReference), d.sources.recorded[args.Source.Path]
	}
	if n > 0 && n <= len(d.sources.referenced) {
		file = d.sources.referenced[n-1]
	}
	if file == "" {
		return body, errors.New(`the recording has no such source; if it has moved, use "sourceMap"`)
	}
	found, err := d.session.Source(file)
	if err != nil {
		return body, err
	}
	return dap.SourceResponseBody{Content: strings.Join(found.Lines, "\n") + "\n"}, nil
}
