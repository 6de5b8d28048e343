package analysis

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// printedMatch is the answer to a SeekPrinted. Many texts share one write, so the cursor alone cannot say which is next.
type printedMatch struct {
	text  string
	first events.OutputByte
	at    engine.Position
}

// SeekPrinted moves to where the program produced the next appearance of a text in its output, or else the first.
func (a *Analyst) SeekPrinted(ctx context.Context, text string) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		start := events.OutputByte{Event: from.Position.Event}
		if last := a.lastPrinted; last.text == text && last.at == from.Position {
			start = events.OutputByte{Event: last.first.Event, Offset: last.first.Offset + 1}
		}
		first, err := r.Recording.FindOutput(ctx, text, start)
		if errors.Is(err, events.ErrNotPrinted) {
			first, err = r.Recording.FindOutput(ctx, text, events.OutputByte{})
		}
		if err != nil {
			return cursor.StopInfo{}, err
		}
		stop, err := seekProducer(ctx, r, first)
		if err == nil {
			a.lastPrinted = printedMatch{text, first, r.Position()}
		}
		return stop, err
	})
}

// SeekProducer moves to where the program produced a byte of its output.
func (a *Analyst) SeekProducer(ctx context.Context, b events.OutputByte) (cursor.State, error) {
	return a.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return seekProducer(ctx, r, b)
	})
}

func seekProducer(ctx context.Context, r *cursor.Replay, b events.OutputByte) (stop cursor.StopInfo, _ error) {
	event, err := r.Recording.File.Event(b.Event)
	if err != nil {
		return stop, err
	}
	if err := r.Seek(ctx, event.Position); err != nil {
		return stop, err
	}
	at := event.Position
	if addr, ok := addressOfOutput(r.View(), event, b.Offset); ok {
		if at, err = findProducer(ctx, r, addr); err != nil {
			return stop, err
		}
	}
	if err := r.Seek(ctx, at); err != nil {
		return stop, err
	}
	stack := runningStack(r.Moment)
	return cursor.StopInfo{Stop: cursor.StopDone, Focus: ownFocus}, backToOwnCall(ctx, r, stack, stack.OwnFrame(0))
}

// addressOfOutput returns where a byte is that an event is about to write, unless it is a constant or in no memory.
func addressOfOutput(view engine.View, event engine.Event, offset int) (engine.Addr, bool) {
	const vectorSize = 16
	regs, err := view.Registers(event.TID)
	number, _ := event.Syscall()
	start, rest := regs.Rsi, uint64(offset)
	switch {
	case err != nil:
		return 0, false
	case slices.Contains([]uint64{unix.SYS_WRITEV, unix.SYS_PWRITEV, unix.SYS_PWRITEV2}, number):
		for n := range regs.Rdx {
			vector := engine.Addr(regs.Rsi + n*vectorSize)
			start, _ = inspect.ReadWord(view, vector)
			length, _ := inspect.ReadWord(view, vector+8)
			if rest < length {
				break
			}
			rest -= length
		}
	case !slices.Contains([]uint64{unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO}, number):
		return 0, false
	}
	mapping, _ := inspect.MappingAt(view.Mappings(), engine.Addr(start+rest))
	return engine.Addr(start + rest), mapping.Write
}

// activity is what a library is doing with text for the program's own code, going by the names of its functions.
type activity uint8

const (
	making   activity = iota // anything else, or own code is running
	printing                 // taking text to write out, now or later
	passing                  // flushing or growing a buffer, or printing what a test harness has captured
)

var (
	passes  = lazy.Regexp(`(?i)flush|growslice|bytes\.\(\*Buffer\)\.(grow|WriteTo)|realloc|copystack|drop_in_place|^<?test::(console|formatters)`)
	formats = lazy.Regexp(`(?i)sn?printf|fmt\.(Sprint|Append)|fmt::format\b`)
	prints  = lazy.Regexp(`(?i)print|puts|putc|fwrite|xsputn|ostream|std::operator<<|bufio\.|write_fmt|write_all|^log[./]|^testing\.`)
)

func activityOf(stack *inspect.Stack) activity {
	own := stack.OwnFrame(0)
	within := func(names lazy.Pattern) bool {
		n := stack.Find(0, func(f *symbols.Frame) bool { return names().MatchString(f.Function) })
		return n >= 0 && n < own
	}
	switch {
	case own < 0 || within(passes):
		return passing
	case own > 0 && !formats().MatchString(stack.Frame(own-1).Function) && within(prints):
		return printing
	}
	return making
}

// findProducer starts at the system call that writes out the byte at addr. It returns the moment at which that byte was
// put in its buffer, or the system call's own if it was printed with no buffer between.
func findProducer(ctx context.Context, r *cursor.Replay, addr engine.Addr) (engine.Position, error) {
	written, writing, span := r.Position(), activityOf(runningStack(r.Moment)), engine.Span{Addr: addr, Len: 1}
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: engine.Probes{Watches: []engine.Watch{{ID: 1, Span: span}}}})
	if err != nil || hit.Cause != engine.AtWrite || hit.ByEvent {
		return written, err
	}
	switch storing := activityOf(runningStack(r.Moment)); {
	case storing == making && writing == printing:
		return written, nil
	case storing != passing:
		return hit.At, nil
	}
	if err := r.Seek(ctx, hit.After); err != nil {
		return written, err
	}
	origin, err := r.Engine.Origin(ctx, hit.TID, engine.Place{Memory: span})
	if err != nil {
		return written, err
	}
	if origin.End == engine.FromStart { // that link is where the recording begins, and no copy
		origin.Chain = origin.Chain[:len(origin.Chain)-1]
	}
	for _, link := range origin.Chain {
		if err := r.Seek(ctx, link.At); err != nil || activityOf(runningStack(r.Moment)) != passing {
			return link.At, err
		}
	}
	return written, nil
}
