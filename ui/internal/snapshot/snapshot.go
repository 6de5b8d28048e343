// Package snapshot copies out of a session all that the panes show of one moment.
//
// The panes never call the session. They say what they want, a Reader takes it off the UI's loop, and they draw from
// the copy, so all of them show the same moment however the cursor moves meanwhile.
package snapshot

import (
	"context"
	"maps"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/syntax"
)

const (
	maxFrames  = 500
	maxSources = 64
	codeBefore = 80
	codeAfter  = 160
)

// Wants is the part of a snapshot that depends on the panes. It must not change once given to Take.
type Wants struct {
	Variables VariableWants
	Memory    MemoryWants
	Code      CodeWants
	Heap      int  // changes when the session knows more of the heap
	Threads   bool // there may be thousands, so only when they are in view
}

// Equal reports whether other, which may be nil, asks for the same.
func (w *Wants) Equal(other *Wants) bool {
	return other != nil && w.Memory == other.Memory && w.Code == other.Code && w.Threads == other.Threads && w.Heap == other.Heap &&
		slices.Equal(w.Variables.Pins, other.Variables.Pins) && maps.Equal(w.Variables.Open, other.Variables.Open)
}

// CodeWants says what to disassemble: around an address, else the selected frame's pc, else the thread's.
type CodeWants struct {
	Around  session.Addr
	AtFrame bool
	ATT     bool
}

// Snapshot is one moment. A part that could not be read has its error in its place.
type Snapshot struct {
	State  session.State
	Err    error // the moment itself could not be reached
	Source *Source

	Frames     []session.Frame
	FramesNote string
	Call       uint64 // the key of the selected frame, or 0

	Threads    []session.Thread
	Goroutines []session.Goroutine
	ThreadsErr error
	Title      string // of the current process

	Variables    []Variable
	VariablesErr error
	Reported     string // the place that a sanitizer's report in this image is about, if there is one

	Registers Registers
	Code      Code
	Memory    Memory
}

// Source is a source file, or why it cannot be shown.
type Source struct {
	File    string // as the debug information names it
	Text    *syntax.File
	Warning string
	Err     error
}

// Code is a run of instructions.
type Code struct {
	Instructions []session.Instruction
	Sources      map[string]*Source
	Focus        session.Addr // the address that they were taken around
	Err          error
}

// Reader takes snapshots of a session, one at a time.
type Reader struct {
	session  *session.Session
	sources  map[string]*Source
	subject  subject
	reported map[session.ImageID]string
}

// NewReader returns a reader of a session.
func NewReader(s *session.Session) *Reader {
	return &Reader{session: s, sources: map[string]*Source{}, reported: map[session.ImageID]string{}}
}

// Take reads the moment at the cursor. If ctx ends meanwhile the result is incomplete and must be dropped.
func (r *Reader) Take(ctx context.Context, wants Wants) *Snapshot {
	state, err := r.session.Where(ctx)
	if err != nil {
		return &Snapshot{
			State: r.session.State(), Err: err, FramesNote: err.Error(), ThreadsErr: err, VariablesErr: err,
			Registers: Registers{Err: err}, Code: Code{Err: err}, Memory: Memory{Err: err},
		}
	}
	s := &Snapshot{State: state, Source: r.Source(state.Frame.File)}
	if s.Frames, s.FramesNote, err = r.session.Frames(ctx, maxFrames); err != nil {
		s.FramesNote = err.Error()
	}
	s.Call, _ = r.session.FrameKey(ctx) // with no key nothing is said of the call
	if wants.Threads {
		if s.Threads, s.ThreadsErr = r.session.Threads(ctx); s.ThreadsErr == nil {
			s.Goroutines, s.ThreadsErr = r.session.Goroutines(ctx)
		}
		if s.ThreadsErr == nil {
			s.Title, s.ThreadsErr = r.session.Title(ctx)
		}
	}
	s.Variables, s.VariablesErr = r.variables(ctx, s, wants.Variables)
	s.Reported = r.reportedIn(ctx, state.Position.Image)
	s.Registers = r.registers(ctx)
	s.Code = r.code(ctx, state, wants.Code)
	s.Memory = r.memory(ctx, s, wants.Memory)
	r.addBlocks(s)
	return s
}

func (r *Reader) reportedIn(ctx context.Context, image session.ImageID) string {
	if _, known := r.reported[image]; !known {
		if place, err := r.session.ReportedPlace(ctx, image); err == nil { // else there is merely nothing to offer
			r.reported[image] = place
		}
	}
	return r.reported[image]
}

// Source reads and colours a file, or returns nil if the name is empty.
func (r *Reader) Source(file string) *Source {
	if source, ok := r.sources[file]; ok || file == "" {
		return source
	}
	if len(r.sources) >= maxSources {
		clear(r.sources)
	}
	source := &Source{File: file}
	if found, err := r.session.Source(file); err != nil {
		source.Err = err
	} else {
		source.Text, source.Warning = syntax.Colour(file, found.Lines), found.Warning
	}
	r.sources[file] = source
	return source
}

// Has reports whether the source is at hand and has a line, counting from 1.
func (s *Source) Has(line int) bool {
	return s != nil && s.Text != nil && line >= 1 && line <= s.Text.Len()
}

func (r *Reader) code(ctx context.Context, state session.State, wants CodeWants) Code {
	code := Code{Focus: state.PC, Sources: map[string]*Source{}}
	if wants.Around != 0 {
		code.Focus = wants.Around
	} else if wants.AtFrame {
		code.Focus = session.Addr(state.Frame.PC)
	}
	code.Instructions, code.Err = r.session.Disassemble(ctx, code.Focus, codeBefore, codeAfter, wants.ATT)
	for _, in := range code.Instructions {
		code.Sources[in.File] = r.Source(in.File)
	}
	return code
}
