package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols"
)

// Variable is a node in a tree of values.
type Variable struct {
	Name, Type, Value string
	Expression        string // evaluates to it, and names it as a place; empty if nothing does
	Key               string // names the node from one stop to the next
	Argument          bool
	Span              Span // the memory that holds it; empty if none does
	Pointer           Addr // its value, if that is an address in mapped memory
	Children          int

	path valuePath
}

// valuePath is the way to a value. A value itself cannot be kept, since it dies when the replay moves.
type valuePath struct {
	root     string // an expression, or the name of a local variable
	local    bool
	shadowed int // how many locals of the same name come before it
	children []int
}

func (p valuePath) key() string {
	if p.local {
		return fmt.Sprintf("local %s#%d%v", p.root, p.shadowed, p.children)
	}
	return fmt.Sprintf("expression %s%v", p.root, p.children)
}

func (p valuePath) follow(frame *symbols.Frame) (value *symbols.Value, err error) {
	if p.local {
		named := slices.DeleteFunc(slices.Clone(frame.Locals()), func(v *symbols.Value) bool { return v.Name != p.root })
		if p.shadowed >= len(named) {
			return nil, fmt.Errorf("%s is not in scope here", Escape(p.root))
		}
		value = named[p.shadowed]
	} else if value, err = evaluate(frame, p.root); err != nil {
		return nil, err
	}
	for _, n := range p.children {
		child := value.Children(n, 1)
		if len(child) == 0 {
			return nil, fmt.Errorf("that part of %s is gone", Escape(p.root))
		}
		value = child[0]
	}
	return value, nil
}

func evaluate(frame *symbols.Frame, text string) (*symbols.Value, error) {
	expression, err := symbols.Parse(text)
	if err != nil {
		return nil, err
	}
	return frame.Evaluate(expression)
}

func (s *Session) variable(value *symbols.Value, path valuePath) Variable {
	v := Variable{
		Name: Escape(value.Name), Type: Escape(value.Type), Value: Escape(value.Text()), Expression: value.Expression,
		Key: path.key(), Argument: value.Argument, Children: value.Len(), path: path,
	}
	if address, size, ok := value.Address(); ok {
		v.Span = Span{Addr: Addr(address), Len: size}
	}
	if number, err := value.Uint(); err == nil {
		if _, mapped := mappingAt(s.replay.View().Mappings(), Addr(number)); mapped {
			v.Pointer = Addr(number)
		}
	}
	return v
}

// Locals returns the arguments and variables of the selected frame.
func (s *Session) Locals(ctx context.Context) ([]Variable, error) {
	return inFrame(ctx, s, func(frame *symbols.Frame) ([]Variable, error) {
		var list []Variable
		seen := map[string]int{}
		for _, value := range frame.Locals() {
			list = append(list, s.variable(value, valuePath{root: value.Name, local: true, shadowed: seen[value.Name]}))
			seen[value.Name]++
		}
		return list, nil
	})
}

// Evaluate computes an expression in the selected frame.
func (s *Session) Evaluate(ctx context.Context, expression string) (Variable, error) {
	return inFrame(ctx, s, func(frame *symbols.Frame) (Variable, error) {
		path := valuePath{root: strings.TrimSpace(expression)}
		value, err := path.follow(frame)
		if err != nil {
			return Variable{}, err
		}
		return s.variable(value, path), nil
	})
}

// Children returns up to count children of a variable from first on, as they are now in the selected frame.
func (s *Session) Children(ctx context.Context, parent Variable, first, count int) ([]Variable, error) {
	return inFrame(ctx, s, func(frame *symbols.Frame) ([]Variable, error) {
		value, err := parent.path.follow(frame)
		if err != nil {
			return nil, err
		}
		var list []Variable
		for n, child := range value.Children(first, count) {
			path := parent.path
			path.children = append(slices.Clip(path.children), first+n)
			list = append(list, s.variable(child, path))
		}
		return list, nil
	})
}

// Address returns the memory that an expression means: the value of a pointer or number, else where the value is.
func (s *Session) Address(ctx context.Context, expression string) (Addr, error) {
	return inFrame(ctx, s, func(frame *symbols.Frame) (Addr, error) {
		value, err := evaluate(frame, expression)
		if err != nil {
			return 0, err
		}
		number, err := value.Uint()
		address, _, inMemory := value.Address()
		// A variable that holds a small integer is no pointer: its own bytes are meant.
		_, mapped := mappingAt(s.replay.View().Mappings(), Addr(number))
		if inMemory && (err != nil || !mapped && !strings.HasPrefix(value.Text(), "0x")) {
			return Addr(address), nil
		}
		return Addr(number), err
	})
}
