package session

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// viewer returns the view to read from. Going through it lets a value outlive the view that it was made in.
type viewer func() engine.View

func fixed(view engine.View) viewer { return func() engine.View { return view } }

// stopped shows one thread of a replay to package symbols.
type stopped struct {
	view viewer
	tid  TID
}

func (t stopped) ID() int { return int(t.tid) }

func (t stopped) ReadMemory(address uint64, p []byte) (int, error) {
	return t.view().ReadMemory(Addr(address), p)
}

func (t stopped) Registers() (symbols.Registers, error) {
	regs, err := t.view().Registers(t.tid)
	out := symbols.Registers{RIP: regs.Rip, EFlags: regs.Eflags, FSBase: regs.FSBase, GSBase: regs.GSBase}
	for n := range out.General {
		out.General[n] = *regs.At(engine.Register(n))
	}
	return out, err
}

func (t stopped) FloatRegisters() (symbols.FloatRegisters, error) {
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
		threads = append(threads, stopped{view, t.TID})
	}
	return threads
}

// threadIndex returns a thread's place among the live ones, or -1.
func threadIndex(threads []engine.Thread, tid TID) int {
	return slices.IndexFunc(threads, func(t engine.Thread) bool { return t.TID == tid })
}

func readWord(view engine.View, addr Addr) (uint64, error) {
	var word [8]byte
	_, err := view.ReadMemory(addr, word[:])
	return binary.LittleEndian.Uint64(word[:]), err
}

// Thread is a live thread.
type Thread struct {
	TID, PID TID
	Location Location
	Running  bool // it has the turn
	Focused  bool
}

// Threads lists the live threads of the current process, oldest first.
func (s *Session) Threads(ctx context.Context) ([]Thread, error) {
	return atCursor(ctx, s, func(context.Context) ([]Thread, error) {
		view, focused := s.replay.View(), s.State().TID
		var threads []Thread
		for _, t := range view.Threads() {
			regs, err := view.Registers(t.TID)
			if err != nil {
				return nil, err
			}
			threads = append(threads, Thread{
				TID: t.TID, PID: t.PID, Location: safeLocation(s.programHere().LocationAt(regs.Rip)),
				Running: t == view.Current(), Focused: t.TID == focused,
			})
		}
		return threads, nil
	})
}

// Goroutines lists the live goroutines. There are none in a program that is not Go.
func (s *Session) Goroutines(ctx context.Context) ([]Goroutine, error) {
	return atCursor(ctx, s, func(context.Context) ([]Goroutine, error) { return s.goroutines() })
}

func (s *Session) goroutines() ([]Goroutine, error) {
	if !s.programHere().IsGo() {
		return nil, nil
	}
	list, err := s.programHere().Goroutines(allThreads(s.replay.View))
	for i := range list {
		list[i].Location, list[i].State = safeLocation(list[i].Location), Escape(list[i].State)
	}
	return list, err
}

// SelectThread focuses on a live thread. The cursor stays.
func (s *Session) SelectThread(ctx context.Context, tid TID) (State, error) {
	return s.refocus(ctx, func(f *focus) error {
		if threadIndex(s.replay.View().Threads(), tid) < 0 {
			return fmt.Errorf("no thread %d is alive in this process at the cursor; `threads` lists those that are", tid)
		}
		*f = focus{tid: tid}
		return nil
	})
}

// selectGoroutine focuses on a live goroutine. The cursor stays.
func (s *Session) selectGoroutine(ctx context.Context, id int64) (State, error) {
	return s.refocus(ctx, func(f *focus) error {
		list, err := s.goroutines()
		if err != nil {
			return err
		}
		n := slices.IndexFunc(list, func(g Goroutine) bool { return g.ID == id })
		if n < 0 {
			return fmt.Errorf("no goroutine %d is alive at the cursor; `goroutines` lists those that are", id)
		}
		*f = focus{tid: TID(list[n].Thread)}
		if f.tid == 0 {
			f.parked = id
		}
		return nil
	})
}
