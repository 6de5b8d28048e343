package engine

import (
	"bytes"
	"slices"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// CutOff returns, for a call that never returned, the moment at which its thread or the recording ended.
func (e Event) CutOff() (at Position, ok bool) {
	at = e.Position
	at.Event = e.cutOff
	return at, e.cutOff != 0
}

// result is that of a call as the program got it. It got none if the signal that interrupted the call was fatal.
func (e Event) result() int64 {
	result := e.record.Result()
	if e.is(trace.Syscall) && syscalls.Interrupted(result) {
		next, err := e.reader.Cursor(e.image.ID, e.Position.Event+1).Peek()
		if err == nil && next.Kind() == trace.Signal && next.Has(trace.Fatal) && next.TID() == e.TID && next.Tick() == e.Position.Tick {
			return syscalls.NoResult
		}
	}
	return result
}

// Blocks reports whether the event is a switch away from a thread that waits in a call.
func (e Event) Blocks() bool { return e.is(trace.Switch) && e.record.Has(trace.Blocked) }

func endsThreads(r trace.Record) bool {
	return r.Has(trace.Last|trace.Group|trace.Fatal) || r.Kind() == trace.Exec
}

// holderOf returns where a walk backwards has to begin: a record holds the unfinished calls that are numbered before it.
func (r *Recording) holderOf(q EventRange) EventNumber {
	for item, err := range r.trace.Records(q.Image, q.From, false) {
		if err == nil && endsThreads(item.Record) {
			return item.Record.Event()
		}
		break
	}
	return q.From
}

// yieldWithUnfinished yields what is in a range of a record and the calls that it holds.
func (r *Recording) yieldWithUnfinished(item trace.Item, q EventRange, yield func(Event, error) bool) bool {
	var all []Event
	for _, call := range item.Record.UnfinishedCalls() {
		e := r.newEvent(trace.Item{Image: item.Image, Record: call}, SyscallEvent)
		e.cutOff = item.Record.Event()
		all = append(all, e)
	}
	if kind := formOf(item.Record).kind; kind != "" {
		all = append(all, r.newEvent(item, kind))
	}
	if q.Backward {
		slices.Reverse(all)
	}
	for _, e := range all {
		if n := e.Position.Event; (n == q.From || n < q.From == q.Backward) && !yield(e, nil) {
			return false
		}
	}
	return true
}

var syscallInstruction = []byte{0x0f, 0x05}

// Waits returns, for each thread of a replay, the name of the system call that it is blocked in, or "".
func (r *Recording) Waits(view View) (map[TID]string, error) {
	here, waits := view.Position(), map[TID]string{}
	for _, t := range view.Threads() {
		regs, err := view.Registers(t.TID)
		if err != nil {
			return nil, err
		}
		code := make([]byte, len(syscallInstruction))
		_, _ = view.ReadMemory(Addr(regs.Rip), code) // a thread may have jumped to nowhere
		row := syscalls.Lookup(syscalls.Call{Number: uint64(uint32(regs.Rax)), Args: regs.Args()})
		if bytes.Equal(code, syscallInstruction) && row.Wait != syscalls.Never {
			waits[t.TID] = row.Name
		}
	}
	current := view.Current().TID
	name, err := r.currentWait(here, current)
	waits[current] = name
	return waits, err
}

// currentWait is for the thread that has the turn, which is only about to make its call unless the log says otherwise.
func (r *Recording) currentWait(here Position, tid TID) (string, error) {
	for item, err := range r.trace.Records(here.Image, here.Event, true) {
		if err != nil {
			return "", err
		}
		record, e := item.Record, r.newEvent(item, SyscallEvent)
		due := e.Position == here
		if record.Event() == here.Event && !due {
			break
		}
		for _, call := range record.UnfinishedCalls() {
			if due && call.TID() == tid {
				return syscalls.Name(uint64(call.Number())), nil
			}
		}
		if due && e.Blocks() || e.is(trace.Syscall) && e.result() == syscalls.NoResult {
			return e.callName(), nil
		}
		if !due || !record.Has(trace.Fatal) { // a fatal signal follows the call that it has interrupted
			break
		}
	}
	return "", nil
}
