package gdbserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// calls serves gdb's function calls from a copy of the moment.
//
// The protocol has no packet for a call. gdb writes a frame below the stack, sets registers, continues to a breakpoint
// in that frame, and sets the registers back. So such a write makes the copy, and a resume with other registers than
// the recording's runs in it. The copy then lasts, for gdb to read results from and to make further calls in, until
// the next move or until Commands says that the expression is done.
type calls struct {
	session *session.Session
	sandbox *session.Sandbox // nil when there is no copy
	thread  session.TID
	// recorded is the thread's registers in the recording, and current what gdb or a call has made of them.
	recorded, current registerValues
	failed            bool
	// nudged is another thread that gdb has stepped off a breakpoint before a call. It only seems to move, until the next resume.
	nudged session.TID
}

// endCalls is the monitor command by which Commands discards the copy.
const endCalls = "end-calls"

func (c *calls) discard() {
	if c.sandbox != nil {
		c.sandbox.Close()
	}
	*c = calls{session: c.session}
}

// inFrame reports whether gdb has the thread in a call.
func (c *calls) inFrame() bool {
	return c.sandbox != nil && (!bytes.Equal(c.current["rsp"], c.recorded["rsp"]) || !bytes.Equal(c.current["rip"], c.recorded["rip"]))
}

// finish discards the copy, unless gdb has stayed in the frame of a call that failed.
func (c *calls) finish() {
	if !c.inFrame() {
		c.discard()
	}
}

func (c *calls) valuesOf(ctx context.Context, tid session.TID) (registerValues, error) {
	if c.sandbox != nil && cmp.Or(tid, c.thread) == c.thread {
		return c.current, nil
	}
	values, err := readValues(ctx, c.session, tid)
	if err == nil && c.nudged != 0 && tid == c.nudged {
		binary.LittleEndian.PutUint64(values["rip"], binary.LittleEndian.Uint64(values["rip"])+1)
	}
	return values, err
}

// beginAt makes the copy, if a write is to where gdb builds the frame of a call.
func (c *calls) beginAt(ctx context.Context, tid session.TID, addr uint64) error {
	const reach = 256
	values, err := readValues(ctx, c.session, tid)
	if err != nil {
		return err
	}
	if below := binary.LittleEndian.Uint64(values["rsp"]) - inspect.RedZone - addr; below == 0 || below > reach {
		return errReadOnly
	}
	c.discard()
	if c.sandbox, err = c.session.Sandbox(ctx, tid); err != nil {
		return err
	}
	c.thread, c.recorded, c.current = tid, values, values.clone()
	return nil
}

// writeMemory answers ADDRESS,LENGTH:BYTES.
func (g *server) writeMemory(ctx context.Context, args string) (string, error) {
	place, digits, _ := strings.Cut(args, ":")
	var addr, length uint64
	data, err := hex.DecodeString(digits)
	if err != nil || parseNumbers(place, &addr, &length) != nil || length != uint64(len(data)) {
		return "", errMalformed
	}
	c := &g.calls
	if tid := cmp.Or(g.inspected, c.thread, g.session.State().TID); c.sandbox == nil || tid != c.thread || c.failed && !c.inFrame() {
		if err := c.beginAt(ctx, tid, addr); err != nil {
			return "", err
		}
	}
	return "OK", c.sandbox.WriteMemory(session.Addr(addr), data)
}

// writeRegister answers NUMBER=BYTES.
func (g *server) writeRegister(_ context.Context, args string) (string, error) {
	c := &g.calls
	if c.sandbox == nil || cmp.Or(g.inspected, c.thread) != c.thread {
		return "", errReadOnly
	}
	var all []register
	for _, f := range features(c.current) {
		all = append(all, f.registers...)
	}
	name, digits, _ := strings.Cut(args, "=")
	var number uint64
	data, err := hex.DecodeString(digits)
	if err != nil || parseNumbers(name, &number) != nil || number >= uint64(len(all)) || len(data) != all[number].size {
		return "", errMalformed
	}
	if r := all[number]; c.current[r.source] != nil {
		copy(c.current[r.source][r.offset:], data)
	}
	return "OK", nil
}

// read returns memory up to the first byte that is not mapped. After a failure only the failed frame shows the copy.
func (c *calls) read(ctx context.Context, span session.Span) ([]byte, error) {
	if c.sandbox == nil || c.failed && !c.inFrame() {
		return mapped(ctx, c.session, span)
	}
	data := make([]byte, span.Len)
	n, _ := c.sandbox.View().ReadMemory(span.Addr, data)
	return data[:n], nil
}

func (c *calls) call() engine.Call {
	call := engine.Call{Thread: c.thread, Returns: c.returnAddress()}
	call.Registers, _ = c.sandbox.View().Registers(c.thread) // the thread was alive when the copy was made
	word := func(name string) uint64 { return binary.LittleEndian.Uint64(c.current[name]) }
	for r := range engine.Register(16) {
		*call.Registers.At(r) = word(r.Name(8))
	}
	const directionFlag = 1 << 10
	call.Registers.Rip = word("rip")
	call.Registers.Eflags &^= directionFlag
	for n := range call.Vectors {
		copy(call.Vectors[n][:], c.current[fmt.Sprint("xmm", n)])
	}
	return call
}

var errInCall = errors.New(`this frame is in a copy that cannot run on; "return" or "seek" leaves it`)

// runCall answers a resume in the frame of a call. The user's breakpoints do not count there.
func (g *server) runCall(ctx context.Context, r request) string {
	c := &g.calls
	if r.motion == session.StepInstruction && r.thread != 0 && r.thread != c.thread {
		c.nudged, g.inspected = r.thread, r.thread
		return stopReply(signalTrap, r.thread, "")
	}
	c.nudged = 0
	g.inspected = c.thread // gdb takes the thread that stops to be chosen, also once the copy has gone
	outcome, err := engine.CallOutcome{}, errInCall
	if r.motion == session.Continue && r.direction == session.Forward && !c.failed {
		running, done := g.link.interruptible(ctx)
		defer done()
		outcome, err = c.sandbox.Call(running, c.call())
	}
	if text := c.sandbox.Flush(ctx); text != "" {
		g.link.print(spelling.EscapeExcept(strings.TrimSuffix(text, "\n"), "\n\t"))
	}
	c.failed = err != nil || outcome.Failure != ""
	if errors.Is(err, context.Canceled) {
		return stopReply(signalInterrupt, c.thread, "")
	} else if err != nil {
		g.link.print("ttd: " + session.Escape(err.Error()))
		return stopReply(signalInterrupt, c.thread, "")
	}
	c.current = valuesOf(outcome.Registers, outcome.Vectors)
	if !c.failed {
		return stopReply(signalTrap, c.thread, g.traps.breakpointAt(session.Addr(outcome.Registers.Rip)))
	}
	g.link.print("ttd: the function " + outcome.Failure)
	// gdb would pass over some signals, and resume.
	if signal := toGDBSignal(outcome.Signal); slices.Contains(faults, signal) {
		return stopReply(signal, c.thread, "")
	}
	return stopReply(signalInterrupt, c.thread, "")
}

// faults are SIGILL, SIGABRT, SIGFPE, SIGBUS and SIGSEGV.
var faults = []gdbSignal{4, 6, 8, 10, 11}

// returnAddress gives the address that gdb has pushed for the call, if that can be read.
func (c *calls) returnAddress() []session.Addr {
	var word [8]byte
	if _, err := c.sandbox.View().ReadMemory(session.Addr(binary.LittleEndian.Uint64(c.current["rsp"])), word[:]); err != nil {
		return nil
	}
	return []session.Addr{session.Addr(binary.LittleEndian.Uint64(word[:]))}
}
