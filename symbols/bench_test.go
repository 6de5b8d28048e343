package symbols_test

import (
	"testing"

	"github.com/ttd/ttd/symbols"
)

// BenchmarkFirst measures questions to an empty cache, which pay for the reading.
func BenchmarkFirst(b *testing.B) {
	c, golang := stopped(b, "bugs/values.c", "compare"), stopped(b, goSource, "stop", unoptimised)
	for name, question := range map[string]struct {
		of  *debuggee
		ask func(*symbols.Program, symbols.Thread)
	}{
		"symbol":     {c, func(p *symbols.Program, _ symbols.Thread) { p.SymbolAt(c.top().ReturnAddress) }},
		"backtrace":  {c, func(p *symbols.Program, t symbols.Thread) { p.Stack(t).Frames(100) }},
		"breakpoint": {c, func(p *symbols.Program, _ symbols.Thread) { _, _ = p.Resolve("compare") }},
		"go frame":   {golang, func(p *symbols.Program, t symbols.Thread) { _, _, _ = p.FrameID(t) }},
		"go value":   {golang, func(p *symbols.Program, t symbols.Thread) { mustEvaluate(b, p.Stack(t).Frame(0), "ages") }},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				cache := symbols.NewCache(symbols.Options{})
				question.ask(cache.Program(question.of.mappings), question.of.threads[0])
				cache.Close()
			}
		})
	}
}

// BenchmarkEachStop measures what stepping and conditions pay every time.
func BenchmarkEachStop(b *testing.B) {
	for name, d := range map[string]*debuggee{"c": stopped(b, "symbols/kinds.c", "stop"), "go": stopped(b, goSource, "stop", unoptimised)} {
		condition, err := symbols.Parse("witness % 2 == 1")
		check(b, err)
		b.Run(name+" condition", func(b *testing.B) {
			for b.Loop() {
				_, err := d.Stack(d.threads[0]).Frame(0).Evaluate(condition)
				check(b, err)
			}
		})
		b.Run(name+" frame", func(b *testing.B) {
			for b.Loop() {
				_, _, err := d.FrameID(d.threads[0])
				check(b, err)
			}
		})
	}
}
