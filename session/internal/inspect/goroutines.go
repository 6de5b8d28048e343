package inspect

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// GoroutineStack is a live goroutine, with its stack and what it waits for.
type GoroutineStack struct {
	symbols.GoroutineDetail
	Stack *Stack
}

// GoroutineStacks reads all live goroutines in one pass. There are none in a program that is not Go.
func (m Moment) GoroutineStacks() ([]GoroutineStack, error) {
	program := m.Program()
	if !program.IsGo() {
		return nil, nil
	}
	details, err := program.GoroutineDetails(allThreads(m.View))
	var all []GoroutineStack
	for _, g := range details {
		thread := stoppedThread{m.View, m.View().Current().TID}
		if g.Thread != 0 {
			thread.tid = engine.TID(g.Thread)
		}
		all = append(all, GoroutineStack{g, &Stack{Program: program, Thread: thread, calls: g.Calls}})
	}
	return all, err
}
