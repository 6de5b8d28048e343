package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// comparer is a library function that compares two runs of bytes. Its registers hold their starts, and then any length.
type comparer struct {
	name      lazy.Pattern
	registers []symbols.Register
	isString  bool
}

var comparers = []comparer{
	{lazy.Regexp(`^_*strcmp`), argumentRegisters[:2], true},
	{lazy.Regexp(`^_*strncmp`), argumentRegisters[:3], true},
	{lazy.Regexp(`^_*(memcmp|bcmp)`), argumentRegisters[:3], false},
	{lazy.Regexp(`^(runtime\.memequal|memeqbody)$`), goArgumentRegisters[:3], false},
}

// comparerAt returns the comparer that the scene's instruction is in, or nil.
func comparerAt(s *scene) *comparer {
	if !s.inLibrary() {
		return nil
	}
	name := s.inFrame(1).callee()
	if n := slices.IndexFunc(comparers, func(c comparer) bool { return c.name().MatchString(name) }); n >= 0 {
		return &comparers[n]
	}
	return nil
}

// difference ends a lead at a comparer's result, and queues the first two bytes that differ.
func (t *trail) difference(l lead, s *scene, c *comparer) {
	const longest = 1 << 20
	// If own code has jumped to it, the call that made the frame had another function's arguments.
	if f, ok := s.stack.Program.FunctionAt(s.stack.PCOf(0)); !ok || s.stack.Program.IsGo() {
		if !t.q.travel.backToCall(s.stack, 0) {
			return
		}
	} else if !t.q.travel.backToEntry(s, f) {
		return
	}
	s = t.q.travel.here()
	length := uint64(longest)
	if len(c.registers) > 2 {
		length = min(length, s.register(c.registers[2]))
	}
	var starts [2]engine.Addr
	var sides [2][]byte
	for i := range sides {
		starts[i], sides[i] = engine.Addr(s.register(c.registers[i])), make([]byte, length)
		n, _ := s.View().ReadMemory(starts[i], sides[i]) // a string ends before its memory does
		sides[i] = sides[i][:n]
	}
	for n := range min(len(sides[0]), len(sides[1])) {
		if a, b := sides[0][n], sides[1][n]; a != b {
			from, inputs := l.besides(0), make([]engine.Input, len(sides))
			for i := range inputs {
				inputs[i] = engine.Input{Memory: engine.Span{Addr: starts[i] + engine.Addr(n), Len: 1}, Size: 1, Value: sides[i][n : n+1]}
			}
			t.add(&l, s.step(Differ, "compares two runs of bytes, which first differ at offset %d: %+q and %+q", n, sides[0][n:n+1], sides[1][n:n+1]))
			t.enqueue(l, s.leads(from, inputs...))
			return
		} else if a == 0 && c.isString {
			return
		}
	}
}
