package eval

import (
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// accessors are the methods of wrappers that need no code to run. Each says whether it applies to this one.
var accessors = map[string]func(wrapper value.Value, c *value.Container) (value.Value, bool){
	"get":   held,
	"value": held,
	"load":  held,
	"has_value": func(wrapper value.Value, c *value.Container) (value.Value, bool) {
		return wrapper.Process.Bool(c.Len != 0), c.Optional
	},
	"index": func(wrapper value.Value, c *value.Container) (value.Value, bool) {
		if c.Index == nil {
			return wrapper, false
		}
		return wrapper.Process.Word(types.Size, *c.Index), true
	},
}

// held is what a wrapper holds. In Rust a method of a smart pointer is one of its target.
func held(wrapper value.Value, c *value.Container) (value.Value, bool) {
	return wrapper.Unwrap(), !c.Owner || wrapper.Type.Underlying().Language != debuginfo.Rust
}

// accessor answers a call such as "p.get()", if it is one of a wrapper's accessors.
func (s *Scope) accessor(n *syntax.Call) (value.Value, bool) {
	method, ok := n.X.(*syntax.Member)
	if !ok || len(n.Arguments) > 0 || accessors[method.Name] == nil {
		return value.Value{}, false
	}
	v, err := s.Evaluate(method.X)
	if err != nil {
		return v, false
	}
	if method.Arrow || v.Type.Is(types.Pointer) {
		if v, err = dereference(v); err != nil {
			return v, false
		}
	}
	c := v.Container()
	if c == nil || c.Shape != value.Wrapper {
		return v, false
	}
	return accessors[method.Name](v, c)
}
