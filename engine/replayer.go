package engine

import (
	"context"
	"errors"
	"io"
	"log"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/timeline"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

// What a replay shows and looks out for.
type (
	View       = probe.View
	Mapping    = probe.Mapping
	Thread     = probe.Thread
	Registers  = x86.Regs
	Vector     = x86.Vector
	Register   = probe.Register
	Probes     = probe.Set
	Breakpoint = probe.Breakpoint
	Watch      = probe.Watch
	Access     = probe.Access
	Condition  = probe.Condition
	Comparison = probe.Comparison
	Operand    = probe.Operand
	Relation   = probe.Relation
	Hit        = probe.Hit
	Cause      = probe.Cause
)

// NoRegister is the Register of an operand at a fixed address.
const NoRegister = x86.NoReg

// The relations of a Comparison.
const (
	Equal          = probe.Equal
	NotEqual       = probe.NotEqual
	Less           = probe.Less
	LessOrEqual    = probe.LessOrEqual
	Greater        = probe.Greater
	GreaterOrEqual = probe.GreaterOrEqual
)

// The causes of a Hit.
const (
	Done         = probe.Done
	AtBreakpoint = probe.AtBreakpoint
	AtWrite      = probe.AtWrite
	AtSignal     = probe.AtSignal
	AtStart      = probe.AtStart
	AtEnd        = probe.AtEnd
	AtRead       = probe.AtRead
)

// What hits a Watch.
const (
	Writes         = probe.Writes
	Reads          = probe.Reads
	ReadsAndWrites = probe.ReadsAndWrites
)

// Direction is the way in time that a move goes.
type Direction int

// The directions.
const (
	Forward  Direction = 1
	Backward Direction = -1
)

// ReplayOptions tune a replay. The zero value is right for most uses.
type ReplayOptions struct {
	// Memory is the budget for checkpoints and running replays, in bytes. Zero means a quarter of what is available.
	Memory uint64
	// Reference turns the translator's optimisations and the fast path off.
	Reference bool
	// CacheDir, if set, is a RecordOptions.CacheDir to take translated code from.
	// The index of a long run is kept there too.
	CacheDir string
	// Warnings, if not nil, gets a line for each damaged snapshot, which the replay does without.
	Warnings *log.Logger
	// Verified, if not nil, counts the ticks that Verify has replayed, in all images.
	Verified *atomic.Uint64

	cacheGap time.Duration // for tests
}

func (o ReplayOptions) snapshotDir() string {
	if o.CacheDir == "" || o.Reference {
		return ""
	}
	return filepath.Join(o.CacheDir, "snapshots")
}

// RunOptions say where a run stops.
type RunOptions struct {
	Direction Direction
	Probes    Probes
	// AfterWrite ends a forward run just after the write or read that it finds. Otherwise a run ends just before it.
	AfterWrite bool
	// SkipWrite makes a forward run pass over a write or read by the instruction or event at the cursor.
	SkipWrite bool
	// Since makes a backward run overlook all before a tick.
	Since Tick
}

// Progress says how far the current work has got, from 0 to 1.
type Progress struct {
	Indexed float64 // the background pass over the cursor's image, by ticks
	Move    float64 // the running call
}

// Replayer is a cursor in a recording. Make one call at a time, from any goroutine; only Progress and Sample may be
// called alongside. A call that fails or is cancelled leaves the cursor where it was.
type Replayer struct {
	trace    *trace.Reader
	timeline *timeline.Timeline
	err      error // why there is no timeline
}

func (r *Recording) newEnv(options ReplayOptions) (*replay.Env, error) {
	env, err := replay.NewEnv(r.trace, options.Reference, options.CacheDir)
	if err == nil {
		env.Warnings, env.Verified = options.Warnings, options.Verified
	}
	return env, err
}

// Replay returns a cursor that is nowhere yet: the first Seek starts the work.
func (r *Recording) Replay(options ReplayOptions) *Replayer {
	env, err := r.newEnv(options)
	if err != nil {
		return &Replayer{err: err}
	}
	return &Replayer{trace: r.trace, timeline: timeline.New(env, timeline.Options{Memory: options.Memory, CacheDir: options.snapshotDir(), CacheGap: options.cacheGap})}
}

// Verify replays every image to its end, checking it, and writes what the program wrote to standard output and
// error. It fails with ErrDiverged, ErrCutShort, ErrUnsupported or ErrDamaged.
func (r *Recording) Verify(ctx context.Context, stdout, stderr io.Writer, options ReplayOptions) error {
	env, err := r.newEnv(options)
	if err != nil {
		return err
	}
	defer env.Close()
	if err := env.Verify(ctx, [2]io.Writer{stdout, stderr}); err != nil {
		return err
	}
	if !r.trace.Complete() {
		return trace.Errorf(ErrCutShort, "the recording is cut short; the replay was faithful as far as it goes")
	}
	return nil
}

// Close ends the replay's processes.
func (p *Replayer) Close() {
	if p.err == nil {
		p.timeline.Close()
		p.err = errors.New("the replay is closed")
	}
}

// View returns the state at the cursor, or nil before the first Seek.
func (p *Replayer) View() View {
	if p.err != nil {
		return nil
	}
	return p.timeline.View()
}

// Seek moves to a position in any image. It fails if there is no such moment.
func (p *Replayer) Seek(ctx context.Context, to Position) error {
	if p.err != nil {
		return p.err
	}
	return p.timeline.Seek(ctx, replay.Goal{Position: to})
}

// SeekTick moves to the first moment of an image that has the given count.
func (p *Replayer) SeekTick(ctx context.Context, image ImageID, tick Tick) error {
	return p.Seek(ctx, replay.AtTick(image, tick).Position)
}

// Step moves over count instructions of one thread, and ends with that thread current. Entering a signal handler is
// a step. The cause is Done, or AtStart or AtEnd if the thread or the image has no more.
func (p *Replayer) Step(ctx context.Context, direction Direction, tid TID, count uint64) (Cause, error) {
	switch {
	case p.err != nil:
		return Done, p.err
	case direction == Backward:
		return p.timeline.StepBack(ctx, tid, count)
	}
	return p.timeline.Step(ctx, tid, count)
}

// Run moves to the nearest hit in the cursor's image, else to its start or end.
// A breakpoint or signal at the cursor itself is no hit.
func (p *Replayer) Run(ctx context.Context, options RunOptions) (Hit, error) {
	switch {
	case p.err != nil:
		return Hit{}, p.err
	case options.Direction == Backward:
		return p.timeline.RunBack(ctx, options.Probes, options.Since)
	}
	return p.timeline.Run(ctx, options.Probes, options.AfterWrite, options.SkipWrite)
}

// RunNearby moves to the next of some breakpoints before the tick last, else to the latest since the tick first.
// It reports whether there was one. If not, the cursor stays.
func (p *Replayer) RunNearby(ctx context.Context, breakpoints []Breakpoint, first, last Tick) (bool, error) {
	if p.err != nil {
		return false, p.err
	}
	return p.timeline.RunNearby(ctx, Probes{Breakpoints: func([]Mapping) []Breakpoint { return breakpoints }}, first, last)
}

// Scan counts the hits in the whole of the cursor's image, on all cores, and does not move. It calls visit for the
// limit hits nearest the cursor, one at a time and roughly nearest first, with a view as for Probes.Accept.
func (p *Replayer) Scan(ctx context.Context, probes Probes, limit int, visit func(View, Hit)) (uint64, error) {
	return p.ScanBetween(ctx, probes, nil, limit, visit)
}

// ScanBetween is Scan from the last hit of edges before the cursor, up to the next. Nil edges are never hit.
func (p *Replayer) ScanBetween(ctx context.Context, probes Probes, edges *Probes, limit int, visit func(View, Hit)) (uint64, error) {
	if p.err != nil {
		return 0, p.err
	}
	return p.timeline.Scan(ctx, probes, edges, uint64(max(limit, 0)), visit)
}

// Index returns when the background pass has covered the cursor's image.
func (p *Replayer) Index(ctx context.Context) error {
	if p.err != nil {
		return p.err
	}
	return p.timeline.Index(ctx)
}

// Progress reports on the background pass and the running call.
func (p *Replayer) Progress() (progress Progress) {
	if p.timeline != nil {
		progress.Indexed, progress.Move = p.timeline.Progress()
	}
	return progress
}
