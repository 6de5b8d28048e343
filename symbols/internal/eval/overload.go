package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// fit ranks how an argument suits a parameter, best first, much as C++ does.
type fit int

const (
	exactFit  fit = iota
	qualified     // a const is added, or a temporary is bound to a reference that is not for temporaries
	widened
	converted
	constructed // a string or slice is made of it
	forced      // the language would want a cast
	misfit
)

func sameType(a, b *types.Type) bool {
	a, b = a.Underlying(), b.Underlying()
	switch {
	case a.Kind != b.Kind:
		return false
	case a.Kind == types.Pointer || a.Kind == types.Reference || a.Kind == types.Array:
		return a.Size() == b.Size() && sameType(a.Elem, b.Elem)
	case a.Kind == types.Struct || a.Kind == types.Enum:
		return a.Name == b.Name && (a.Size() == b.Size() || a.Incomplete() || b.Incomplete())
	}
	return a.Size() == b.Size() && a.Signed == b.Signed && strings.Contains(a.Name, "long long") == strings.Contains(b.Name, "long long")
}

func isConst(t *types.Type) bool {
	for ; t.Kind == types.Typedef || t.Kind == types.Qualified; t = t.Elem {
		if t.Kind == types.Qualified && t.Name == "const" {
			return true
		}
	}
	return false
}

func isNumber(t *types.Type) bool { return t.IsInteger() || t.Is(types.Float) }

// isText reports whether a value is a literal, or any other C string.
func isText(v value.Value) bool {
	t := v.Type.Underlying()
	return (t.Kind == types.Array || t.Kind == types.Pointer) && t.Elem.Is(types.Character) && t.Elem.Size() == 1
}

func template(t *types.Type) string {
	return strings.Replace(names.Plain(t.Underlying().Name), "__cxx11::", "", 1)
}

// isSlice reports whether a type is Rust's &str or &[T].
func isSlice(t *types.Type) bool {
	fields := t.Layout().Fields
	return t.Underlying().Language == debuginfo.Rust && len(fields) == 2 && fields[0].Name == "data_ptr" && fields[1].Name == "length"
}

// elements returns the run of memory that an array, string or vector has, or that Rust's reference to one leads to.
func elements(v value.Value) (first value.Value, count uint64, ok bool) {
	if t := v.Type.Underlying(); t.Kind == types.Pointer && t.Language == debuginfo.Rust {
		v = v.Target()
	}
	if t := v.Type.Underlying(); t.Kind == types.Array && t.Count >= 0 {
		return v.Element(0), uint64(t.Count), v.InMemory
	} else if c := v.Container(); c != nil && c.Err == nil && c.Contiguous {
		return c.At(0), c.Len, true
	}
	return v, 0, false
}

func fitsSlice(v value.Value, slice *types.Type) bool {
	elem := slice.Layout().Fields[0].Type.Underlying().Elem
	first, _, ok := elements(v)
	return elem != nil && (isText(v) && elem.Size() == 1 || ok && sameType(first.Type, elem))
}

func fitOf(v value.Value, t *types.Type) fit {
	switch u := t.Underlying(); {
	case u.Kind == types.Reference:
		return referenceFit(v, t)
	case u.Kind == types.Pointer:
		return pointerFit(v, u)
	case sameType(v.Type, t):
		return exactFit
	case u.Kind == types.Struct:
		return classFit(v, t)
	}
	switch v = Decay(v); {
	case !isNumber(t):
	case v.Type.Is(types.Pointer) && t.Is(types.Bool):
		return converted
	case v.Type.Is(types.Pointer) && t.IsInteger(), isNumber(v.Type) && t.Is(types.Enum):
		return forced
	case isNumber(v.Type) && sameType(promotedArgument(v), t):
		return widened
	case v.Type.IsInteger() && t.IsInteger() && t.Underlying().Language == debuginfo.Rust: // its literals take any integer type
		return widened
	case isNumber(v.Type):
		return converted
	}
	return misfit
}

func referenceFit(v value.Value, t *types.Type) fit {
	elem, forTemporaries := t.Underlying().Elem, strings.HasSuffix(t.Underlying().String(), "&&")
	f := fitOf(v, elem)
	isVariable := v.InMemory && (f == exactFit || elem.Is(types.Struct) && f == converted)
	switch {
	case forTemporaries && isVariable, !forTemporaries && !isConst(elem) && (!isVariable || isConst(v.Type)):
		return max(f, forced)
	case !forTemporaries && isConst(elem) && !isConst(v.Type):
		return max(f, qualified)
	}
	return f
}

// takesAddress reports whether an object is given where a pointer to it is wanted, as for a method.
func takesAddress(v value.Value, pointer *types.Type) bool {
	elem := pointer.Underlying().Elem
	_, isBase := v.Base(elem)
	return !v.Type.Is(types.Pointer) && (v.Type.Is(types.Struct) || pointer.Underlying().Language == debuginfo.Rust) && (sameType(v.Type, elem) || isBase)
}

func pointerFit(v value.Value, t *types.Type) fit {
	pointee := v.Type
	if !takesAddress(v, t) {
		if v = Decay(v); v.Type.IsInteger() {
			return forced
		} else if !v.Type.Is(types.Pointer) {
			return misfit
		}
		pointee = v.Type.Underlying().Elem
	}
	_, isBase := v.Process.At(pointee, 0).Base(t.Elem)
	switch same := sameType(pointee, t.Elem); {
	case same && isConst(pointee) == isConst(t.Elem):
		return exactFit
	case same && isConst(t.Elem):
		return qualified
	case isBase || t.Elem.Is(types.Void):
		return converted
	}
	return forced
}

func classFit(v value.Value, t *types.Type) fit {
	_, _, isRun := elements(v)
	if _, isBase := v.Base(t); isBase {
		return converted
	}
	switch name := template(t); {
	case isSlice(t) && fitsSlice(v, t), name == "std::basic_string" && isText(v), name == "std::basic_string_view" && (isText(v) || isRun && v.IsString()):
		return constructed
	}
	return misfit
}

// promotedArgument returns the type that C gives an argument for which there is no parameter.
func promotedArgument(v value.Value) *types.Type {
	switch t := Decay(v).Type; {
	case t.Is(types.Float) && t.Size() < 8:
		return types.Double
	case t.IsInteger() && t.Size() < 4, t.Is(types.Enum) && t.Size() == 4:
		return types.Int
	default:
		return t
	}
}

// fits ranks each argument, or fails for the first that cannot be passed.
func (c callee) fits(arguments []value.Value) ([]fit, error) {
	if want := len(c.written()); len(arguments) < want || len(arguments) > want && !c.variadic {
		return nil, fmt.Errorf("%v takes %d, and was given %d arguments", c, want, len(arguments))
	}
	var all []fit
	for i, v := range arguments {
		f := forced
		if i < len(c.written()) {
			f = fitOf(v, c.written()[i])
		}
		if f == misfit {
			return nil, fmt.Errorf("argument %d of %v cannot be of type %s", i+1, c, v.Type)
		}
		all = append(all, f)
	}
	return all, nil
}

// objectFit ranks the object of a method.
func (c callee) objectFit() fit {
	if c.receiver == nil || len(c.parameters) == 0 {
		return exactFit
	}
	return fitOf(*c.receiver, c.parameters[0])
}

// choose returns the overload that no other beats for any argument.
func choose(candidates []callee, arguments []value.Value) (callee, error) {
	type viable struct {
		callee
		fits []fit
	}
	var all []viable
	for _, c := range candidates {
		fits, err := c.fits(arguments)
		if err == nil {
			all = append(all, viable{c, fits})
		} else if len(candidates) == 1 {
			return c, err
		}
	}
	// A twin differs only in whether its object is const, or is another copy of the same function. One that has code will do.
	slices.SortStableFunc(all, func(a, b viable) int { return a.twinRank() - b.twinRank() })
	for _, a := range all {
		if !slices.ContainsFunc(all, func(b viable) bool { return a.String() != b.String() && !beats(a.fits, b.fits) }) {
			return a.callee, nil
		}
	}
	if len(all) == 0 {
		return callee{}, fmt.Errorf("no overload takes these arguments: there are %s", listCallees(candidates))
	}
	candidates = nil
	for _, a := range all {
		candidates = append(candidates, a.callee)
	}
	return callee{}, fmt.Errorf("it is ambiguous; cast the arguments, or qualify the name, to choose among %s", listCallees(candidates))
}

func (c callee) twinRank() int {
	if c.entry == 0 && !c.virtual {
		return int(misfit) + 1
	}
	return int(c.objectFit())
}

func beats(a, b []fit) bool {
	for i := range a {
		if a[i] > b[i] {
			return false
		}
	}
	return !slices.Equal(a, b)
}

func listCallees(all []callee) string {
	const most = 6
	var listed []string
	for _, c := range all {
		listed = append(listed, c.String())
	}
	slices.Sort(listed)
	if listed = slices.Compact(listed); len(listed) > most {
		listed = append(listed[:most], "...")
	}
	return strings.Join(listed, ", ")
}
