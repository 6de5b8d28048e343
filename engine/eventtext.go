package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

// descriptorNames says what a descriptor refers to. It may be nil.
type descriptorNames = func(fd int32) string

// eventForm says how one kind of record is listed. The zero value leaves it out.
type eventForm struct {
	kind EventKind
	name func(Event) string
	text func(Event, descriptorNames) string
}

var eventForms = [...]eventForm{
	trace.Start:      {ExecEvent, Event.kindName, Event.startText},
	trace.Syscall:    {SyscallEvent, Event.callName, Event.callText},
	trace.Exec:       {SyscallEvent, Event.callName, Event.callText},
	trace.Completion: {SyscallEvent, Event.callName, Event.callText},
	trace.Query:      {InstructionEvent, Event.queryName, Event.queryText},
	trace.Switch:     {SwitchEvent, Event.kindName, Event.switchText},
	trace.Signal:     {SignalEvent, Event.signalName, Event.signalText},
	trace.Memory:     {MemoryEvent, Event.kindName, Event.memoryText},
	trace.Exit:       {ExitEvent, Event.exitName, Event.exitText},
}

func formOf(r trace.Record) eventForm {
	if r == nil || int(r.Kind()) >= len(eventForms) {
		return eventForm{}
	}
	return eventForms[r.Kind()]
}

// Name returns the name of the system call, signal or instruction, or else of the kind.
func (e Event) Name() string {
	if form := formOf(e.record); form.name != nil {
		return form.name(e)
	}
	return ""
}

// Text shows the event on one line, with no control characters. names says what a descriptor refers to, and may be nil.
func (e Event) Text(names func(fd int32) string) string {
	if form := formOf(e.record); form.text != nil {
		return form.text(e, names)
	}
	return ""
}

func (e Event) kindName() string   { return string(e.Kind) }
func (e Event) callName() string   { return syscalls.Name(e.call().Number) }
func (e Event) signalName() string { return syscalls.SignalName(int(e.record.Number())) }

func (e Event) callText(names descriptorNames) string {
	call := e.call()
	return syscalls.Lookup(call).Text(call, e.result(), loggedMemory(e.record), names)
}

func (e Event) startText(descriptorNames) string {
	if e.image.Forked {
		return fmt.Sprintf("process %d starts, forked at event %d", e.PID, e.image.ParentEvent)
	}
	words := make([]string, len(e.image.Command))
	for i, word := range e.image.Command {
		words[i] = strconv.Quote(word)
	}
	return fmt.Sprintf("exec %q [%s]", e.image.Program, strings.Join(words, ", "))
}

func (e Event) switchText(descriptorNames) string {
	text := fmt.Sprintf("switch to thread %d", e.NextThread())
	if e.record.Has(trace.Blocked) {
		text += fmt.Sprintf(" (%d waits in %s)", e.TID, e.callName())
	}
	return text
}

func (e Event) signalText(descriptorNames) string {
	r := e.record
	return syscalls.SignalText(int(r.Number()), int32(r.Arg(0)), r.Arg(1), int32(r.Arg(2)))
}

func (e Event) memoryText(descriptorNames) string {
	var first Addr
	var size uint64
	for c := range e.record.Chunks() {
		span := c.Span
		if c.Role == trace.Mapping {
			span = c.MapOp().Span
		} else if c.Role != trace.Write {
			continue
		}
		if size == 0 {
			first = span.Addr
		}
		size += span.Len
	}
	cause := "changed from outside"
	if e.record.Has(trace.Continued) {
		cause = "written by the event before"
	}
	if size == 0 {
		return "the event before continues"
	}
	return fmt.Sprintf("%d bytes from %#x %s", size, first, cause)
}

func (e Event) exitName() string {
	if e.record.Has(trace.Killed) {
		return e.signalName()
	}
	return e.callName()
}

func (e Event) exitText(names descriptorNames) string {
	if !e.record.Has(trace.Killed) {
		call := e.call()
		text := syscalls.Lookup(call).CallText(call, syscalls.NoResult, loggedMemory(e.record), names)
		if syscall.WaitStatus(e.record.Result()).Signaled() {
			text += " is forbidden by seccomp, which kills the thread"
		}
		return text
	}
	if syscall.WaitStatus(e.record.Result()).CoreDump() {
		return "killed by " + e.signalName() + " (core dumped)"
	}
	if limit := e.Timeout(); limit > 0 {
		return fmt.Sprintf("killed by %s (timed out after %v)", e.signalName(), limit)
	}
	return "killed by " + e.signalName()
}

var queryNames = map[x86.QueryKind]string{
	x86.CPUID: "cpuid", x86.RDTSC: "rdtsc", x86.RDTSCP: "rdtscp", x86.RDRAND: "rdrand", x86.RDSEED: "rdseed",
	x86.RDPID: "rdpid", x86.LSL: "lsl", x86.XGETBV: "xgetbv", x86.RDPRU: "rdpru",
}

func (e Event) queryName() string {
	if name, ok := queryNames[x86.QueryKind(e.record.Number())]; ok {
		return name
	}
	return e.kindName()
}

// queryText gives the result only for instructions with fixed registers: the log does not say which one the others set.
func (e Event) queryText(descriptorNames) string {
	name := e.queryName()
	var regs x86.Regs
	e.record.Answer(&regs)
	eax, ecx := uint32(e.record.Arg(0)), uint32(e.record.Arg(1))
	pair := regs.Rdx<<32 | uint64(uint32(regs.Rax))
	switch x86.QueryKind(e.record.Number()) {
	case x86.CPUID:
		return fmt.Sprintf("cpuid(%#x, %#x) = {eax=%#x, ebx=%#x, ecx=%#x, edx=%#x}", eax, ecx, regs.Rax, regs.Rbx, regs.Rcx, regs.Rdx)
	case x86.RDTSC, x86.RDTSCP:
		return fmt.Sprintf("%s = %d", name, pair)
	case x86.XGETBV, x86.RDPRU:
		return fmt.Sprintf("%s(%d) = %#x", name, ecx, pair)
	}
	return name
}

// loggedMemory is the little of a program's memory that one record holds.
type loggedMemory trace.Record

var errNotLogged = errors.New("the event does not hold that memory")

func (m loggedMemory) ReadMemory(addr Addr, p []byte) (int, error) {
	for n := 0; n < len(p); {
		data := m.at(addr + Addr(n))
		if len(data) == 0 {
			return n, errNotLogged
		}
		n += copy(p[n:], data)
	}
	return len(p), nil
}

// at returns the bytes from addr to the end of a chunk that holds it.
func (m loggedMemory) at(addr Addr) []byte {
	var output []byte
	var sent, within uint64 // output is the bytes of the Sent chunks, end to end
	var span Span
	for c := range trace.Record(m).Chunks() {
		switch {
		case (c.Role == trace.Note || c.Role == trace.Write) && c.Contains(addr):
			return c.Data[addr-c.Addr:]
		case c.Role == trace.Output && output == nil:
			output = c.Data
		case c.Role == trace.Sent:
			if span.Len == 0 && c.Contains(addr) {
				span, within = c.Span, sent+uint64(addr-c.Addr)
			}
			sent += c.Len
		}
	}
	if span.Len == 0 || within >= uint64(len(output)) {
		return nil
	}
	return output[within:min(within+uint64(span.End()-addr), uint64(len(output)))]
}
