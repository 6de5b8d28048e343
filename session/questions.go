package session

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Write is one write to watched bytes.
type Write struct {
	At        At     // just before it
	Place     string // as the user named it
	Span      Span   // empty for a variable that has no fixed address
	Old, New  string // as print shows them
	Syscall   string // the system call that wrote, if one did
	Event     string // the kind of event that wrote, if no instruction did
	Own       Frame  // the innermost in the program's own code, else frame 0
	Goroutine int64  // that wrote, or 0

	holder engine.Place
}

func writeOf(w inspect.Write) Write {
	return Write{At(w.At), w.Place, w.Span, w.Old, w.New, w.Syscall, w.Event, Frame(w.Own), w.Goroutine, w.Holder}
}

// SeekWrite moves to just before the nearest write to a place. An empty place means the same bytes as last time.
func (s *Session) SeekWrite(ctx context.Context, direction Direction, place string) (State, error) {
	return moved(s.analyst.SeekWrite(ctx, direction, place))
}

// Read is one read of watched bytes.
type Read struct {
	At        At     // just before it
	Place     string // as the user named it
	Span      Span
	Value     string // of the whole place, as print shows it
	Syscall   string // the system call that read, if one did
	Own       Frame  // as in a Write
	Goroutine int64
}

// SeekRead is SeekWrite for reads. The two share the place that an empty one stands for.
func (s *Session) SeekRead(ctx context.Context, direction Direction, place string) (State, error) {
	return moved(s.analyst.SeekRead(ctx, direction, place))
}

// History is the writes to one place.
type History struct {
	Place  string
	Count  uint64  // all of them, unless More is set
	Writes []Write // the 10,000 nearest the cursor, oldest first
	More   bool    // the search stopped before it had covered the call of a variable that has no fixed address
	Caveat string  // for a local, where the writes were looked for
}

func historyOf(h analysis.History) History {
	return History{h.Place, h.Count, convert(h.Writes, writeOf), h.More, h.Caveat}
}

// History finds every write to a place in the current image. If each is not nil it is given the listed writes
// as they are found, roughly nearest first; it must not wait for the session. An empty place is as for SeekWrite.
func (s *Session) History(ctx context.Context, place string, each func(Write)) (History, error) {
	h, err := s.analyst.History(ctx, place, converting(each, writeOf))
	return historyOf(h), err
}

func converting[T, U any](each func(U), to func(T) U) func(T) {
	if each == nil {
		return nil
	}
	return func(item T) { each(to(item)) }
}

// LogHit is one pass through a logged location.
type LogHit struct {
	At        At
	Values    []string
	Own       Frame // as in a Write
	Goroutine int64
}

// Log is the output of a print statement added afterwards.
type Log struct {
	Location    string
	Expressions []string
	Count       uint64
	Hits        []LogHit // limited and ordered as in a History
	Note        string   // says that passes are left out
}

func hitOf(h analysis.LogHit) LogHit { return LogHit{At(h.At), h.Values, Frame(h.Own), h.Goroutine} }
func logOf(l analysis.Log) Log {
	return Log{l.Location, l.Expressions, l.Count, convert(l.Hits, hitOf), l.Note}
}

// Log evaluates expressions each time that the current process passes a location, which may end in "if CONDITION".
// each is as for History.
func (s *Session) Log(ctx context.Context, location string, expressions []string, each func(LogHit)) (Log, error) {
	l, err := s.analyst.Log(ctx, location, expressions, converting(each, hitOf))
	return logOf(l), err
}

// Link is one step in the travels of a value.
type Link struct {
	At      At
	Text    string // what happened to the value here
	Syscall string // the system call that brought it in
	// End is set in the last link: "computed", "constant", "event", "assembled", "not modelled", "too long" or "start".
	End       string
	Own       Frame // as in a Write
	Goroutine int64
	// Hop marks a link that a reader can do without: a move between registers, a register's being saved and restored,
	// a move of a goroutine's stack, or a library's copy that only leads to its next. The last link is never one.
	Hop bool
	// Leftover names the function in whose frame the link put the value, if that had returned before the value was used.
	Leftover string

	operands *[]analysis.Operand // behind a pointer, so that links can be compared
}

// Operand is one input of the arithmetic at which a chain ends.
type Operand analysis.Operand

// Operands lists the inputs of a last link that is arithmetic.
func (l Link) Operands() []Operand {
	if l.operands == nil {
		return nil
	}
	return convert(*l.operands, func(o analysis.Operand) Operand { return Operand(o) })
}

func linkOf(l analysis.Link) Link {
	link := Link{At(l.At), l.Text, l.Syscall, l.End, Frame(l.Own), l.Goroutine, l.Hop, l.Leftover, nil}
	if l.Operands != nil {
		link.operands = &l.Operands
	}
	return link
}

// FollowOperand is Origin for an operand that the latest Origin has listed, or any FollowOperand since.
func (s *Session) FollowOperand(ctx context.Context, number int) ([]Link, error) {
	chain, err := s.analyst.FollowOperand(ctx, number)
	return convert(chain, linkOf), err
}

// Origin follows the value in a place or "$register" back through its copies, newest first.
// An empty place means the bad address of the fault at the cursor, or else the value about to be written.
func (s *Session) Origin(ctx context.Context, place string) ([]Link, error) {
	chain, err := s.analyst.Origin(ctx, place)
	return convert(chain, linkOf), err
}

// OriginSubject names what Origin follows here when it is given no place, or returns "" if there is nothing.
func (s State) OriginSubject() string { return analysis.Subject(s.internal()) }

// ReportedPlace returns the bytes that a sanitizer's last report in an image is about, as a place, or "".
// It needs no replay.
func (s *Session) ReportedPlace(ctx context.Context, image ImageID) (string, error) {
	return events.WhileOpen(ctx, s.recording, func(ctx context.Context) (string, error) {
		return analysis.ReportedPlace(ctx, s.recording, image)
	})
}

// Failed reports, without replaying, whether a process dumped core or the first one ended badly.
func (s *Session) Failed() bool { return analysis.Failed(s.recording) }

// SeekFailure moves to what went wrong, else to the end of the first process, and selects the program's own frame.
func (s *Session) SeekFailure(ctx context.Context) (State, error) {
	return moved(s.analyst.SeekFailure(ctx))
}

// SeekOpening moves to where a debugger should open: the failure, else main, else the start.
func (s *Session) SeekOpening(ctx context.Context) (State, error) {
	return moved(s.analyst.SeekOpening(ctx))
}

// Recovered describes the latest panic that a Go program logged and recovered from, or returns "". It does not replay.
func (s *Session) Recovered(ctx context.Context) (string, error) {
	headline, err := analysis.Recovered(ctx, s.recording)
	return Escape(headline), err
}

// SeekPrinted moves to where the program produced a line of its output, before any buffering.
func (s *Session) SeekPrinted(ctx context.Context, line OutputLine) (State, error) {
	return moved(s.analyst.SeekProducer(ctx, events.OutputByte{Event: line.Position.Event, Offset: line.Offset}))
}

// Executable describes the program that the current image runs.
func (s *Session) Executable(ctx context.Context) (Executable, error) {
	e, err := s.analyst.Executable(ctx)
	return Executable(e), err
}
