package session

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// BenchmarkManyEvents times what the screen asks of a recording with five million events.
func BenchmarkManyEvents(b *testing.B) {
	ctx := b.Context()
	null := must(os.OpenFile(os.DevNull, os.O_RDWR, 0))
	defer null.Close()
	options := engine.RecordOptions{
		Dir: filepath.Join(b.TempDir(), "t"), Stdin: null, Stdout: null, Stderr: null,
		Command: []string{fixture.Need(b, "dd"), "if=/dev/zero", "of=/dev/zero", "bs=1", "count=2500000"},
	}
	must(engine.Record(ctx, options))
	s := must(Open(options.Dir, Options{}))
	defer s.Close()
	end := s.recording.ProcessOf(1).Last().End
	fresh := func(use func(*Session)) func() {
		return func() {
			s := must(Open(options.Dir, Options{}))
			defer s.Close()
			use(s)
		}
	}
	line := must(s.Timeline(ctx, 1))
	must(s.Output(ctx, end, 1))
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"first timeline", fresh(func(s *Session) { must(s.Timeline(ctx, 1)) })},
		{"first window", fresh(func(s *Session) { must(s.Events(ctx, nil, 0, Backward, 50)) })},
		{"window", func() { must(s.Events(ctx, nil, end.Event/2, Backward, 50)) }},
		{"output", func() { must(s.Output(ctx, end, 50)) }},
		{"strip", func() { must(line.Strip(ctx, 0, 1, 200)) }},
		{"zoomed strip", func() { must(line.Strip(ctx, 0.5, 0.51, 200)) }},
		{"count by key", func() { must(s.CountMatches(ctx, must(ParseQuery("name:read")), nil)) }},
		{"count by text", func() { must(s.CountMatches(ctx, must(ParseQuery("passwd")), nil)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
