package eval

import (
	"go/token"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/formula"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
)

// compiler is Evaluate over again, for a thread that is not there yet. Whatever it gives must agree with that, so
// where in doubt it gives nil.
type compiler struct {
	*Scope
	results []abi.Place // of the function, as $result
}

// Compile returns a condition as a formula, or nil. The scope must come from AtCode.
func (s *Scope) Compile(node syntax.Node, results ...abi.Place) *formula.Formula {
	return compiler{s, results}.truth(node)
}

func (c compiler) truth(node syntax.Node) *formula.Formula {
	word := c.scalar(node).word()
	if word == nil {
		return nil
	}
	if word.Kind == formula.Extend && word.X.Kind == formula.Binary && isTruth(word.X.Op) {
		return word.X
	}
	return word.Do(token.NEQ, formula.Number(0))
}

// scalar compiles an operand, and turns an array into a pointer.
func (c compiler) scalar(node syntax.Node) *symbolic { return c.decay(c.compile(node)) }

func (c compiler) decay(o *symbolic) *symbolic {
	if o != nil && o.Type.Is(types.Array) && c.Language() != debuginfo.Go {
		return c.inWord(types.PointerTo(o.Type.Underlying().Elem), o.address())
	}
	return o
}

func (c compiler) compile(node syntax.Node) *symbolic {
	o := c.dispatch(node)
	if o != nil && o.Type.Is(types.Reference) {
		return c.target(o)
	}
	return o
}

func (c compiler) dispatch(node syntax.Node) *symbolic {
	switch n := node.(type) {
	case *syntax.Integer, *syntax.Float, *syntax.Character, *syntax.String, *syntax.Sizeof, *syntax.Place:
		return c.fixed(node)
	case *syntax.Register:
		return c.register(n.Name)
	case *syntax.Name:
		return c.name(n)
	case *syntax.Unary:
		return c.unary(n)
	case *syntax.Binary:
		return c.binary(n)
	case *syntax.Member:
		return c.member(n)
	case *syntax.Index:
		return c.index(n)
	case *syntax.Cast:
		return c.cast(n)
	case *syntax.Call:
		return c.length(n)
	}
	return nil
}

// fixed returns a constant or a global. With no thread, whatever can be evaluated is the same every time.
func (c compiler) fixed(node syntax.Node) *symbolic {
	v, err := c.Evaluate(node)
	switch {
	case err != nil || v.Err != nil:
		return nil
	case v.InMemory:
		return &symbolic{Value: v, base: formula.Number(0)}
	}
	return &symbolic{Value: v}
}

func (c compiler) register(name string) *symbolic {
	if i, ok := resultIndex(name, len(c.results)); ok {
		return c.symbolicResult(c.results[i])
	}
	r, ok := registers[name]
	if !ok || r.number >= machine.RIP || r.offset != 0 {
		return nil
	}
	return c.inWord(r.as, registerFormula(r.number))
}

func (c compiler) name(n *syntax.Name) *symbolic {
	if !c.meansWhatItSeems(n.Text) {
		return nil
	}
	local := c.local(n.Text)
	if o := c.symbolicLocal(local); o != nil {
		return o
	}
	if !local.Valid() && c.Language() == debuginfo.CPlusPlus {
		if o := c.target(c.symbolicLocal(c.local("this"))).member(n.Text); o != nil {
			return o
		}
	}
	return c.fixed(n)
}

func (c compiler) member(n *syntax.Member) *symbolic {
	o := c.compile(n.X)
	if name, ok := n.X.(*syntax.Name); ok && (o == nil || o.Type.Is(types.Function)) {
		if c.local(name.Text).Valid() || !c.meansWhatItSeems(name.Text) {
			return nil
		}
		return c.fixed(n) // the dot may be part of a symbol: "main.total"
	}
	for o != nil && o.Type.Is(types.Pointer) {
		o = c.target(o)
	}
	if o == nil || o.Container() != nil {
		return nil
	}
	return o.member(n.Name)
}

func (c compiler) index(n *syntax.Index) *symbolic {
	o, i := c.compile(n.X), c.compile(n.At).word()
	if o == nil || i == nil {
		return nil
	}
	// C lets an index run past an array.
	checked := c.Language() == debuginfo.Go || o.Type.Underlying().Language == debuginfo.Rust
	items, ok := c.sequence(o)
	if !checked && (o.Type.Is(types.Array) || o.Type.Is(types.Pointer)) {
		first := c.target(c.decay(o))
		items, ok = sequence{start: first.address()}, first != nil
		if ok {
			items.elem = first.Type
		}
	}
	if !ok || items.elem.Size() == 0 {
		return nil
	}
	address := advance(items.start, i, items.elem.Size())
	if items.length != nil {
		address = address.Provided(i.Do(token.LSS, items.length))
	}
	return c.inMemory(items.elem, address)
}

func advance(start, count *formula.Formula, size uint64) *formula.Formula {
	if count.Kind == formula.Constant {
		return start.Plus(count.Number * size)
	}
	return start.Do(token.ADD, count.Do(token.MUL, formula.Number(size)))
}

// length compiles the calls that need no code to run.
func (c compiler) length(n *syntax.Call) *symbolic {
	var subject syntax.Node
	if method, ok := n.X.(*syntax.Member); ok && len(n.Arguments) == 0 && (method.Name == "len" || method.Name == "size" || method.Name == "length") {
		subject = method.X
	} else if function, ok := n.X.(*syntax.Name); ok && len(n.Arguments) == 1 && function.Text == "len" {
		subject = n.Arguments[0]
	}
	items, ok := c.sequence(c.compile(subject))
	switch {
	case !ok:
		return nil
	case c.Language() == debuginfo.Go:
		return c.inWord(types.Long, items.length)
	}
	return c.inWord(types.Size, items.length)
}

func (c compiler) cast(n *syntax.Cast) *symbolic {
	t, err := c.ResolveType(n.Type)
	o := c.scalar(n.X)
	switch {
	case err != nil || o == nil || c.Language() == debuginfo.Go:
		return nil
	case o.constant():
		return c.fixed(n)
	case t.Is(types.Pointer) && o.Type.Is(types.Pointer) && t.Underlying().Elem.Is(types.Struct) && o.Type.Underlying().Elem.Is(types.Struct) && c.Language() != debuginfo.C:
		return nil // it may move between a class and its base
	case t.Is(types.Pointer) || t.IsInteger() && !t.Is(types.Bool):
		return c.inWord(t, o.word())
	}
	return nil
}

func (c compiler) unary(n *syntax.Unary) *symbolic {
	o := c.compile(n.X)
	switch {
	case o == nil:
		return nil
	case o.constant():
		return c.fixed(n)
	case n.Op == "&":
		return c.inWord(types.PointerTo(o.Type), o.address())
	case n.Op == "*":
		return c.target(c.decay(o))
	case n.Op == "!" && (c.Language() != debuginfo.Rust || o.Type.Is(types.Bool)):
		return c.compare(token.EQL, o, &symbolic{Value: c.Word(types.Int, 0)})
	case n.Op == "-":
		return c.arithmetic(token.MUL, o, &symbolic{Value: c.minusOne()})
	case n.Op == "~":
		return c.arithmetic(token.XOR, o, &symbolic{Value: c.Word(types.Int, ^uint64(0))})
	}
	return nil
}
