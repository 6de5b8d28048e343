package inspect

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// outermost returns the offsets of the bytes that are outside brackets and quotes.
func outermost(text string) []int {
	var offsets []int
	depth, quote := 0, byte(0)
	for n := 0; n < len(text); n++ {
		switch c := text[n]; {
		case quote != 0 && c == '\\':
			n++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case strings.IndexByte("\"'`", c) >= 0 && strings.IndexByte(text[n+1:], c) >= 0:
			quote = c
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth--
		case depth == 0:
			offsets = append(offsets, n)
		}
	}
	return offsets
}

// SplitArguments splits text at the commas that are outside brackets and quotes, as the log command does.
func SplitArguments(text string) []string {
	var parts []string
	start := 0
	for _, n := range outermost(text) {
		if text[n] == ',' {
			parts, start = append(parts, strings.TrimSpace(text[start:n])), n+1
		}
	}
	return append(parts, strings.TrimSpace(text[start:]))
}

// SplitCondition cuts "SUBJECT if CONDITION".
func SplitCondition(text string) (subject, condition string, err error) {
	for _, n := range outermost(text) {
		rest, ok := strings.CutPrefix(text[n:], "if")
		if !ok || n > 0 && text[n-1] != ' ' && text[n-1] != '\t' || rest != "" && !strings.ContainsAny(rest[:1], " \t(") {
			continue
		}
		if condition = strings.TrimSpace(rest); condition == "" {
			return "", "", errors.New("`if` needs a condition after it")
		}
		return strings.TrimSpace(text[:n]), condition, nil
	}
	return strings.TrimSpace(text), "", nil
}

// ParseCondition returns nil for an empty condition.
func ParseCondition(text string) (*symbols.Expression, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	return symbols.Parse(text)
}

// CompileCondition has the replayed program test a breakpoint's condition itself, if that needs no debugger.
func CompileCondition(program *symbols.Program, pc uint64, hidden int, condition *symbols.Expression) engine.Condition {
	if condition == nil {
		return engine.Condition{}
	}
	t := TermOf(program.Compile(pc, hidden, condition))
	return engine.Condition{If: t, Ask: t == nil}
}

// CompileCondition does the same for a watch. The writer may be any code, so only fixed addresses will do.
func (p *Place) CompileCondition(condition *symbols.Expression) (engine.Condition, error) {
	if condition == nil {
		return engine.Condition{}, nil
	}
	if p.Stack != nil || p.Span.Len == 0 {
		return engine.Condition{Ask: true}, nil
	}
	if own, ok := p.ownComparison(condition.String()); ok {
		t, err := own.Term()
		return engine.Condition{If: t}, err
	}
	if f := p.program.Compile(p.pc, 0, condition); !Uses(f, IsRegister) {
		t := TermOf(f)
		return engine.Condition{If: t, Ask: t == nil}, nil
	}
	return engine.Condition{Ask: true}, nil
}

var (
	againstConstant = regexp.MustCompile(`^\s*(==|!=|<=|>=|<|>)\s*(-?[0-9][0-9a-fA-Fx]*|NULL|nullptr|nil)\s*$`)
	relationOf      = map[string]engine.Relation{
		"==": engine.Equal, "!=": engine.NotEqual, "<": engine.Less, "<=": engine.LessOrEqual,
		">": engine.Greater, ">=": engine.GreaterOrEqual,
	}
)

// ownComparison recognises "PLACE == 5". There PLACE means the watched bytes, wherever its expression leads later.
func (p *Place) ownComparison(condition string) (engine.Comparison, bool) {
	rest, ok := strings.CutPrefix(condition, p.Text)
	parts := againstConstant.FindStringSubmatch(rest)
	signed, integer := p.integer()
	if !ok || parts == nil || !integer {
		return engine.Comparison{}, false
	}
	c := engine.Comparison{
		Operand: engine.Operand{
			Register: engine.NoRegister, InMemory: true, Offset: int64(p.Span.Addr), Size: int(p.Span.Len), Signed: signed,
		},
		Relation: relationOf[parts[1]],
	}
	var err error
	bits := 8 * c.Operand.Size
	switch {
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

// integer reports whether the place is an integer or pointer that one instruction can compare.
func (p *Place) integer() (signed, ok bool) {
	signed, ok = p.value.Integer()
	return signed, ok && slices.Contains([]uint64{1, 2, 4, 8}, p.Span.Len)
}
