// Package session is one open recording: a cursor in time, a focus (thread, goroutine, frame), breakpoints,
// source-level stepping in both directions, event search and the command language. It has no terminal code.
//
// A Session is safe for concurrent use, and its calls are of three kinds.
//
//   - Calls with no context answer at once from memory, whatever else is running.
//   - Events, AllEvents, CountMatches, Output and Timeline do not use the cursor's replay. They run alongside anything.
//   - Every other call with a context needs the replay. Those run one at a time, and the wait can be cancelled.
//
// A move that fails or is cancelled leaves the cursor where it was. Text that comes from the recorded program is
// escaped (see Escape), except in fields that name a file to open.
//
// This package is a facade. The work is done in internal/, by packages that each import only those before them:
// api, events, inspect, cursor, profile, step, analysis, command. Its types are defined here, and converted, because to apidiff
// an alias of a type in another package is an incompatible change.
//
// Locks are taken in this order:
//
//  1. The recording's, for reading, by every call that uses its files. Close takes it for writing.
//  2. The cursor's.
//  3. One of the catalog's, the timelines', the data searches' and a profile's.
//  4. One of the mutexes of the breakpoint list, a breakpoint's sites, the programs and the bookmarks.
package session

import (
	"context"
	"fmt"
	"log"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Options tune a session. The zero value suits scripts.
type Options struct {
	Memory    uint64     // the budget for checkpoints and running replays, in bytes; zero for a quarter of what is available
	SourceMap []PathRule // where source files have moved to
	Reference bool       // replay with the translator's optimisations off
	CacheDir  string     // where translated code and the index of a long run are kept, if anywhere
	// FollowSource makes every move select the innermost frame whose source is at hand, not frame 0. A register in
	// an expression is then the thread's, whichever frame that is.
	FollowSource bool
	// Preload reads symbols in the background as soon as the cursor is where they are mapped.
	Preload bool
	// Own adjusts what counts as the program's own code, as symbols.Options.Own describes.
	Own []string
	// Debuginfod lets missing debug files and sources be downloaded from the servers in DEBUGINFOD_URLS, if it names any.
	Debuginfod bool
}

// Session is one open recording.
type Session struct {
	recording   *events.Recording
	replayer    *engine.Replayer
	symbols     *symbols.Cache
	timelines   *events.Timelines
	cursor      *cursor.Cursor
	breakpoints *cursor.Breakpoints
	bookmarks   *cursor.Bookmarks
	steps       *step.Driver
	analyst     *analysis.Analyst
	heap        *heap.Heap
	warnings    *warnings
}

// Open opens a recording, with the cursor at its start. It replays nothing.
func Open(path string, options Options) (*Session, error) {
	r, err := events.Open(path)
	if err != nil {
		return nil, err
	}
	untold := new(warnings)
	warn := log.New(untold, "", 0)
	r.ReplayOptions = engine.ReplayOptions{Memory: options.Memory, Reference: options.Reference, CacheDir: options.CacheDir, Warnings: warn}
	s := &Session{
		recording: r, timelines: events.NewTimelines(r), warnings: untold,
		replayer: r.File.Replay(r.ReplayOptions),
		symbols: symbols.NewCache(symbols.Options{
			Locate: r.File.Locate, SourceMap: options.SourceMap, Dir: r.File.Info().Dir, Recorded: r.File.Info().Started, Own: options.Own,
			ThreadRegisters: options.FollowSource, Debuginfod: options.Debuginfod,
		}),
	}
	programs := &inspect.Programs{Cache: s.symbols}
	s.heap = heap.New(r, programs)
	s.cursor = cursor.New(r, s.replayer, programs, cursor.Options{FollowSource: options.FollowSource, Preload: options.Preload})
	s.breakpoints = &cursor.Breakpoints{Cursor: s.cursor}
	s.steps, s.analyst = &step.Driver{Cursor: s.cursor, Breakpoints: s.breakpoints}, &analysis.Analyst{Cursor: s.cursor, Heap: s.heap}
	if s.bookmarks, err = cursor.LoadBookmarks(r.File); err != nil {
		warn.Printf("the bookmarks cannot be read: %v", err)
	}
	return s, nil
}

// Close cancels the running calls, ends the replay and closes the recording.
func (s *Session) Close() error {
	s.symbols.StopDownloads()
	return s.recording.Close(func() {
		s.replayer.Close()
		s.symbols.Close()
	})
}

// Info describes the recording.
func (s *Session) Info() Info { return s.recording.File.Info() }

// Extras lists the source and debug files that were packed with the recording.
func (s *Session) Extras() ([]engine.File, error) { return s.recording.File.Extras() }

// Image describes one address space.
func (s *Session) Image(id ImageID) (Image, bool) { return s.recording.File.Image(id) }

// Progress reports on the background pass and the running call.
func (s *Session) Progress() Progress {
	progress := s.replayer.Progress()
	if done, replaying := s.recording.SearchProgress(); replaying {
		progress.Move = done
	}
	if done, replaying := s.heap.Progress(); replaying {
		progress.Move = done
	}
	return progress
}

// Downloading describes a download from a debuginfod server that is under way, or is "".
func (s *Session) Downloading() string { return s.symbols.Downloading() }

// AbandonDownload ends a download that is under way, which a call's context does not. The session then makes no others.
func (s *Session) AbandonDownload() {
	if s.Downloading() != "" {
		s.symbols.StopDownloads()
		fmt.Fprintln(s.warnings, "debuginfod: interrupted; nothing more is downloaded until ttd is started again")
	}
}

// Trim writes a recording that starts at the cursor into a new directory. Positions and event numbers stay as they are.
func (s *Session) Trim(ctx context.Context, out string) error {
	_, err := cursor.Use(ctx, s.cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (struct{}, error) {
		return struct{}{}, r.Engine.Trim(ctx, from.Position, out)
	})
	return err
}

// Escape makes text safe for a terminal: it spells out control characters, invalid UTF-8, and the marks that
// reorder text. Escaping twice changes nothing more.
func Escape(text string) string { return spelling.Escape(text) }

func convert[T, U any](items []T, to func(T) U) (out []U) {
	for _, item := range items {
		out = append(out, to(item))
	}
	return out
}
