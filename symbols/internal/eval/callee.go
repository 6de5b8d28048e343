package eval

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// callee is a function that a call may mean.
type callee struct {
	name       string
	entry      uint64      // zero if it has no code
	result     *types.Type // nil if unknown
	parameters []*types.Type
	variadic   bool
	described  bool // the types are from the debug information of the code at entry
	rust       bool

	receiver *value.Value // the first argument of a method
	virtual  bool
	slot     uint64
}

func (c callee) withReceiver(arguments []value.Value) []value.Value {
	if c.receiver == nil {
		return arguments
	}
	return slices.Concat([]value.Value{*c.receiver}, arguments)
}

// written returns the parameters that a call has between its brackets.
func (c callee) written() []*types.Type {
	if c.receiver != nil && len(c.parameters) > 0 {
		return c.parameters[1:]
	}
	return c.parameters
}

func (c callee) describeArgument(i int) string {
	if i -= len(c.parameters) - len(c.written()); i < 0 {
		return "the object"
	}
	return fmt.Sprint("argument ", i+1)
}

func (c callee) String() string {
	var parts []string
	for _, t := range c.written() {
		parts = append(parts, t.String())
	}
	if c.variadic {
		parts = append(parts, "...")
	}
	return c.name + "(" + strings.Join(parts, ", ") + ")"
}

// declared reads the signature of a function or function type.
func declared(m *space.Module, e die.Entry) callee {
	c := callee{name: debuginfo.QualifiedName(e), result: m.Types().Of(e), rust: debuginfo.LanguageOf(e) == debuginfo.Rust}
	parameters, variadic := abi.Parameters(e)
	oldStyle := debuginfo.LanguageOf(e) == debuginfo.C && e.Unit.Root().Tag() == dwarf.TagCompileUnit && !e.Find(dwarf.AttrPrototyped).True()
	for _, p := range parameters {
		t := m.Types().Of(p)
		if oldStyle && t.Is(types.Float) && t.Size() < 8 {
			t = types.Double
		}
		c.parameters = append(c.parameters, t)
	}
	c.variadic = variadic
	return c
}

// definitions returns the functions of a module that have a name and code of their own.
func definitions(m *space.Module, name string, wanted func(die.Entry) bool) (all []callee) {
	var clones []callee // they come last, and serve only to say why the call cannot be made
	for _, e := range m.Info().Lookup(debuginfo.Functions, name) {
		ranges := e.Ranges()
		if e.Tag() != dwarf.TagSubprogram || len(ranges) == 0 || !wanted(e) {
			continue
		}
		f := m.Info().FunctionAt(ranges[0].Start)
		if f == nil || f.DIE != e {
			continue // the linker kept another unit's copy
		}
		if symbol, _ := m.SymbolAt(f.Entry); symbol.IsFragment() || symbol.Kind == object.Indirect {
			continue
		}
		c := declared(m, e)
		c.name, c.entry, c.described = f.Name(), f.Entry+m.Bias, true
		if (abi.Function{Function: f, Module: m}).IsClone() {
			clones = append(clones, c)
		} else {
			all = append(all, c)
		}
	}
	return append(all, clones...)
}

// callees returns what the expression before a call's brackets may mean.
func (s *Scope) callees(x syntax.Node) ([]callee, error) {
	switch n := x.(type) {
	case *syntax.Name:
		if found := s.functionsNamed(n.Text); len(found) > 0 {
			return found, nil
		}
	case *syntax.Member:
		object, err := s.Evaluate(n.X)
		if err != nil {
			break
		}
		for steps, more := 0, true; more && steps < maxIndirection; steps++ {
			if found := s.methods(object, n.Name); len(found) > 0 {
				return found, nil
			}
			object, more = inward(object)
		}
	}
	v, err := s.Evaluate(x)
	if name, ok := x.(*syntax.Name); ok && err != nil && s.onlyInlined(name.Text) {
		return []callee{{result: types.VoidType, variadic: true}}, nil
	} else if err != nil {
		return nil, err
	}
	if operators := s.methods(v, "operator()"); len(operators) > 0 {
		return operators, nil
	}
	c, err := s.calleeAt(v)
	return []callee{c}, err
}

// hasFunction reports whether a name, as the scope's code would read it, is one of the program's functions.
func (s *Scope) hasFunction(name string) bool {
	return slices.ContainsFunc(s.nearModules(), func(m *space.Module) bool {
		return s.best(m.Info().Lookup(debuginfo.Functions, name), name).Valid()
	})
}

func (s *Scope) onlyInlined(name string) bool {
	return slices.ContainsFunc(s.nearModules(), func(m *space.Module) bool { return len(m.Info().Lookup(debuginfo.Functions, name)) > 0 })
}

// functionsNamed returns the overloads that a name reaches from the scope, or failing that from anywhere near.
func (s *Scope) functionsNamed(name string) []callee {
	if s.local(name).Valid() {
		return nil
	}
	if this, ok := s.this(); ok {
		if found := s.methods(this, name); len(found) > 0 {
			return found
		}
	}
	for _, m := range s.nearModules() {
		if s.best(m.Info().Lookup(debuginfo.Variables, name), name).Valid() {
			return nil
		}
		// C has no overloads, but each file may have a static function of the name.
		if e := s.best(m.Info().Lookup(debuginfo.Functions, name), name); e.Valid() {
			full, inC := names.Plain(debuginfo.QualifiedName(e)), debuginfo.LanguageOf(e) == debuginfo.C
			return definitions(m, name, func(other die.Entry) bool {
				return names.Plain(debuginfo.QualifiedName(other)) == full && (!inC || s.rank(other, name) == s.rank(e, name))
			})
		}
	}
	for _, m := range s.Space.Modules() {
		if slices.ContainsFunc(m.Symbols(), func(symbol object.Symbol) bool { return symbol.Raw == name }) {
			return nil // the C library's, and not one from some namespace
		}
	}
	var found []callee
	for _, m := range s.nearModules() {
		found = append(found, definitions(m, name, func(die.Entry) bool { return true })...)
	}
	return found
}

// libraryResults gives the results of the C library's most wanted functions, which seldom have debug information.
var libraryResults = map[string]*types.Type{
	"strlen": types.Size, "strnlen": types.Size, "strcmp": types.Int, "strncmp": types.Int, "strcasecmp": types.Int, "memcmp": types.Int,
	"atoi": types.Int, "puts": types.Int, "printf": types.Int, "malloc": types.PointerTo(types.VoidType),
	"strchr": types.PointerTo(types.Char), "strrchr": types.PointerTo(types.Char), "strstr": types.PointerTo(types.Char),
	"getenv": types.PointerTo(types.Char), "strerror": types.PointerTo(types.Char),
}

// calleeAt describes a function, or the one that a pointer leads to.
func (s *Scope) calleeAt(v value.Value) (c callee, err error) {
	pointer := Decay(v)
	if !pointer.Type.Is(types.Pointer) || !pointer.Type.Underlying().Elem.Is(types.Function) {
		return c, fmt.Errorf("a value of type %s cannot be called", v.Type)
	}
	entry, err := pointer.Uint()
	if err != nil {
		return c, err
	} else if entry == 0 {
		return c, fmt.Errorf("it is a null pointer")
	}
	symbol, _, _ := s.Space.SymbolAt(entry)
	c = callee{name: symbol.Name(), entry: entry, result: libraryResults[symbol.Raw], variadic: true}
	if symbol.Kind == object.Indirect { // it only chooses the code for this processor
		after, err := s.Caller.Call(entry, machine.Arguments{})
		if err == nil {
			c.entry, _ = after.Registers.Get(machine.RAX)
		}
		return c, err
	}
	if f, ok := abi.FunctionAt(s.Space, entry); ok && f.Entry+f.Module.Bias == entry {
		c = declared(f.Module, f.DIE)
		c.described = true
	} else if t := pointer.Type.Underlying().Elem.Underlying(); t != types.Code {
		_, c.variadic = abi.Parameters(t.Entry)
		c.result, c.parameters, c.rust = t.Elem, t.Parameters, t.Language == debuginfo.Rust
	}
	c.entry = entry
	return c, nil
}

// methods returns an object's methods of a name. In C++ those of a class hide those of its bases.
func (s *Scope) methods(object value.Value, name string) []callee {
	t := object.Type.Underlying()
	if t.Language == debuginfo.Rust {
		return s.rustMethods(object, name)
	} else if t.Kind != types.Struct {
		return nil
	}
	const mostBases = 1000
	for queue, seen := []value.Value{object}, 0; len(queue) > 0 && seen < mostBases; queue, seen = queue[1:], seen+1 {
		if found := s.ownMethods(queue[0], name); len(found) > 0 {
			return found
		}
		for _, f := range queue[0].Type.Layout().Fields {
			if f.Base {
				queue = append(queue, queue[0].Field(f))
			}
		}
	}
	return nil
}

func (s *Scope) ownMethods(object value.Value, name string) (found []callee) {
	class := object.Type.Underlying().Entry
	m := s.moduleOf(class)
	if m == nil {
		return nil
	}
	for e := range class.Children() {
		if e.Tag() != dwarf.TagSubprogram || e.Name() != name && names.Plain(e.Name()) != name {
			continue
		}
		c := declared(m, e)
		if parameters, _ := abi.Parameters(e); len(parameters) > 0 && parameters[0].Attr(dwarf.AttrArtificial).True() {
			c.receiver = &object
		}
		const opConstu = 0x10
		slot := wire.At(e.Attr(dwarf.AttrVtableElemLoc).Bytes, 0)
		if c.virtual = c.receiver != nil && slot.More() && slot.Byte() == opConstu; c.virtual {
			c.slot = slot.ULEB()
		} else {
			c.entry, c.described = s.codeOf(m, e, c)
		}
		found = append(found, c)
	}
	return found
}

// moduleOf returns the module whose debug information has an entry, or nil.
func (s *Scope) moduleOf(e die.Entry) *space.Module {
	for _, m := range s.modules() {
		if m.Info().Holds(e) {
			return m
		}
	}
	return nil
}

// codeOf finds the definition of a method, which may be in another unit, or in a library with no debug information.
func (s *Scope) codeOf(m *space.Module, method die.Entry, c callee) (entry uint64, described bool) {
	if linkage := method.Attr(dwarf.AttrLinkageName).Text(); linkage != "" {
		for _, other := range s.modules() {
			if i := slices.IndexFunc(other.Symbols(), func(symbol object.Symbol) bool { return symbol.Raw == linkage }); i >= 0 {
				entry = other.Symbols()[i].Address + other.Bias
				_, described = abi.FunctionAt(s.Space, entry)
				return entry, described
			}
		}
	}
	sameType := func(a, b *types.Type) bool {
		return strings.TrimSuffix(a.String(), " const") == strings.TrimSuffix(b.String(), " const")
	}
	for _, d := range definitions(m, method.Name(), func(e die.Entry) bool { return debuginfo.QualifiedName(e) == c.name }) {
		if slices.EqualFunc(d.parameters, c.parameters, sameType) {
			return d.entry, true
		}
	}
	return 0, false
}

// rustMethods finds the functions whose self is of the object's type, as DWARF does not tie a trait's methods to it.
func (s *Scope) rustMethods(object value.Value, name string) (found []callee) {
	takesSelf := func(e die.Entry) bool {
		for child := range e.Children() {
			if child.Tag() == dwarf.TagFormalParameter {
				return child.Name() == "self"
			}
		}
		return false
	}
	own := object.Type.Underlying().Name
	for _, m := range s.nearModules() {
		for _, c := range definitions(m, name, takesSelf) {
			if len(c.parameters) == 0 || own == "" {
				continue
			}
			self := c.parameters[0].Underlying()
			if self.Name == own || cmp.Or(self.Elem, self).Underlying().Name == own || isSlice(self) && fitsSlice(object, self) {
				c.receiver = &object
				found = append(found, c)
			}
		}
	}
	return found
}
