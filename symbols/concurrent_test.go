package symbols_test

import (
	"sync"
	"testing"
)

func TestOneCacheServesManyGoroutines(t *testing.T) {
	t.Parallel()
	for _, d := range []*debuggee{stopped(t, "symbols/kinds.c", "stop"), stopped(t, goSource, "stop", unoptimised)} {
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				program := d.cache.Program(d.mappings)
				program.Preload()
				if found, err := program.Resolve("main"); len(found) != 1 {
					t.Errorf("main is at %+v (%v)", found, err)
				}
				frame := program.Stack(d.threads[0]).Frame(0)
				expect(t, frame, `witness > 40 => true`)
				expectTree(t, frame, frame.Locals(), 1)
			})
		}
		all.Wait()
	}
}
