package eval

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

var nowhere machine.Nowhere

// maxIndirection bounds how many pointers and wrappers "." looks through.
const maxIndirection = 8

// inward takes one step from a pointer or wrapper towards what it holds.
func inward(v value.Value) (value.Value, bool) {
	if v.Type.Is(types.Pointer) {
		return v.Live().Target().Defined(), true
	}
	inner := v.Unwrap()
	return inner, inner.Type != v.Type || inner.Err != v.Err
}

// innermost returns what is inside all the pointers and wrappers, if it can be reached.
func innermost(v value.Value) (value.Value, bool) {
	for range maxIndirection {
		inner, wrapped := inward(v)
		if !wrapped {
			return v, true
		}
		v = inner
	}
	return v, false
}

// member takes "." and "->" alike, since what is on the left says which was meant.
func (s *Scope) member(n *syntax.Member) (value.Value, error) {
	if e := s.captured(n); e.Valid() {
		return s.variable(s.module, e), nil
	}
	v, err := s.Evaluate(n.X)
	if name, ok := n.X.(*syntax.Name); ok && (err != nil || v.Type.Is(types.Function)) {
		// The dot may be part of a symbol: "main.total", "count.0".
		if whole, again := s.lookup(name.Text + "." + n.Name); again == nil || err == nil {
			return whole, again
		}
	}
	if err != nil {
		return v, err
	}
	found, ok := memberOf(v, n.Name)
	if !ok {
		return s.noMember(found, n.Name)
	}
	return found, nil
}

// memberOf looks for a member through pointers and wrappers. If there is none, it returns what it came to.
func memberOf(v value.Value, name string) (value.Value, bool) {
	// As in Rust itself, the private members of a wrapper do not hide those of what it holds.
	if held, ok := innermost(v); ok && held.Err == nil && held.Type.Underlying().Language == debuginfo.Rust {
		if member, ok := held.Member(name); ok {
			return member, true
		}
	}
	for steps, more := 0, true; more && steps < maxIndirection; steps++ {
		if member, ok := v.Member(name); ok {
			return member, true
		}
		if member, ok := v.Dynamic().Member(name); ok {
			return member, true
		}
		v, more = inward(v)
	}
	return v.Dynamic(), false
}

// noMember tries a static member, and otherwise explains.
func (s *Scope) noMember(v value.Value, name string) (value.Value, error) {
	if e := v.Static(name); e.Valid() {
		return s.lookup("::" + debuginfo.QualifiedName(e))
	}
	if v.Type.Incomplete() {
		return v, fmt.Errorf("the members of %s are not in the debug information", v.Type)
	}
	if v.Err != nil && v.Container() != nil {
		return v, v.Err
	}
	return v, fmt.Errorf("%s has no member %q%s", v.Type, name, names.Suggest(name, v.MemberNames()))
}

// collection evaluates something to be indexed or measured. Rust does that through references.
func (s *Scope) collection(n syntax.Node) (value.Value, *value.Container, error) {
	v, err := s.Evaluate(n)
	if err != nil {
		return v, nil, err
	}
	for range maxIndirection {
		v = v.Unwrap()
		t := v.Type.Underlying()
		if c := v.Container(); c != nil && c.Shape == value.Wrapper {
			continue
		}
		if t.Kind != types.Pointer || t.Language != debuginfo.Rust || !t.Elem.Is(types.Array) && v.Target().Container() == nil {
			break
		}
		v = v.Target()
	}
	c := v.Container()
	if t := v.Type.Underlying(); t.Kind == types.Array && t.Count >= 0 {
		c = &value.Container{Len: uint64(t.Count), At: v.Element, Contiguous: v.InMemory}
	}
	if c != nil {
		err = c.Err
	}
	return v, c, errorAt(n, err)
}

func (s *Scope) index(n *syntax.Index) (value.Value, error) {
	v, c, err := s.collection(n.X)
	if err != nil {
		return v, err
	}
	if c != nil && c.Shape == value.Map {
		return s.entry(c, n.At)
	}
	i, err := s.integer(n.At)
	t := v.Type.Underlying()
	switch {
	case err != nil:
		return v, err
	case c != nil && uint64(i) < c.Len:
		return c.At(uint64(i)), nil
	case c != nil && (t.Kind != types.Array || t.Language == debuginfo.Rust || !v.InMemory):
		return v, fmt.Errorf("index %d is out of range: the length is %d", i, c.Len)
	}
	// C lets an index run past an array, which is often the very thing to look at.
	if v = Decay(v); !v.Type.Is(types.Pointer) {
		return v, fmt.Errorf("a value of type %s cannot be indexed", v.Type)
	} else if v.Type.Lone {
		return v, errLone
	}
	target := v.Target()
	if target.Size() == 0 {
		return v, fmt.Errorf("the size of %s is not known", target.Type)
	}
	return target.Part(target.Type, uint64(i)*target.Size()), nil
}

func (s *Scope) entry(c *value.Container, key syntax.Node) (value.Value, error) {
	const maxSearched = 1 << 20
	wanted, err := s.Evaluate(key)
	if err != nil {
		return wanted, err
	}
	for i := range min(c.Len, maxSearched) {
		key, item := c.Entry(i)
		if same, err := s.compare("==", key, wanted); same || err != nil {
			return item, cmp.Or(key.Err, err)
		}
	}
	if c.Len > maxSearched {
		return wanted, fmt.Errorf("the key is not among the first %d", maxSearched)
	}
	return wanted, errors.New("the key is not in the map")
}

func (s *Scope) slice(n *syntax.Slice) (value.Value, error) {
	v, c, err := s.collection(n.X)
	if err != nil {
		return v, err
	} else if c == nil || !c.Contiguous {
		return v, fmt.Errorf("a value of type %s cannot be sliced", v.Type)
	}
	bounds := [2]int64{0, int64(c.Len)}
	for i, bound := range []syntax.Node{n.Low, n.High} {
		if bound != nil {
			if bounds[i], err = s.integer(bound); err != nil {
				return v, err
			}
		}
	}
	if bounds[0] < 0 || bounds[0] > bounds[1] || uint64(bounds[1]) > c.Len {
		return v, fmt.Errorf("%d..%d is out of range: the length is %d", bounds[0], bounds[1], c.Len)
	}
	first := c.At(uint64(bounds[0]))
	if c.Shape == value.Text {
		first.Type = types.Char
	}
	return first.Part(types.ArrayOf(first.Type, bounds[1]-bounds[0]), 0), nil
}

// call answers the few calls that need no code to run, and runs the rest. as is the type of a cast round it, or nil.
func (s *Scope) call(n *syntax.Call, as *types.Type) (value.Value, error) {
	if v, ok := s.accessor(n); ok {
		return v, nil
	}
	var name string
	var subject syntax.Node
	if method, ok := n.X.(*syntax.Member); ok && len(n.Arguments) == 0 {
		name, subject = method.Name, method.X
	} else if function, ok := n.X.(*syntax.Name); ok && len(n.Arguments) == 1 {
		name, subject = function.Text, n.Arguments[0]
	}
	empty := name == "empty" || name == "is_empty"
	if !empty && name != "len" && name != "size" && name != "length" || len(n.Arguments) == 1 && s.hasFunction(name) {
		return s.invoke(n, as)
	}
	v, c, err := s.collection(subject)
	if err == nil && v.Type.Is(types.Pointer) {
		c = v.Target().Container()
	}
	switch {
	case err != nil:
		return v, err
	case c == nil && (len(n.Arguments) == 0 || len(s.functionsNamed(name)) > 0):
		return s.invoke(n, as)
	case c == nil:
		return v, fmt.Errorf("a value of type %s has no known length", v.Type)
	case empty:
		return s.Bool(c.Len == 0), c.Err
	}
	return s.Word(types.Size, c.Len), c.Err
}
