package dapserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf16"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/symbols"
)

func (d *server) evaluate(ctx context.Context, args dap.EvaluateArguments) (any, error) {
	f, err := d.frameOf(args.FrameId)
	if err != nil {
		return nil, err
	}
	if _, _, known := session.LookupCommand(args.Expression); known && args.Context == "repl" {
		return d.runCommand(ctx, f, args.Expression)
	}
	v, err := d.inspect(f).Evaluate(ctx, args.Expression)
	// Passing the mouse over a call should not make it.
	if errors.Is(err, symbols.ErrNeedsCaller) && args.Context != "hover" {
		return d.evaluateCall(ctx, f, args.Expression)
	}
	if err != nil {
		return nil, err
	}
	row := d.describeVariable(f, v)
	return dap.EvaluateResponseBody{
		Result: row.Value, Type: row.Type, VariablesReference: row.VariablesReference, IndexedVariables: row.IndexedVariables,
		MemoryReference: row.MemoryReference,
	}, nil
}

// evaluateCall evaluates an expression that calls a function. The result is in a copy that is gone, so it has no children.
func (d *server) evaluateCall(ctx context.Context, f frame, expression string) (dap.EvaluateResponseBody, error) {
	var printed struct{ Value, Type, Output string }
	err := d.within(ctx, f, func() error {
		answer := d.session.Execute(ctx, "print "+expression)
		if answer.Err != nil {
			return answer.Err
		}
		return json.Unmarshal(answer.JSON(), &printed)
	})
	if printed.Output != "" {
		d.link.print(console, strings.TrimSuffix(printed.Output, "\n"))
	}
	return dap.EvaluateResponseBody{Result: printed.Value, Type: printed.Type}, err
}

// runCommand runs one of ttd's commands in the editor's frame, then tells the editor what that has changed.
func (d *server) runCommand(ctx context.Context, f frame, line string) (*followed, error) {
	before := d.session.State()
	if err := d.focusFrame(ctx, f); err != nil {
		return nil, errors.Join(err, d.restore(before))
	}
	answer := d.session.Execute(ctx, line)
	for _, warning := range answer.Warnings {
		d.link.print(console, warning)
	}
	d.announceDeleted()
	body := dap.EvaluateResponseBody{Result: answer.Text()}
	now := d.session.State()
	if answer.Err != nil || !answer.Moved && now.Position == before.Position && selectedFrame(now) == f {
		return &followed{body, func() {}}, errors.Join(answer.Err, d.restore(before))
	}
	return &followed{body, func() {
		d.link.event("continued", dap.ContinuedEventBody{ThreadId: int(focusedThread(before)), AllThreadsContinued: true})
		d.announceStop(d.reasonOr(reasonGoto))
	}}, nil
}

func (d *server) completions(_ context.Context, args dap.CompletionsArguments) (dap.CompletionsResponseBody, error) {
	// The protocol counts columns in UTF-16.
	units := utf16.Encode([]rune(args.Text))
	units = units[:min(max(args.Column, d.client.firstColumn())-d.client.firstColumn(), len(units))]
	typed := string(utf16.Decode(units))
	head := typed[:strings.LastIndexByte(typed, ' ')+1]
	start := len(utf16.Encode([]rune(head)))
	body := dap.CompletionsResponseBody{Targets: []dap.CompletionItem{}}
	for _, line := range d.session.Complete(typed) {
		body.Targets = append(body.Targets, dap.CompletionItem{
			Label: strings.TrimPrefix(line, head), Start: start + d.client.firstColumn(), Length: len(units) - start,
		})
	}
	return body, nil
}
