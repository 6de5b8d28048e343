package gdbserver

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/ttd/ttd/session"
)

// trapKind is the first field of the Z and z packets.
type trapKind uint64

const (
	softwareBreakpoint trapKind = iota
	hardwareBreakpoint
	writeWatch
	readWatch
	accessWatch
)

type trap struct {
	kind trapKind
	span session.Span
}

// traps holds what gdb has inserted. Nothing is patched or set aside for one, so there is no limit to them.
type traps map[trap]bool

func parseTrap(args string) (trap, error) {
	var kind, addr, length uint64
	if err := parseNumbers(args, &kind, &addr, &length); err != nil {
		return trap{}, err
	}
	switch kind := trapKind(kind); {
	case kind < writeWatch:
		return breakpoint(kind, session.Addr(addr)), nil
	case kind > accessWatch || addr+length <= addr:
		return trap{}, errMalformed
	}
	return trap{trapKind(kind), session.Span{Addr: session.Addr(addr), Len: length}}, nil
}

func breakpoint(kind trapKind, addr session.Addr) trap {
	return trap{kind, session.Span{Addr: addr, Len: 1}}
}

func (ts traps) insert(_ context.Context, args string) (string, error) {
	t, err := parseTrap(args)
	if err == nil {
		ts[t] = true
	}
	return "OK", err
}

func (ts traps) remove(_ context.Context, args string) (string, error) {
	t, err := parseTrap(args)
	delete(ts, t)
	return "OK", err
}

// breakpointAt returns the stop reason for a breakpoint at an address, or "" if there is none.
func (ts traps) breakpointAt(addr session.Addr) string {
	switch {
	case ts[breakpoint(softwareBreakpoint, addr)]:
		return "swbreak:;"
	case ts[breakpoint(hardwareBreakpoint, addr)]:
		return "hwbreak:;"
	}
	return ""
}

// list gives the traps in a fixed order, so that a write to two watches always reports the same one.
func (ts traps) list() (list session.Traps) {
	watches := map[trapKind]*[]session.Span{writeWatch: &list.Watches, readWatch: &list.Reads, accessWatch: &list.Accesses}
	for t := range ts {
		if spans := watches[t.kind]; spans != nil {
			*spans = append(*spans, t.span)
		} else {
			list.Breakpoints = append(list.Breakpoints, t.span.Addr)
		}
	}
	slices.Sort(list.Breakpoints)
	list.Breakpoints = slices.Compact(list.Breakpoints)
	for _, spans := range watches {
		slices.SortFunc(*spans, func(a, b session.Span) int {
			return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(a.Len, b.Len))
		})
	}
	return list
}

// watchReason returns the stop reason for an access to a span, which is watched for that kind or else for both.
func (ts traps) watchReason(kind trapKind, span session.Span) string {
	name := "awatch"
	if ts[trap{kind, span}] {
		name = map[trapKind]string{writeWatch: "watch", readWatch: "rwatch"}[kind]
	}
	return name + ":" + hexNumber(span.Addr) + ";"
}

// watchedValue is what a watch held before a step.
type watchedValue struct {
	span  session.Span
	bytes []byte
}

func (ts traps) watchedValues(ctx context.Context, s *session.Session) (values []watchedValue, err error) {
	for _, span := range ts.list().Watches {
		memory, err := s.ReadMemory(ctx, span)
		if err != nil {
			return nil, err
		}
		values = append(values, watchedValue{span, memory.Bytes})
	}
	return values, nil
}

// firstChange returns the first watch whose value is no longer the same, or nil.
func firstChange(ctx context.Context, s *session.Session, before []watchedValue) (*session.Write, error) {
	for _, old := range before {
		memory, err := s.ReadMemory(ctx, old.span)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(memory.Bytes, old.bytes) {
			return &session.Write{Span: old.span}, nil
		}
	}
	return nil, nil
}
