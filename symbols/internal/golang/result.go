package golang

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// resultAddress is where Delve is told that a result lies. It takes only memory, and no program has any there.
func resultAddress(index int) uint64 { return 1<<62 + uint64(index)*value.MaxBytes }

// WithResults returns a thread in whose memory Delve finds a call's results.
func WithResults(thread *machine.Thread, results []value.Value) *machine.Thread {
	changed := *thread
	for i, v := range results {
		changed.Memory = machine.Overlay{Under: changed.Memory, Address: resultAddress(i), Data: v.Data}
	}
	return &changed
}

func (f *Frame) resultExpression(index int) (string, error) {
	v := f.own.Results[index]
	t := v.Type
	for t.Kind == types.Typedef && strings.HasPrefix(t.Name, ".param") {
		t = t.Elem
	}
	return fmt.Sprintf("(*(*%q)(%#x))", cmp.Or(t.Name, t.Entry.Name()), resultAddress(index)), v.Err
}

// Result returns one of the scope's results. The frame's thread must be from WithResults.
func (f *Frame) Result(index int) (*Value, error) {
	text, err := f.resultExpression(index)
	if err != nil {
		return nil, err
	}
	result := &Value{frame: f}
	return result, f.with(func() (err error) {
		result.variable, err = f.globalScope(f.stack.Thread).EvalExpression(text, loading)
		return err
	})
}
