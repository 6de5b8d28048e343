package track

import (
	"encoding/binary"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// sample is the variable at one moment.
type sample struct {
	hit    engine.Hit // a breakpoint in the call's own code, or another's write to its slot
	key    []byte     // the value, in a form that stays the same when a goroutine's stack moves
	known  []bool
	text   string
	holder engine.Place
	holds  bool // the condition, if there is one
}

func (s *sample) position() engine.Position {
	if s.hit.Cause == engine.AtWrite {
		return s.hit.After
	}
	return s.hit.At
}

func (s *sample) equals(o *sample) bool { return slices.Equal(s.known, o.known) && !s.isNewAfter(o) }

// isNewAfter reports whether any byte is known now that was not known to be so before. To be optimised out is no change.
func (s *sample) isNewAfter(earlier *sample) bool {
	for i, known := range s.known {
		if known && (earlier.known == nil || !earlier.known[i] || earlier.key[i] != s.key[i]) {
			return true
		}
	}
	return false
}

// nothing is the variable before its first value.
var nothing = &sample{text: symbols.Reading{}.Text()}

// sampler reads the variable at the stops of one walk, and chooses the probes to go on with.
//
// While the value changes often, each point stops. Once it has stood still for about as long as new probes cost,
// the replayed program compares it itself, and stops only for a change.
type sampler struct {
	*Variable
	moment    inspect.Moment
	condition Condition

	samples []*sample // no two neighbours are equal
	last    *symbols.Reading
	stops   int
	idle    int // stops since the last new sample

	probes   *engine.Probes
	cfa      uint64 // that those are for
	compares bool
}

func (s *sampler) arm(view engine.View) *engine.Probes {
	cfa, compares := s.call.cfa(view), s.last != nil && s.idle > 8+len(s.points)/8
	if s.probes != nil && cfa == s.cfa && compares == s.compares {
		return s.probes
	}
	var last *symbols.Reading
	if compares {
		last = s.last
	}
	t := &traps{call: s.call, cfa: cfa}
	t.addEdges()
	for _, p := range s.points {
		var frame []engine.Comparison
		if p.framed {
			frame = append(frame, registerIs(p.register, cfa-uint64(p.offset)))
		}
		t.add(p.pc, frame, p.differences(s.variable, last)...)
	}
	s.probes, s.cfa, s.compares = t.probes(), cfa, compares
	for _, slot := range s.slots {
		if cfa != 0 {
			span := engine.Span{Addr: engine.Addr(cfa + uint64(slot.offset)), Len: slot.size}
			s.probes.Watches = append(s.probes.Watches, engine.Watch{Span: span, Changes: true})
		}
	}
	if s.call.stack != nil && len(s.slots) > 0 {
		s.probes.Watches = append(s.probes.Watches, inspect.WatchGoStack(s.call.stack)...)
	}
	return s.probes
}

// restart forgets what an earlier call had.
func (s *sampler) restart() { s.samples, s.last, s.idle = []*sample{nothing}, nil, 0 }

// visit takes a sample at a stop, if the stop is the call's.
func (s *sampler) visit(view engine.View, hit engine.Hit) {
	s.stops++
	s.idle++
	m := s.moment.In(view)
	if hit.Cause == engine.AtWrite {
		if hit.ID == inspect.StackMoved || m.MovesStack(hit) {
			return
		}
		// The call's own stores are left to its points, since the debug information may lag behind them.
		k, n := s.call.find(m)
		if n >= 0 && s.isDescribedAt(k, n) && (n > 0 || hit.ByEvent || engine.TID(k.Thread.ID()) != hit.TID) {
			s.read(m, k, n, hit)
		}
		return
	}
	if _, isPoint := slices.BinarySearchFunc(s.points, hit.At.PC, comparePoint); isPoint {
		if k, _ := m.Stack(inspect.Focus{TID: hit.TID}); s.call.holds(k.Frame(0)) {
			s.read(m, k, 0, hit)
		}
	}
}

func comparePoint(p point, pc engine.Addr) int { return int(int64(p.pc - pc)) }

func (s *sampler) read(m inspect.Moment, k *inspect.Stack, n int, hit engine.Hit) {
	frame := k.Frame(n)
	reading := s.variable.Read(frame)
	if reading.Known == nil {
		return
	}
	now := &sample{hit: hit, key: reading.Bytes, known: reading.Known}
	if stack := frame.GoStack(); stack != nil {
		now.key = relativeTo(stack, now.key)
	}
	if s.last != nil && !slices.Equal(s.last.Bytes, reading.Bytes) {
		s.idle = 0
	}
	s.last = &reading
	if len(s.samples) == 0 || !now.equals(s.samples[len(s.samples)-1]) {
		now.holder = HolderOf(s.variable, k, n)
		now.text, now.holds = reading.Text(), s.condition == nil || s.condition(m, hit.TID)
		s.samples, s.idle = append(s.samples, now), 0
	}
}

// relativeTo replaces each pointer into a stack by its distance from the top.
func relativeTo(stack *symbols.GoStack, data []byte) []byte {
	const unlikely = 0x5ac5 << 48 // keeps such a distance from being taken for a small number
	data = slices.Clone(data)
	for word := range slices.Chunk(data, 8) {
		if len(word) == 8 && stack.Contains(binary.LittleEndian.Uint64(word)) {
			binary.LittleEndian.PutUint64(word, unlikely|(stack.End-binary.LittleEndian.Uint64(word)))
		}
	}
	return data
}
