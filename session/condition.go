package session

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// parseCondition returns nil for an empty condition.
func parseCondition(text string) (*symbols.Expression, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	return symbols.Parse(text)
}

// compileCondition has the replayed program test a breakpoint's condition itself, if the condition is simple enough.
func compileCondition(program *symbols.Program, pc uint64, condition *symbols.Expression) engine.Condition {
	if condition == nil {
		return engine.Condition{}
	}
	simple, ok := program.Simple(pc, condition)
	if !ok {
		return engine.Condition{Ask: true}
	}
	return engine.Condition{When: comparisons(simple)}
}

var relations = map[symbols.Relation]engine.Relation{
	symbols.Equal: engine.Equal, symbols.NotEqual: engine.NotEqual,
	symbols.Less: engine.Less, symbols.LessOrEqual: engine.LessOrEqual,
	symbols.Greater: engine.Greater, symbols.GreaterOrEqual: engine.GreaterOrEqual,
}

func comparisons(simple []symbols.Comparison) []engine.Comparison {
	var out []engine.Comparison
	for _, c := range simple {
		operand := engine.Operand{
			Register: engine.Register(c.Operand.Register), InMemory: c.Operand.Kind != symbols.InRegister,
			Offset: c.Operand.Offset, Size: c.Operand.Size, Signed: c.Operand.Signed,
		}
		if c.Operand.Kind == symbols.AtAddress {
			operand.Register = engine.NoRegister
		}
		out = append(out, engine.Comparison{Operand: operand, Relation: relations[c.Relation], Constant: c.Constant})
	}
	return out
}

// compileCondition does the same for a watch. The writer may be any code, so only fixed addresses will do.
func (p *place) compileCondition(condition *symbols.Expression) (engine.Condition, error) {
	if condition == nil {
		return engine.Condition{}, nil
	}
	if own, ok := p.ownComparison(condition.String()); ok {
		return engine.Condition{When: []engine.Comparison{own}}, nil
	}
	simple, ok := p.program.Simple(p.pc, condition)
	moving := func(c symbols.Comparison) bool { return c.Operand.Kind != symbols.AtAddress }
	if !ok || slices.ContainsFunc(simple, moving) {
		return engine.Condition{Ask: true}, nil
	}
	return engine.Condition{When: comparisons(simple)}, nil
}

var (
	againstConstant = regexp.MustCompile(`^\s*(==|!=|<=|>=|<|>)\s*(-?[0-9][0-9a-fA-Fx]*|NULL|nullptr|nil)\s*$`)
	relationOf      = map[string]engine.Relation{
		"==": engine.Equal, "!=": engine.NotEqual, "<": engine.Less, "<=": engine.LessOrEqual,
		">": engine.Greater, ">=": engine.GreaterOrEqual,
	}
)

// ownComparison recognises "PLACE == 5". There PLACE means the watched bytes, wherever its expression leads later.
func (p *place) ownComparison(condition string) (engine.Comparison, bool) {
	rest, ok := strings.CutPrefix(condition, p.text)
	parts := againstConstant.FindStringSubmatch(rest)
	signed, integer := p.integer()
	if !ok || parts == nil || !integer {
		return engine.Comparison{}, false
	}
	c := engine.Comparison{
		Operand: engine.Operand{
			Register: engine.NoRegister, InMemory: true, Offset: int64(p.span.Addr), Size: int(p.span.Len), Signed: signed,
		},
		Relation: relationOf[parts[1]],
	}
	var err error
	switch bits := 8 * c.Operand.Size; {
	case strings.ContainsAny(parts[2][:1], "nN"):
	case signed:
		var constant int64
		constant, err = strconv.ParseInt(parts[2], 0, bits)
		c.Constant = uint64(constant)
	default:
		c.Constant, err = strconv.ParseUint(parts[2], 0, bits)
	}
	return c, err == nil
}

// integer reports whether the place is an integer or pointer that fills its bytes, by how it shows all ones.
func (p *place) integer() (signed, ok bool) {
	size := int(p.span.Len)
	if !slices.Contains([]int{1, 2, 4, 8}, size) {
		return false, false
	}
	shown := func(data []byte) string {
		first, _, _ := strings.Cut(p.value.Format(data), " ")
		return first
	}
	data := bytes.Repeat([]byte{0xff}, size)
	signed = shown(data) == "-1"
	data[size-1] = 0x7f // tells a whole integer from a bitfield
	value, err := strconv.ParseUint(shown(data), 0, 64)
	return signed, err == nil && value == 1<<(8*size-1)-1
}

// holds tests a condition for a thread at a breakpoint, or just after a write.
func (s *Session) holds(b *breakpoint, view engine.View, tid TID) (bool, error) {
	if b.condition == nil {
		return true, nil
	}
	if b.place != nil && !b.test.Ask {
		return compare(view, b.test.When), nil
	}
	k, err := s.stackOf(fixed(view), focus{tid: tid})
	if err != nil {
		return false, err
	}
	if b.place == nil {
		k.hidden = b.hiddenAt(k)
		return truth(k.frame(0), b.condition)
	}
	// The names are most likely those of the frame in which the watch was set; failing that, of the nearest that has them.
	if n := k.find(0, b.place.madeIn); n >= 0 {
		return truth(k.frame(n), b.condition)
	}
	var holds bool
	if k.find(0, func(f *symbols.Frame) bool { holds, err = truth(f, b.condition); return err == nil }) < 0 {
		return truth(k.frame(0), b.condition)
	}
	return holds, nil
}

func truth(frame *symbols.Frame, condition *symbols.Expression) (bool, error) {
	value, err := frame.Evaluate(condition)
	if err != nil {
		return false, err
	}
	return value.Truth()
}

// compare makes the comparisons of a watch as the replayed program would.
func compare(view engine.View, all []engine.Comparison) bool {
	for _, c := range all {
		data := make([]byte, c.Operand.Size)
		if _, err := view.ReadMemory(Addr(c.Operand.Offset), data); err != nil {
			return false
		}
		var value uint64
		for _, b := range slices.Backward(data) {
			value = value<<8 | uint64(b)
		}
		less := value < c.Constant
		if spare := 64 - 8*len(data); c.Operand.Signed {
			value = uint64(int64(value<<spare) >> spare)
			less = int64(value) < int64(c.Constant)
		}
		equal := value == c.Constant
		if !map[engine.Relation]bool{
			engine.Equal: equal, engine.NotEqual: !equal, engine.Less: less, engine.LessOrEqual: less || equal,
			engine.Greater: !less && !equal, engine.GreaterOrEqual: !less,
		}[c.Relation] {
			return false
		}
	}
	return true
}

// hiddenAt counts the inlined calls that begin at a breakpoint's address but lie within the line or function it names.
func (b *breakpoint) hiddenAt(k *stack) int {
	site, _ := b.siteAt(k.program, Addr(k.calls.Frame(0).PC))
	for n := 0; ; n++ {
		f := k.calls.Frame(n)
		if f == nil {
			return 0
		}
		if b.names(site, f) {
			return n
		}
		if !f.Inlined {
			return 0
		}
	}
}

func (b *breakpoint) names(site site, f *symbols.Frame) bool {
	if strings.HasPrefix(b.text, "*") {
		return true
	}
	if colon := strings.LastIndexByte(b.text, ':'); colon >= 0 {
		if line, err := strconv.Atoi(b.text[colon+1:]); err == nil {
			return f.Line == line || f.Line == site.Line
		}
	}
	return strings.HasSuffix(f.Function, b.text)
}

// conditionNote explains a stop at a condition that cannot be tested, which counts as true, as it does in gdb.
func conditionNote(b *breakpoint, err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf("cannot test the condition of %d: %v", b.id, err)
}
