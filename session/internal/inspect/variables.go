package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Variable is a node in a tree of values.
type Variable struct {
	Name, Type, Value string
	Expression        string // evaluates to it, and names it as a place; empty if nothing does
	Key               string // names the node from one stop to the next
	Argument          bool
	Absent            bool        // it is optimised out, or has no value here for another reason
	Span              engine.Span // the memory that holds it; empty if none does
	Pointer           engine.Addr // its value, if that is an address in mapped memory
	Children          int
	MayBeStale        bool // it is optimised Go, and may show a value that it has at another time

	path valuePath
}

// Caveat is what to say after the value, if anything.
func (v Variable) Caveat() string {
	if v.MayBeStale {
		return " (may be stale)"
	}
	return ""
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
			return nil, fmt.Errorf("%s is not in scope here", spelling.Escape(p.root))
		}
		value = named[p.shadowed]
	} else if value, err = evaluate(frame, p.root); err != nil {
		return nil, err
	}
	for _, n := range p.children {
		child := value.Children(n, 1)
		if len(child) == 0 {
			return nil, fmt.Errorf("that part of %s is gone", spelling.Escape(p.root))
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

func (s Scope) variable(value *symbols.Value, path valuePath, mayBeStale bool) Variable {
	v := Variable{
		Name: spelling.Escape(value.Name), Type: spelling.Escape(value.Type), Value: spelling.Escape(value.Text()), Expression: value.Expression,
		Key: path.key(), Argument: value.Argument, Absent: value.Absent(), Children: value.Len(), path: path,
		MayBeStale: mayBeStale && !value.Absent(),
	}
	if address, size, ok := value.Address(); ok {
		v.Span = engine.Span{Addr: engine.Addr(address), Len: size}
	}
	if number, err := value.Uint(); err == nil {
		if _, mapped := MappingAt(s.View().Mappings(), engine.Addr(number)); mapped {
			v.Pointer = engine.Addr(number)
		}
	}
	return v
}

// Locals returns the arguments and variables of the frame.
func (s Scope) Locals() ([]Variable, error) {
	var list []Variable
	seen, mayBeStale := map[string]int{}, s.stack.StaleTest(s.frame())
	for _, value := range s.frame().Locals() {
		list = append(list, s.variable(value, valuePath{root: value.Name, local: true, shadowed: seen[value.Name]}, mayBeStale(value.Name)))
		seen[value.Name]++
	}
	return list, nil
}

// Evaluate computes an expression in the frame.
func (s Scope) Evaluate(expression string) (Variable, error) { return s.Formatted(expression, "") }

func (s Scope) root(expression string) (*symbols.Value, valuePath, error) {
	path := valuePath{root: strings.TrimSpace(expression)}
	value, err := path.follow(s.frame())
	return value, path, s.stack.explain(err)
}

// Children returns up to count children of a variable from first on, as they are in the frame.
func (s Scope) Children(parent Variable, first, count int) ([]Variable, error) {
	value, err := parent.path.follow(s.frame())
	if err != nil {
		return nil, err
	}
	var list []Variable
	for n, child := range value.Children(first, count) {
		path := parent.path
		path.children = append(slices.Clip(path.children), first+n)
		list = append(list, s.variable(child, path, parent.MayBeStale))
	}
	return list, nil
}

// Address returns the memory that an expression means: the value of a pointer or number, else where the value is.
func (s Scope) Address(expression string) (engine.Addr, error) {
	value, _, err := s.root(expression)
	if err != nil {
		return 0, err
	}
	number, err := value.Uint()
	address, _, inMemory := value.Address()
	// A variable that holds a small integer is no pointer: its own bytes are meant.
	_, mapped := MappingAt(s.View().Mappings(), engine.Addr(number))
	if inMemory && (err != nil || !mapped && !value.IsPointer()) {
		return engine.Addr(address), nil
	}
	return engine.Addr(number), err
}
