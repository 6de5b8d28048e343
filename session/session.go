package session

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// Options tune a session. The zero value suits scripts.
type Options struct {
	Memory    uint64     // the budget for checkpoints in bytes; zero for a quarter of what is available
	SourceMap []PathRule // where source files have moved to
	Reference bool       // replay with the translator's optimisations off
	CacheDir  string     // where recording has kept translated code, if anywhere
	// FollowSource makes every move select the innermost frame whose source is at hand, not frame 0.
	FollowSource bool
	// Preload reads symbols in the background as soon as the cursor is where they are mapped.
	Preload bool
}

// Session is one open recording.
type Session struct {
	options   Options
	recording *engine.Recording
	replay    *engine.Replayer
	processes []Process
	programs  programs
	catalog   catalog
	timelines timelines

	closed context.Context
	close  context.CancelFunc
	users  sync.RWMutex // read-locked by each call that uses the recording's files

	turn turn
	// These belong to the holder of the turn.
	stack       *stack       // of the focus, or nil
	lastPlace   *place       // of the latest last-write or next-write
	nextEvent   engine.Event // the latest one that was read to see whether it is a signal
	decoded     map[codeKey]*code
	unwinding   unwinders
	executables map[ImageID]Executable

	mu          sync.Mutex
	state       State
	program     *symbols.Program // at the cursor; nil before any replay
	breakpoints []*breakpoint    // replaced, never changed in place
	lastID      int
	bookmarks   []Bookmark
	warnings    []string
}

var errClosed = errors.New("the recording has been closed")

// Open opens a recording, with the cursor at its start. It replays nothing.
func Open(path string, options Options) (*Session, error) {
	recording, err := engine.Open(path)
	if err != nil {
		return nil, err
	}
	images := recording.Images()
	if len(images) == 0 {
		recording.Close()
		return nil, fmt.Errorf("%s: %w: it ends before the program starts", path, engine.ErrCutShort)
	}
	s := &Session{
		options:     options,
		recording:   recording,
		replay:      recording.Replay(engine.ReplayOptions{Memory: options.Memory, Reference: options.Reference, CacheDir: options.CacheDir}),
		processes:   groupProcesses(images),
		turn:        newTurn(),
		executables: map[ImageID]Executable{},
		catalog:     catalog{turn: newTurn()},
		timelines:   timelines{turn: newTurn()},
	}
	s.closed, s.close = context.WithCancel(context.Background())
	s.programs.cache = symbols.NewCache(symbols.Options{
		Locate: recording.Locate, SourceMap: options.SourceMap, Recorded: recording.Info().Started,
	})
	first := images[0]
	s.state = State{At: At{Position: first.Start, PID: first.PID, TID: first.PID, PC: first.Start.PC}, Stop: StopStart}
	s.loadBookmarks()
	return s, nil
}

// Close cancels the running calls, ends the replay and closes the recording.
func (s *Session) Close() error {
	s.mu.Lock()
	again := s.closed.Err() != nil
	s.close()
	s.mu.Unlock()
	if again {
		return nil
	}
	s.users.Lock()
	defer s.users.Unlock()
	s.replay.Close()
	s.programs.cache.Close()
	return s.recording.Close()
}

// Info describes the recording.
func (s *Session) Info() Info { return s.recording.Info() }

// Extras lists the source and debug files that were packed with the recording.
func (s *Session) Extras() ([]engine.File, error) { return s.recording.Extras() }

// Image describes one address space.
func (s *Session) Image(id ImageID) (Image, bool) { return s.recording.Image(id) }

// Progress reports on the background pass and the running call.
func (s *Session) Progress() Progress { return s.replay.Progress() }

// Warnings returns the problems found in symbol files and bookmarks since the last call.
func (s *Session) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	warnings := append(s.warnings, s.programs.cache.Warnings()...)
	s.warnings = nil
	for i, text := range warnings {
		warnings[i] = Escape(text)
	}
	return warnings
}

// turn is a lock that one can give up waiting for.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }

// whileOpen runs work with a context that Close cancels, and makes Close wait for it.
func whileOpen[T any](ctx context.Context, s *Session, work func(context.Context) (T, error)) (T, error) {
	var none T
	if !s.users.TryRLock() {
		return none, errClosed
	}
	defer s.users.RUnlock()
	if s.closed.Err() != nil {
		return none, errClosed
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	return work(ctx)
}

// inTurn gives work the sole use of the replay, wherever that is.
func inTurn[T any](ctx context.Context, s *Session, work func(context.Context) (T, error)) (T, error) {
	return whileOpen(ctx, s, func(ctx context.Context) (none T, err error) {
		if err := s.turn.take(ctx); err != nil {
			return none, err
		}
		defer s.turn.give()
		return work(ctx)
	})
}

// atCursor gives work the sole use of the replay, at the cursor.
func atCursor[T any](ctx context.Context, s *Session, work func(context.Context) (T, error)) (T, error) {
	return inTurn(ctx, s, func(ctx context.Context) (none T, err error) {
		if err := s.returnToCursor(ctx); err != nil {
			return none, err
		}
		return work(ctx)
	})
}

func (s *Session) returnToCursor(ctx context.Context) error {
	state := s.State()
	if err := s.seek(ctx, state.Position); err != nil {
		return err
	}
	if state.Threads == 0 { // nothing has been replayed yet
		_, err := s.settle(state.arrival())
		return err
	}
	return nil
}

// seek takes the replay to a position, unless it is there.
func (s *Session) seek(ctx context.Context, to Position) error {
	if view := s.replay.View(); view != nil && view.Position() == to {
		return nil
	}
	s.stack = nil
	return s.replay.Seek(ctx, to)
}

// here returns the replay's position, which during a move is not the cursor's.
func (s *Session) here() Position { return s.replay.View().Position() }

func (s *Session) image(id ImageID) Image {
	image, _ := s.recording.Image(id)
	return image
}
