package eval

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Evaluate computes an expression. It reads no more memory than it needs to find the result's place.
func (s *Scope) Evaluate(n syntax.Node) (value.Value, error) {
	v, err := s.evaluate(n)
	if err != nil {
		return v, errorAt(n, err)
	}
	return v.Referent(), nil
}

// blamed is an error that already says which part of the expression caused it.
type blamed struct{ error }

func (b blamed) Unwrap() error { return b.error }

func errorAt(n syntax.Node, err error) error {
	_, named := err.(*Undefined)
	if _, done := err.(blamed); done || named || err == nil {
		return err
	}
	return blamed{fmt.Errorf("%s: %w", n.Source(), err)}
}

func (s *Scope) evaluate(node syntax.Node) (value.Value, error) {
	switch n := node.(type) {
	case *syntax.Name:
		return s.lookup(n.Text)
	case *syntax.Register:
		return s.Register(n.Name)
	case *syntax.Integer:
		return s.Integer(s.literalType(n), n.Value), nil
	case *syntax.Float:
		if n.Single {
			return s.Float(types.Float32, n.Value), nil
		} else if s.Language() == debuginfo.Rust {
			return s.Float(types.UntypedFloat, n.Value), nil
		}
		return s.Float(types.Double, n.Value), nil
	case *syntax.Character:
		if n.Value > 0xff || s.Language() == debuginfo.Rust {
			return s.Word(types.Int, uint64(n.Value)), nil
		}
		return s.Word(types.Char, uint64(n.Value)), nil
	case *syntax.String:
		return s.Of(types.ArrayOf(types.Char, int64(len(n.Value)+1)), append([]byte(n.Value), 0)), nil
	case *syntax.Place:
		return s.At(types.Raw(n.Length), n.Address), nil
	case *syntax.Unary:
		return s.unary(n)
	case *syntax.Binary:
		return s.binary(n)
	case *syntax.Conditional:
		return s.conditional(n)
	case *syntax.Member:
		return s.member(n)
	case *syntax.Index:
		return s.index(n)
	case *syntax.Slice:
		return s.slice(n)
	case *syntax.Call:
		return s.call(n, nil)
	case *syntax.Cast:
		return s.cast(n)
	case *syntax.Sizeof:
		return s.sizeof(n)
	}
	return value.Value{}, errors.New("unsupported expression")
}

// literalType returns the first type that the suffix allows and the number fits.
func (s *Scope) literalType(n *syntax.Integer) *types.Type {
	if t := types.Builtin(n.Suffix); n.Suffix != "" && t != nil {
		return t
	}
	if n.Suffix == "" && s.Language() == debuginfo.Rust && fits(n.Value, types.Untyped) {
		return types.Untyped
	}
	unsigned := strings.Contains(n.Suffix, "u")
	// Rust and Go fit a literal to its use, so nothing there wraps at 32 bits just for being written down.
	long := strings.Contains(n.Suffix, "l") || s.Language() == debuginfo.Rust || s.Language() == debuginfo.Go
	for _, t := range []*types.Type{types.Int, types.Unsigned, types.Long, types.Size, types.Int128} {
		allowed := !(unsigned && t.Signed) && !(long && t.Size() < 8) && (t != types.Unsigned || unsigned || !n.Decimal)
		if allowed && fits(n.Value, t) {
			return t
		}
	}
	return types.Uint128
}

func fits(n *big.Int, t *types.Type) bool {
	return value.Wrap(n, t.Size()*8, t.Underlying().Signed).Cmp(n) == 0
}

// Decay turns an array or function into a pointer, and a smart pointer or atomic into what it holds.
func Decay(v value.Value) value.Value {
	v = v.Referent().Unwrap().Live()
	t := v.Type
	if t.Is(types.Array) {
		t = t.Underlying().Elem
	} else if !t.Is(types.Function) {
		return v
	}
	pointer := v.Process.Word(types.PointerTo(t), v.Address)
	pointer.Err = v.Err
	if v.Err == nil && !v.InMemory {
		pointer.Err = errNoAddress
	}
	return pointer
}

var errNoAddress = errors.New("it is not in memory, so it has no address")

// Truth returns a value as a condition.
func Truth(v value.Value) (bool, error) {
	if c := v.Container(); c != nil && c.Optional {
		return c.Len != 0, nil
	}
	x, err := Decay(v).Float()
	return x != 0, err
}

func (s *Scope) truth(n syntax.Node) (bool, error) {
	v, err := s.Evaluate(n)
	if err != nil {
		return false, err
	}
	b, err := Truth(v)
	return b, errorAt(n, err)
}

func (s *Scope) integer(n syntax.Node) (int64, error) {
	v, err := s.Evaluate(n)
	if err != nil {
		return 0, err
	}
	i, err := v.Unwrap().Uint()
	return int64(i), errorAt(n, err)
}

func (s *Scope) conditional(n *syntax.Conditional) (value.Value, error) {
	chosen, err := s.truth(n.If)
	if err != nil {
		return value.Value{}, err
	}
	taken, other := n.Else, n.Then
	if chosen {
		taken, other = other, taken
	}
	v, err := s.Evaluate(taken)
	if err != nil || !isNumber(v.Type) {
		return v, err
	}
	// The other arm has a say in the type, but must not run.
	quiet := *s
	quiet.Caller = nil
	if o, err := quiet.Evaluate(other); err == nil && isNumber(o.Type) {
		if own, t := promoted(v), commonType(v, o); own.Kind != t.Kind || own.Size() != t.Size() || own.Signed != t.Signed {
			return s.convert(v, t)
		}
	}
	return v, nil
}

func (s *Scope) sizeof(n *syntax.Sizeof) (v value.Value, err error) {
	if n.Type != nil {
		v.Type, err = s.ResolveType(n.Type)
	} else {
		v, err = s.Evaluate(n.X)
	}
	if err != nil {
		return v, err
	}
	if t := v.Type.Underlying(); t.Incomplete() || t.Kind == types.Array && t.Count < 0 {
		return v, fmt.Errorf("the size of %s is not known", v.Type)
	}
	return s.Word(types.Size, v.Type.Size()), nil
}

func (s *Scope) cast(n *syntax.Cast) (value.Value, error) {
	t, err := s.ResolveType(n.Type)
	if err != nil {
		return value.Value{}, err
	}
	v, err := s.castOperand(n.X, t)
	if err != nil || t.Is(types.Void) {
		return s.Of(t, nil), err
	}
	if t.Is(types.Reference) || t.Is(types.Struct) || t.Is(types.Array) {
		if t.Is(types.Reference) {
			t = t.Underlying().Elem
		}
		return convertObject(v, t, n.Reinterpret)
	}
	if v = Decay(v); t.Is(types.Pointer) && v.Type.Is(types.Pointer) {
		target := v.Target()
		if target.Address != 0 {
			target, err = convertObject(target, t.Underlying().Elem, n.Reinterpret)
		}
		return s.Word(t, target.Address), errors.Join(err, target.Err)
	}
	return s.convert(v, t)
}

// convertObject views an object as another type, moving between a class and its base as C++ does.
func convertObject(v value.Value, t *types.Type, reinterpret bool) (value.Value, error) {
	if reinterpret {
		return v.Part(t, 0), nil
	}
	if base, ok := v.Base(t); ok {
		return base, nil
	}
	base, ok := (&value.Process{Memory: nowhere}).At(t, 0).Base(v.Type)
	if !ok {
		return v.Part(t, 0), nil
	} else if base.Err != nil || !v.InMemory {
		return v, fmt.Errorf("cannot find the %s around this %s", t, v.Type)
	}
	return v.Process.At(t, v.Address-base.Address), v.Err
}

// convert changes one scalar to another.
func (s *Scope) convert(v value.Value, t *types.Type) (value.Value, error) {
	switch {
	case t.Is(types.Float):
		x, err := v.Float()
		if n, errInt := v.Int(); t.Size() == 4 && v.Type.IsInteger() && errInt == nil { // by way of a double it would be rounded twice
			single, _ := new(big.Float).SetInt(n).Float32()
			x = float64(single)
		}
		return s.Float(t, x), err
	case t.Is(types.Bool):
		b, err := Truth(v)
		return s.Bool(b), err
	case !t.IsInteger() && !t.Is(types.Pointer):
		return v, fmt.Errorf("cannot convert to %s", t)
	case v.Type.Is(types.Float):
		x, err := v.Float()
		if err != nil {
			return v, err
		} else if s.Language() == debuginfo.Rust {
			return s.Integer(t, saturated(x, t)), nil
		} else if x-x != 0 {
			return v, errors.New("it is not a finite number")
		}
		n, _ := big.NewFloat(x).Int(nil)
		return s.Integer(t, n), nil
	}
	n, err := v.Int()
	if err != nil {
		return v, err
	}
	return s.Integer(t, n), nil
}

// saturated is Rust's cast of a float: the nearest integer towards zero that a type has, and 0 for a NaN.
func saturated(x float64, t *types.Type) *big.Int {
	bits, least := uint(8*t.Size()), new(big.Int)
	if t.Underlying().Signed {
		bits--
		least.Lsh(big.NewInt(-1), bits)
	}
	switch limit := math.Ldexp(1, int(bits)); {
	case math.IsNaN(x):
		return new(big.Int)
	case x >= limit:
		return new(big.Int).Not(new(big.Int).Lsh(big.NewInt(-1), bits))
	case x <= -limit || x < 0 && least.Sign() == 0:
		return least
	}
	n, _ := big.NewFloat(x).Int(nil)
	return n
}
