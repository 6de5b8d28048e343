package inspect

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// viewer returns the view to read from. Going through it lets a value outlive the view that it was made in.
type viewer func() engine.View

func fixed(view engine.View) viewer { return func() engine.View { return view } }

// stoppedThread shows one thread of a replay to package symbols.
type stoppedThread struct {
	view viewer
	tid  engine.TID
}

// ThreadOf returns a live thread as package symbols reads it.
func ThreadOf(view engine.View, tid engine.TID) symbols.Thread {
	return stoppedThread{fixed(view), tid}
}

func (t stoppedThread) ID() int { return int(t.tid) }

func (t stoppedThread) ReadMemory(address uint64, p []byte) (int, error) {
	return t.view().ReadMemory(engine.Addr(address), p)
}

func (t stoppedThread) Registers() (symbols.Registers, error) {
	regs, err := t.view().Registers(t.tid)
	out := symbols.Registers{RIP: regs.Rip, EFlags: regs.Eflags, FSBase: regs.FSBase, GSBase: regs.GSBase}
	for n := range out.General {
		out.General[n] = *regs.At(engine.Register(n))
	}
	return out, err
}

func (t stoppedThread) FloatRegisters() (symbols.FloatRegisters, error) {
	var out symbols.FloatRegisters
	vectors, err := t.view().Vectors(t.tid)
	for _, v := range vectors {
		family := strings.TrimRight(v.Name, "0123456789")
		n, _ := strconv.Atoi(v.Name[len(family):])
		switch {
		case family == "st" && n < len(out.ST):
			copy(out.ST[n][:], v.Bytes)
		case len(family) == 3 && strings.HasSuffix(family, "mm") && n < len(out.XMM):
			copy(out.XMM[n][:], v.Bytes)
		}
	}
	return out, err
}

func allThreads(view viewer) []symbols.Thread {
	var threads []symbols.Thread
	for _, t := range view().Threads() {
		threads = append(threads, stoppedThread{view, t.TID})
	}
	return threads
}

// ThreadIndex returns a thread's place among the live ones, or -1.
func ThreadIndex(threads []engine.Thread, tid engine.TID) int {
	return slices.IndexFunc(threads, func(t engine.Thread) bool { return t.TID == tid })
}

// Thread is a live thread.
type Thread struct {
	TID, PID engine.TID
	Location symbols.Location
	Name     string // empty if it is not known
	Waits    string // the system call that it is blocked in, if any
	Running  bool   // it is the one that executes next
	Focused  bool
}

// Threads lists the live threads of the current process, oldest first.
func (s Scope) Threads(ctx context.Context) ([]Thread, error) {
	view, focused := s.View(), s.Focus.TID
	names, err := s.Recording.Catalog.ThreadNames(ctx, view.Position(), view.Threads())
	if err != nil {
		return nil, err
	}
	waits, err := s.Recording.File.Waits(view)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	for i, t := range view.Threads() {
		regs, err := view.Registers(t.TID)
		if err != nil {
			return nil, err
		}
		threads = append(threads, Thread{
			TID: t.TID, PID: t.PID, Location: SafeLocation(s.Program().LocationAt(regs.Rip)),
			Name: names[i], Waits: waits[t.TID], Running: t == view.Current() && waits[t.TID] == "", Focused: t.TID == focused,
		})
	}
	return threads, nil
}

// Goroutines lists the live goroutines. There are none in a program that is not Go.
func (m Moment) Goroutines() ([]symbols.Goroutine, error) {
	if !m.Program().IsGo() {
		return nil, nil
	}
	list, err := m.Program().Goroutines(allThreads(m.View))
	for i := range list {
		list[i].Location, list[i].State = SafeLocation(list[i].Location), spelling.Escape(list[i].State)
	}
	return list, err
}

// Focus names a frame of a thread or goroutine. The zero value is the top of the running thread.
type Focus struct {
	TID    engine.TID
	Parked int64 // a goroutine that is on no thread
	// Hidden counts the inlined calls that begin at the pc and have not been stepped into.
	Hidden int
	Frame  int
	Choice FrameChoice
}

// FrameChoice says who picks the selected frame.
type FrameChoice uint8

const (
	ByDefault FrameChoice = iota
	ByUser                // steps start from frame 0 all the same, as in gdb
	ByOwnCode             // the innermost frame in the program's own code
)

// ThreadFocus returns the top of a live thread.
func (m Moment) ThreadFocus(tid engine.TID) (Focus, error) {
	if ThreadIndex(m.View().Threads(), tid) < 0 {
		return Focus{}, fmt.Errorf("no thread %d is alive in this process at the cursor; `threads` lists those that are", tid)
	}
	return Focus{TID: tid}, nil
}

// GoroutineFocus returns the top of a live goroutine.
func (m Moment) GoroutineFocus(id int64) (Focus, error) {
	list, err := m.Goroutines()
	n := slices.IndexFunc(list, func(g symbols.Goroutine) bool { return g.ID == id })
	switch {
	case err != nil:
		return Focus{}, err
	case n < 0:
		return Focus{}, fmt.Errorf("no goroutine %d is alive at the cursor; `goroutines` lists those that are", id)
	}
	return FocusOn(list[n]), nil
}

// FocusOn returns the top of a goroutine that has just been listed.
func FocusOn(g symbols.Goroutine) Focus {
	if g.Thread == 0 {
		return Focus{Parked: g.ID}
	}
	return Focus{TID: engine.TID(g.Thread)}
}

// ErrParked is the error for asking a parked goroutine what only a thread has.
func ErrParked(f Focus) error {
	return fmt.Errorf("goroutine %d is not on a thread at the cursor, so it has no registers or next instruction", f.Parked)
}
