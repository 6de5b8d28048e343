package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/spelling"
)

// DescribeType defines a type, or that of an expression, in lines that give each field's offset and size.
func (f *Frame) DescribeType(text string) (description string, err error) {
	defer f.stack.program.cache.guard(&err)
	t, err := f.typeOf(strings.TrimSpace(text))
	if err != nil {
		return "", err
	}
	lines := t.Describe()
	for i, line := range lines {
		lines[i] = spelling.Escape(line)
	}
	return strings.Join(lines, "\n"), nil
}

func (f *Frame) typeOf(text string) (*types.Type, error) {
	scope := f.scope()
	if scope.Language() == debuginfo.Go && !scope.Declares(text) {
		if t := cmp.Or(scope.GoType(text), scope.GoType(scope.GoPackage()+"."+text)); t != nil {
			return t, nil
		}
	}
	expanded, _ := scope.Expand(text) // evaluation reports any error
	name, certain := syntax.ParseType(expanded)
	if certain {
		return scope.ResolveType(name)
	}
	t, err := f.typeOfExpression(text)
	if err == nil {
		return t, nil
	}
	if t := scope.NamedType(expanded); t != nil {
		return t, nil
	}
	if _, unparsed := errors.AsType[*syntax.Error](err); unparsed && name != nil {
		return scope.ResolveType(name)
	}
	return nil, err
}

func (f *Frame) typeOfExpression(text string) (*types.Type, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	v, err := f.evaluate(e)
	if err != nil {
		return nil, err
	}
	if native, ok := v.content.(nativeContent); ok {
		return native.value.Type, nil
	}
	if t := f.scope().GoType(v.Type); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%s has the type %s, which the debug information does not describe", text, v.Type)
}
