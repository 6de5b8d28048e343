package app

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/syntax"
	"github.com/ttd/ttd/ui/internal/text"
)

// An invented crash, so that the golden screens owe nothing to this machine's compiler, addresses or process ids.

const (
	sampleFile   = "/src/list.c"
	sampleSource = `#include "list.h"

/* Adds up the sizes: 合計. */
long total(struct list *l) {
	long sum = 0;
	for (struct node *n = l->head; n; n = n->next)
		sum += n->item->size;
	printf("total %ld\n", sum);
	return sum;
}`
)

func sampleOwn(line int) session.Frame {
	return session.Frame{Location: session.Location{Function: "total", File: sampleFile, Line: line}}
}

func sampleAt(event session.EventNumber, tick session.Tick, line int) session.At {
	return session.At{
		Position: session.Position{Image: 1, Event: event, Tick: tick, PC: 0x401136},
		PID:      100, TID: 101, PC: 0x401136, Function: "total", File: sampleFile, Line: line,
	}
}

func sampleSnapshot(tick session.Tick, sum, item uint64) *snapshot.Snapshot {
	here := session.Location{PC: 0x401136, Function: "total", File: sampleFile, Line: 7}
	source := &snapshot.Source{File: sampleFile, Text: syntax.Colour(sampleFile, strings.Split(sampleSource, "\n"))}
	s := &snapshot.Snapshot{
		State: session.State{
			At: sampleAt(44, tick, 7), Stop: session.StopSignal, Thread: 2, Threads: 3, Frame: session.Frame{Location: here},
			Signal: &session.Signal{Name: "SIGSEGV", Number: 11, Addr: 8, Fault: true, Fatal: true},
		},
		Source: source,
		Frames: []session.Frame{
			{Location: here, HasSource: true},
			{Location: session.Location{Function: "report", File: "/src/main.c", Line: 30}, Number: 1, Inlined: true, HasSource: true},
			{Location: session.Location{PC: 0x7f0000001234, Module: "/lib/libc.so.6"}, Number: 2},
		},
		Threads: []session.Thread{
			{TID: 100, Location: session.Location{Function: "pthread_join"}}, {TID: 101, Location: here, Running: true, Focused: true},
		},
		Variables: sampleVariables(sum, item),
		Code:      snapshot.Code{Focus: 0x401136, Sources: map[string]*snapshot.Source{sampleFile: source}},
		Registers: snapshot.Registers{Flags: 0x246, Vectors: []session.Vector{{Name: "xmm0", Bytes: []byte("\x01\x00\x00\x00\xfe\xff\xff\xff12345678")}}},
		Memory: snapshot.Memory{
			Memory: session.Memory{Addr: 0x405f00, Bytes: make([]byte, 0x200), Mapped: slices.Concat(slices.Repeat([]bool{true}, 0x100), make([]bool, 0x100))},
			Label:  "n->item", Target: session.Span{Addr: 0x405ff0, Len: 8},
			Mappings: []session.Mapping{{Start: 0x405000, End: 0x406000, Name: "[heap]"}},
		},
	}
	copy(s.Memory.Bytes[0xe8:], []byte{'n', 'o', 'd', 'e', 0x1b, 0xff, 0, 0, byte(item), byte(item >> 8), byte(item >> 16)})
	for i, name := range strings.Fields("rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip") {
		s.Registers.General = append(s.Registers.General, snapshot.Register{Name: name, Value: uint64(i / 8 * i)})
	}
	general := s.Registers.General
	general[0].Value, general[2].Value = item, sum
	general[3].Value, general[3].Meaning, general[3].Region = 0x405fe8, `heap "a long name"`, "heap"
	general[7].Value, general[7].Meaning = 0x7ffc00001000, "stack"
	general[16].Value, general[16].Meaning = 0x401136, "total+22"
	for i, in := range []session.Instruction{
		{Text: "mov rax, qword ptr [rdx+0x8]", Line: 7}, {Text: "add ecx, dword ptr [rax+0x8]", Line: 7},
		{Text: "mov rdx, qword ptr [rip+0x2ee2]  # 0x404020 <limit>", Line: 6}, {Text: "jnz 0x401132 <total+0x12>", Target: 0x401132, Line: 6},
		{Text: "call printf@plt", Target: 0x401030, Line: 8},
	} {
		in.PC, in.Symbol, in.Offset, in.File = session.Addr(0x401132+4*i), "total", uint64(18+4*i), sampleFile
		s.Code.Instructions = append(s.Code.Instructions, in)
	}
	return s
}

func sampleVariables(sum, item uint64) []snapshot.Variable {
	variable := func(section snapshot.Section, depth int, name, value string, children int) snapshot.Variable {
		return snapshot.Variable{
			Variable: session.Variable{Name: name, Expression: name, Type: "long", Value: value, Children: children},
			ID:       name, Section: section, Depth: depth, Open: name == "n", Bad: name == "n->item" && item == 0,
		}
	}
	return []snapshot.Variable{
		variable(snapshot.Pinned, 0, "l->name", "\"世界\x1b[2J\"", 0),
		variable(snapshot.Local, 0, "sum", fmt.Sprint(sum), 0),
		variable(snapshot.Local, 0, "n", "0x405fe8", 2),
		variable(snapshot.Local, 1, "next", "0x405330", 2),
		variable(snapshot.Local, 1, "flags", "<optimised out>", 0),
		variable(snapshot.Mentioned, 0, "n->item", fmt.Sprintf("%#x", item), 1),
	}
}

func sampleStrip(columns int) session.Strip {
	strip := session.Strip{Density: make([]int, columns), Signals: make([]bool, columns), Output: make([]bool, columns)}
	for id := range 5 {
		lane := session.Lane{ID: session.TID(100 + id), Active: make([]bool, columns)}
		for i := range lane.Active {
			lane.Active[i] = i/7%5 == id
		}
		strip.Threads = append(strip.Threads, lane)
	}
	for i := range columns {
		strip.Density[i], strip.Output[i], strip.Signals[i] = i*i%23*(i%3), i%17 == 3, i == columns*8/10
		strip.Times = append(strip.Times, time.Duration(i*i)*time.Second/time.Duration(columns*columns))
	}
	strip.Waits = []session.Wait{
		{TID: 100, Name: "futex", Duration: 420 * time.Millisecond, From: 6, To: min(35, columns)},
		{TID: 102, Name: "read", Duration: 90 * time.Millisecond, From: columns / 2, To: columns / 2},
	}
	return strip
}

func sampleChart(columns int) session.Chart {
	call := func(function string, from, to int) session.Call {
		return session.Call{Function: function, Own: !strings.HasPrefix(function, "_"), From: from * columns / 10, To: to * columns / 10}
	}
	const load = "store::Table<std::pair<int, 世界> >::load"
	return session.Chart{
		Lead: []session.Call{call("_dl_start", 0, 1), call(load, 1, 4), call("main", 4, 6), call("total", 6, 10)},
		Levels: [][]session.Call{
			{call("_dl_start", 0, 1), call("main", 1, 10)},
			{call(load, 1, 4), call("report", 6, 10)},
			{call("_IO_fread", 2, 3), call("total", 6, 10)},
		},
	}
}

func fillWithSample(m *Model) {
	p := &m.screen.panes
	p.threads.Processes = []session.Process{{PID: 100, Command: []string{"./server", "-v"}, Ended: true, Status: 11}}
	p.show(sampleSnapshot(20370, 16, 0x405310))
	m.screen.snapshot = sampleSnapshot(20377, 48, 0)
	m.screen.state, m.status.Indexed = m.screen.snapshot.State, 0.9
	m.screen.image = session.Image{Program: "/bin/server", End: session.Position{Tick: 25000}}
	p.show(m.screen.snapshot)
	now := m.screen.state.Position

	breakpoints := []session.Breakpoint{
		{ID: 1, Text: "list.c:8", Condition: "sum > 9", Locations: []session.Location{{PC: 0x401142, Function: "total", File: sampleFile, Line: 8}}},
		{ID: 2, Text: "limit", Watch: true, Span: session.Span{Addr: 0x404020, Len: 4}},
	}
	p.source.SetBreakpoints(breakpoints)
	p.disassembly.SetBreakpoints(breakpoints)
	p.breakpoints.Set(breakpoints, []session.Bookmark{{Name: "first", At: sampleAt(40, 100, 5)}}, 0)

	p.events.Follow(now)
	p.events.SetPage(pane.EventPage{First: true, Last: true, Events: []session.Event{
		{Number: 41, Time: 12 * time.Millisecond, Kind: "syscall", Name: "openat", Error: "ENOENT",
			Text: `openat(AT_FDCWD, "/etc/server/a-rather-long-name.conf", O_RDONLY|O_CLOEXEC) = -1 ENOENT (No such file or directory)`},
		{Number: 43, Time: 1500 * time.Millisecond, Duration: 250 * time.Millisecond, Kind: "syscall", Name: "write", Text: `write(1, "evicting \"2\"\n", 13) = 13`},
		{Number: 44, Time: 12345 * time.Millisecond, Position: now, Kind: "signal", Name: "SIGSEGV", Text: "SIGSEGV {addr=0x8}"},
	}})
	p.output.AddLog(&pane.Log{Progress: pane.Complete, Log: session.Log{Expressions: []string{"sum"}, Count: 2, Hits: []session.LogHit{
		{At: sampleAt(43, 900, 7), Values: []string{"16"}}, {At: sampleAt(44, 20400, 7), Values: []string{"64"}},
	}}})
	p.output.SetPrinted(now, pane.Printed{Before: []session.OutputLine{
		{Position: session.Position{Event: 42}, Stream: 2, Text: "no\tconfig \x1b]2;title\a"},
		{Position: session.Position{Event: 43}, Stream: 1, Text: `evicting "2"`},
	}})

	history := session.History{Place: "sum", Count: 1000}
	for i := range 12 {
		history.Writes = append(history.Writes, session.Write{At: sampleAt(44, session.Tick(20300+10*i), 7), Own: sampleOwn(7), Old: fmt.Sprint(i * i), New: fmt.Sprint((i + 1) * (i + 1))})
	}
	p.history.End(history)
	p.history.Follow(now)
	p.origin.Set("n->item", []pane.Link{
		{Link: session.Link{At: sampleAt(43, 800, 22), Own: sampleOwn(22), Text: "stored from rax"}, Source: text.New(themes.Text, "n->item = item;")},
		{Link: session.Link{At: session.At{Function: "read"}, Own: session.Frame{Location: session.Location{Function: "read"}}, Text: "written by read", Syscall: "read", End: "event"}},
	})
	p.timeline.SetProcess(25044, nil)
	p.timeline.SetCursor(0.805)
	p.timeline.Label = pane.Label{Point: session.Point{Event: 44, Tick: 20377, Time: 648 * time.Millisecond}, Percent: 81}
	p.timeline.Indexed, p.timeline.Marks = 0.9, pane.Marks{Bookmarks: []float64{0.1}, Matches: []float64{0.3}, Writes: []float64{0.6}}
}
