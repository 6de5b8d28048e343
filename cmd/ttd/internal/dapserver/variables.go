package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

const (
	// pagedFrom is the number of children from which an editor is asked to fetch them by index.
	pagedFrom = 100
	// maxUnpaged is how many children an editor that does not page gets at a time.
	maxUnpaged = 1000
	maxPage    = 10_000
)

// A container is what a variablesReference stands for.
type container interface {
	list(ctx context.Context, d *server, args dap.VariablesArguments) ([]dap.Variable, error)
}

type (
	locals    struct{ frame }
	registers struct{ tid session.TID }
	// children is those of a variable, from one on.
	children struct {
		frame
		parent session.Variable
		first  int
	}
	// lastValue is that of a variable which is optimised out. It takes a replay, so it waits until it is unfolded.
	lastValue struct {
		frame
		variable session.Variable
	}
)

func (d *server) scopes(ctx context.Context, args dap.ScopesArguments) (body dap.ScopesResponseBody, err error) {
	f, err := lookUp[frame](&d.handles, args.FrameId)
	if err != nil {
		return body, err
	}
	body.Scopes = []dap.Scope{{Name: "Locals", PresentationHint: "locals", VariablesReference: d.handles.add(locals{f})}}
	tid, goroutine := f.thread.split()
	if goroutine != 0 {
		goroutines, err := d.session.Goroutines(ctx)
		if err != nil {
			return body, err
		}
		if n := slices.IndexFunc(goroutines, func(g session.Goroutine) bool { return g.ID == goroutine }); n >= 0 {
			tid = session.TID(goroutines[n].Thread)
		}
	}
	if tid != 0 {
		body.Scopes = append(body.Scopes, dap.Scope{Name: "Thread's registers", PresentationHint: "registers", VariablesReference: d.handles.add(registers{tid})})
	}
	return body, nil
}

func (d *server) variables(ctx context.Context, args dap.VariablesArguments) (body dap.VariablesResponseBody, err error) {
	c, err := lookUp[container](&d.handles, args.VariablesReference)
	switch {
	case err != nil:
		return body, err
	case args.Start < 0 || args.Count < 0 || args.Count > maxPage:
		return body, fmt.Errorf("start cannot be negative, and count must be from 0 to %d", maxPage)
	}
	list, err := c.list(ctx, d, args)
	return dap.VariablesResponseBody{Variables: append([]dap.Variable{}, list...)}, err
}

// page cuts out what was asked for of a list that has only named rows.
func page[T any](all []T, args dap.VariablesArguments) []T {
	if args.Filter == "indexed" {
		return nil
	}
	all = all[min(args.Start, len(all)):]
	if args.Count > 0 {
		return all[:min(args.Count, len(all))]
	}
	return all
}

func (l locals) list(ctx context.Context, d *server, args dap.VariablesArguments) ([]dap.Variable, error) {
	all, err := d.inspect(l.frame).Locals(ctx)
	for n, v := range all {
		// Only the variable that the name means here should have it.
		if v.Expression == "" && slices.ContainsFunc(all, func(other session.Variable) bool { return other.Name == v.Name && other.Expression != "" }) {
			all[n].Name += " (shadowed)"
		}
	}
	return d.describeVariables(l.frame, page(distinct(all), args), args.VariablesReference), err
}

// distinct numbers the variables that share a name, since the protocol tells variables apart by name.
func distinct(all []session.Variable) []session.Variable {
	seen := map[string]int{}
	for n, v := range all {
		seen[v.Name]++
		if count := seen[v.Name]; count > 1 {
			all[n].Name = fmt.Sprintf("%s #%d", v.Name, count)
		}
	}
	return all
}

func (r registers) list(ctx context.Context, d *server, args dap.VariablesArguments) (rows []dap.Variable, err error) {
	regs, err := d.session.Registers(ctx, r.tid)
	for name, value := range regs.General() {
		rows = append(rows, dap.Variable{Name: name, Value: hex(value), MemoryReference: hex(value)})
	}
	return page(rows, args), err
}

func (c children) list(ctx context.Context, d *server, args dap.VariablesArguments) ([]dap.Variable, error) {
	left := c.parent.Children - c.first
	if args.Start >= left || args.Filter == "named" && c.first == 0 && left >= pagedFrom {
		return nil, nil
	}
	first, count := c.first+args.Start, args.Count
	if count == 0 {
		count = maxUnpaged
	}
	all, err := d.inspect(c.frame).Children(ctx, c.parent, first, min(count, left-args.Start))
	rows := d.describeVariables(c.frame, distinct(all), args.VariablesReference)
	if rest := c.parent.Children - first - count; args.Count == 0 && rest > 0 {
		more := d.handles.add(children{c.frame, c.parent, first + count})
		rows = append(rows, dap.Variable{Name: "…", Value: fmt.Sprint(rest, " more"), VariablesReference: more})
	}
	return rows, err
}

func (l lastValue) list(ctx context.Context, d *server, args dap.VariablesArguments) ([]dap.Variable, error) {
	row := dap.Variable{Name: "last value", Value: "none shortly before, in this call"}
	err := d.within(ctx, l.frame, func() error {
		lasts, err := d.session.LastValues(ctx, []session.Variable{l.variable})
		if len(lasts) > 0 && lasts[0] != nil {
			row.Value = fmt.Sprintf("%s (at line %d, %v)", lasts[0].Value, lasts[0].At.Line, lasts[0].At.Position)
		}
		return err
	})
	return page([]dap.Variable{row}, args), err
}

// node is a variable that the editor has been shown in some container.
type node struct {
	frame
	session.Variable
}

// findNode returns the variable of a name in a container.
func (d *server) findNode(ctx context.Context, reference int, name string) (node, error) {
	if _, shown := d.handles.nodes[nodeName{reference, name}]; !shown {
		if _, err := d.variables(ctx, dap.VariablesArguments{VariablesReference: reference}); err != nil {
			return node{}, err
		}
	}
	found, shown := d.handles.nodes[nodeName{reference, name}]
	if !shown {
		return found, errors.New("that is not a variable")
	}
	return found, nil
}

// nodeName is how a request names a variable.
type nodeName struct {
	container int
	name      string
}

func (t *target) describeVariables(f frame, all []session.Variable, container int) (rows []dap.Variable) {
	for _, v := range all {
		t.handles.nodes[nodeName{container, v.Name}] = node{f, v}
		rows = append(rows, t.describeVariable(f, v))
	}
	return rows
}

func (t *target) describeVariable(f frame, v session.Variable) dap.Variable {
	row := dap.Variable{Name: v.Name, Value: v.Value + v.Caveat(), Type: v.Type, EvaluateName: v.Expression}
	switch {
	case v.Children > 0:
		row.VariablesReference = t.handles.add(children{frame: f, parent: v})
	case v.Absent && v.Expression != "":
		row.VariablesReference = t.handles.add(lastValue{f, v})
	}
	if v.Children >= pagedFrom {
		row.IndexedVariables = min(v.Children, math.MaxInt32)
	}
	if address := cmp.Or(v.Pointer, v.Span.Addr); address != 0 {
		row.MemoryReference = hex(address)
	}
	return row
}
