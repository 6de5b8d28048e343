package inspect

import (
	"fmt"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Formatted is Evaluate with the value in one of gdb's formats, or as usual if that is empty.
func (s Scope) Formatted(expression, format string) (Variable, error) {
	value, path, err := s.root(expression)
	if err != nil {
		return Variable{}, err
	}
	v := s.variable(value, path, s.stack.StaleTest(s.frame())(expression))
	if format != "" {
		v.Value, err = value.Formatted(format)
	}
	return v, err
}

// Keep gives an expression's value a name, for the rest of the session.
func (s Scope) Keep(name, expression string) error {
	parsed, err := symbols.Parse(expression)
	if err != nil {
		return err
	}
	return s.stack.explain(s.frame().Keep(name, parsed))
}

// DescribeType defines a type, or that of an expression.
func (s Scope) DescribeType(text string) (string, error) {
	description, err := s.frame().DescribeType(text)
	return description, s.stack.explain(err)
}

// explain adds to the error for an unknown name which frame has a variable of that name, if one does.
func (k *Stack) explain(err error) error {
	name, undefined := symbols.UndefinedName(err)
	if !undefined {
		return err
	}
	n := k.Find(0, func(f *symbols.Frame) bool { return f.Declares(name) })
	if n < 0 {
		return err
	}
	return fmt.Errorf("frame %d (%s) has a variable %q, but %w", n, spelling.Escape(k.Frame(n).Function), name, err)
}
