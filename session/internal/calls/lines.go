package calls

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Lines is what one call runs of its function's own lines.
type Lines struct {
	Function, File string
	From, To       engine.Position
	Key            uint64      // of the call's frame
	Counts         []LineCount // by line. One that has code and does not run has a count of zero
	Note           string
}

// LineCount says how often a line runs.
type LineCount struct {
	Line  int
	Count uint64
}

// LinesOf counts the lines of the selected frame's call, from its entry to its return.
// If reach is not zero, it gives up on a call that goes on for more ticks than that from the cursor.
func LinesOf(ctx context.Context, c *cursor.Cursor, reach engine.Tick) (Lines, error) {
	return cursor.UseAtCursor(ctx, c, func(ctx context.Context, r *cursor.Replay, from cursor.State) (Lines, error) {
		x, err := extentOf(ctx, r, from.Focus, reach)
		if err != nil {
			return Lines{}, err
		}
		counts, err := x.passes(ctx, from.Frame.File, func(int, engine.Position) {})
		lines := Lines{Function: x.Name, File: from.Frame.File, From: x.from, To: x.to, Key: x.key, Note: x.note()}
		if from.Position.Compare(lines.From) < 0 { // in the prologue
			lines.From = from.Position
		}
		for _, line := range slices.Sorted(maps.Keys(counts)) {
			lines.Counts = append(lines.Counts, LineCount{line, counts[line].count})
		}
		return lines, err
	})
}

type tally struct {
	count uint64
	lap   uint64 // in which it was last counted
}

// passes counts the call's lines in a file, and gives each pass to visit.
//
// A line's code may lie in several pieces, such as the three parts of a for. So it counts once in each lap, which
// ends when the call goes back in its code.
func (x *extent) passes(ctx context.Context, file string, visit func(line int, at engine.Position)) (map[int]*tally, error) {
	b, counts, byAddress := new(board), map[int]*tally{}, map[uint64][]int{}
	for _, s := range x.Statements() {
		if s.File == file {
			counts[s.Line] = cmp.Or(counts[s.Line], new(tally))
			byAddress[s.Address] = append(byAddress[s.Address], s.Line)
		}
	}
	if len(counts) == 0 {
		return nil, fmt.Errorf("%s has no line information", x.Name)
	}
	lap, last := uint64(1), engine.Addr(0)
	var taps []engine.Tap
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		lines := byAddress[address]
		var tallies []*tally
		for _, line := range lines {
			tallies = append(tallies, counts[line])
		}
		pass := func(e *engine.Entry) {
			if e.At.PC <= last {
				lap++
			}
			last = e.At.PC
			for i, t := range tallies {
				if t.lap != lap {
					t.lap, t.count = lap, t.count+1
					visit(lines[i], e.At)
				}
			}
		}
		if x.Entry <= address && address < x.Body && !x.cut { // the prologue lies before the extent
			for _, t := range tallies {
				t.lap, t.count = lap, 1
			}
		} else if tap, ok := x.tap(engine.Addr(address)); ok {
			taps = append(taps, b.add(tap, pass))
		}
	}
	return counts, x.run(ctx, b, taps)
}

// SeekPass moves to the next or previous time that the selected frame's call runs a line of its file.
func SeekPass(ctx context.Context, c *cursor.Cursor, line int, direction engine.Direction) (cursor.State, error) {
	return c.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (none cursor.StopInfo, _ error) {
		x, err := extentOf(ctx, r, from.Focus, 0)
		if err != nil {
			return none, err
		}
		var found engine.Position
		var number, count uint64
		_, err = x.passes(ctx, from.Frame.File, func(passed int, at engine.Position) {
			if passed != line {
				return
			}
			count++
			if at.Compare(from.Position) == int(direction) && (direction == engine.Backward || number == 0) {
				found, number = at, count
			}
		})
		switch {
		case err != nil:
			return none, err
		case count == 0:
			return none, fmt.Errorf("this call of %s does not run line %d", x.Name, line)
		case number == 0 && direction == engine.Backward:
			return none, fmt.Errorf("this call of %s has not run line %d before", x.Name, line)
		case number == 0:
			return none, fmt.Errorf("this call of %s does not run line %d again", x.Name, line)
		}
		hidden := slices.IndexFunc(inspect.FramesAt(x.Program(), uint64(found.PC)), func(f symbols.Location) bool { return f.Function == x.Name })
		stop := cursor.StopInfo{Stop: cursor.StopDone, Focus: inspect.Focus{Hidden: max(hidden, 0)}, Note: fmt.Sprintf("pass %d of %d", number, count)}
		return stop, r.Seek(ctx, found)
	})
}
