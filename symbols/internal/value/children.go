package value

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/types"
)

// Child is a part of a value, as a tree of variables shows it.
type Child struct {
	Value
	Name string
	// Path is an expression for the child, or "". If Partial, it is only good for reaching the child's members.
	Path    string
	Partial bool
}

// Operand puts an expression in parentheses unless a postfix operator can follow it as it is.
func Operand(path string) string {
	depth := 0
	for _, c := range strings.ReplaceAll(path, "->", ".") {
		switch {
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case depth == 0 && (strings.ContainsRune(" +-*/%&|^~!<>=?@", c) || path[0] == '(' && !strings.ContainsAny(path[1:], ".[")):
			return "(" + path + ")"
		}
	}
	if strings.HasPrefix(path, "(") && !strings.HasPrefix(path, "(*") {
		return "(" + path + ")" // it may be a cast
	}
	return path
}

// Extend returns prefix, path and suffix joined, or "" if there is no path.
func Extend(prefix, path, suffix string) string {
	if path == "" {
		return ""
	}
	return prefix + Operand(path) + suffix
}

// Children returns how many parts a value has, and a way to get each. Path is the value's own expression.
func (v Value) Children(path string) (uint64, func(i uint64) Child) {
	v, dot := v.Referent(), "."
	for range maxNesting {
		inner := v.Unwrap()
		if inner.Type == v.Type && inner.Err == v.Err {
			break
		}
		v = inner
	}
	if v.Type.Is(types.Pointer) {
		target := v.Target()
		if target.Err != nil || target.InMemory && target.Address == 0 || target.Size() == 0 {
			return 0, nil
		}
		if !target.Type.Is(types.Struct) || target.Container() != nil {
			return 1, func(uint64) Child { return Child{Value: target, Name: "*", Path: Extend("*", path, "")} }
		}
		v, dot = target, "->"
	}
	static := v
	v = v.Dynamic()
	switch c := v.Container(); {
	case v.Err != nil || c != nil && c.Err != nil:
		return 0, nil
	case c != nil && c.Shape == Map:
		return c.Len, func(i uint64) Child { return entryChild(c, i, path) }
	case c != nil:
		return c.Len, func(i uint64) Child { return elementChild(c.At(i), i, path) }
	case v.Type.Is(types.Array):
		return uint64(max(v.Type.Underlying().Count, 0)), func(i uint64) Child { return elementChild(v.Element(i), i, path) }
	case v.Type.Is(types.Bytes):
		return v.Size(), func(i uint64) Child { return rawChild(v, i) }
	case len(v.Type.Layout().Variants) > 0:
		v = v.Variant()
	}
	fields := shownFields(v.Type)
	return uint64(len(fields)), func(i uint64) Child { return v.fieldChild(fields[i], static, path, dot) }
}

func elementChild(element Value, i uint64, path string) Child {
	name := fmt.Sprintf("[%d]", i)
	return Child{Value: element, Name: name, Path: Extend("", path, name)}
}

func rawChild(v Value, i uint64) Child {
	c := elementChild(v.Part(types.Raw(1), i), i, "")
	if c.InMemory {
		c.Path = fmt.Sprintf("%#x:1", c.Address)
	}
	return c
}

func entryChild(c *Container, i uint64, path string) Child {
	key, item := c.Entry(i)
	text := key.Text()
	child := Child{Value: item, Name: "[" + text + "]"}
	if key.Type.Is(types.Integer) || strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`) {
		child.Path = Extend("", path, child.Name)
	}
	return child
}

// fieldChild returns a field of an object. The path leads to static, which is the object or one of its bases.
func (v Value) fieldChild(f types.Field, static Value, path, dot string) Child {
	c := Child{Value: v.Field(f), Name: f.Label(), Partial: f.Base || isAnonymous(f)}
	reaches := func(name string, member Value) bool {
		found, ok := static.Member(name)
		if !ok {
			found, _ = v.Member(name)
		}
		return found.Address == member.Address
	}
	switch {
	case f.IsVptr() && c.InMemory: // an object may have several
		c.Path = fmt.Sprintf("*(void ***)%#x", c.Address)
		return c
	case !c.Partial:
		if static.Type == v.Type || reaches(f.Name, c.Value) {
			c.Path = Extend("", path, dot+c.Name)
		}
		return c
	}
	// Through the whole object, a name reaches the part's member only if nothing hides it.
	hidden := slices.ContainsFunc(c.MemberNames(), func(name string) bool {
		part, _ := c.Member(name)
		return name != "" && name != types.Vptr && !reaches(name, part)
	})
	if !hidden {
		c.Path = path
	}
	if c.Name == "" {
		c.Name = "<anonymous>"
	}
	return c
}
