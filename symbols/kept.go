package symbols

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Keep evaluates an expression, and makes "$name" its result in every frame of every Program of the Cache.
// What the result shows stays as it is now. A pointer leads to the memory of the frame in which it is used.
func (f *Frame) Keep(name string, e *Expression) (err error) {
	cache := f.stack.program.cache
	defer cache.guard(&err)
	if !syntax.IsIdentifier(name) || eval.IsReserved(name) {
		return fmt.Errorf("$%s cannot be assigned: a recording cannot be changed, and a kept value needs a name of its own", name)
	}
	v, err := f.Evaluate(e)
	if err != nil {
		return err
	}
	native, err := f.native(v)
	if err == nil {
		native, err = native.Keep()
	}
	if err != nil {
		return fmt.Errorf("cannot keep %s: %w", e.text, err)
	}
	cache.kept.Store(name, native)
	return nil
}

func (f *Frame) native(v *Value) (value.Value, error) {
	switch content := v.content.(type) {
	case nativeContent:
		return content.value, nil
	case goContent:
		if native, ok := content.Native(f.scope().GoType); ok {
			return native, nil
		}
	}
	return value.Value{}, cmp.Or(v.content.problem(), fmt.Errorf("of Go's values only numbers, pointers and short strings can be, and this is a %s", v.Type))
}

func (c *Cache) keptValue(name string) (value.Value, bool) {
	kept, _ := c.kept.Load(name)
	v, ok := kept.(value.Value)
	return v, ok
}

var dollarName = regexp.MustCompile(`\$\w+`)

// namesKept reports whether an expression may use a kept value.
func namesKept(text string) bool {
	return slices.ContainsFunc(dollarName.FindAllString(text, -1), func(name string) bool { return !eval.IsReserved(name[1:]) })
}
