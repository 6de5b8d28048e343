package symbols

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/golang"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/spelling"
)

// Result says where a function leaves what it returns.
type Result struct {
	program  *Program
	function abi.Function
	places   []abi.Place
}

// ErrNoResult is the error for a function that returns nothing.
var ErrNoResult = errors.New("it returns nothing")

// ResultOf describes the result of the function, not inlined, that holds pc. It fails, and says why, unless the place is certain.
func (p *Program) ResultOf(pc uint64) (r *Result, err error) {
	defer p.cache.guard(&err)
	function, ok := abi.FunctionAt(p.space, pc)
	if !ok {
		return nil, errors.New("it has no debug information")
	}
	places, err := function.Results()
	if err != nil {
		return nil, err
	} else if len(places) == 0 {
		return nil, ErrNoResult
	}
	return &Result{p, function, places}, nil
}

func (r *Result) read(thread Thread) (values []value.Value, err error) {
	t, err := snapshot(thread)
	if err != nil {
		return nil, err
	}
	process := &value.Process{Memory: t, Space: r.program.space}
	for _, place := range r.places {
		values = append(values, eval.Returned(process, t, place))
	}
	return values, nil
}

// Read gives the result, named after the function, from a thread that stands just after the return. Several are the
// children of one value.
func (r *Result) Read(thread Thread) (v *Value, err error) {
	cache := r.program.cache
	defer cache.guard(&err)
	values, err := r.read(thread)
	if err != nil {
		return nil, err
	} else if r.function.Unit.Language != debuginfo.Go {
		return cache.nativeValue(values[0], r.function.Name(), ""), nil
	}
	frame := r.program.Stack(thread).Frame(0).withResults(values).golang()
	if frame == nil {
		return nil, errors.New("the debug information for Go cannot be read")
	}
	var all tuple
	for i, place := range r.places {
		result, err := frame.Result(i)
		if err != nil {
			return nil, fmt.Errorf("the result of type %s: %w", place.Type, err)
		}
		result.Name = place.Name
		all = append(all, cache.goValue(result))
	}
	if v = all[0]; len(all) > 1 {
		v = &Value{Type: all.join(func(v *Value) string { return v.Type }), cache: cache, content: all}
	}
	v.Name = spelling.Escape(r.function.Name())
	return v, nil
}

func (f *Frame) withResults(values []value.Value) *Frame {
	with, stack, unwound := *f, *f.stack, *f.stack.unwound
	unwound.Thread = golang.WithResults(unwound.Thread, values)
	stack.unwound, stack.results = &unwound, values
	with.stack, with.delve = &stack, nil
	return &with
}

// Returned gives the result of the function at entry, which has just returned to this innermost frame. It is named
// after the function. It is nil if there is none, or if its place is not certain.
func (f *Frame) Returned(entry uint64) *Value {
	r, err := f.stack.program.ResultOf(entry)
	if err != nil {
		return nil
	}
	v, _ := r.Read(f.stack.thread)
	return v
}

// tuple is the results of a Go function that has several.
type tuple []*Value

var errSeveral = errors.New("it is several values")

func (t tuple) join(show func(*Value) string) string {
	parts := make([]string, len(t))
	for i, v := range t {
		parts[i] = show(v)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func (t tuple) Text() string                             { return t.join(func(v *Value) string { return v.content.Text() }) }
func (t tuple) Address() (address, size uint64, ok bool) { return 0, 0, false }
func (t tuple) Format([]byte) string                     { return t.Text() }
func (t tuple) Truth() (bool, error)                     { return false, errSeveral }
func (t tuple) Uint() (uint64, error)                    { return 0, errSeveral }
func (t tuple) Len() int                                 { return len(t) }
func (t tuple) problem() error                           { return nil }

func (t tuple) Integer() (signed, ok bool) { return false, false }
func (t tuple) IsPointer() bool            { return false }

func (t tuple) Formatted(format value.Format) string {
	return t.join(func(v *Value) string { return v.content.Formatted(format) })
}

func (t tuple) children(_ *Cache, first, count int) []*Value { return t[first:][:count] }
