package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/golang"
	"github.com/ttd/ttd/symbols/internal/syntax"
)

// Expression is a parsed expression or place. It can be evaluated in any frame.
type Expression struct {
	text  string
	isGo  bool // Go's grammar accepts it
	trees [syntax.Go + 1]func() (*syntax.Tree, error)
}

// Parse checks an expression's syntax. It accepts C, C++, Rust and Go, "$rax", and the place "0xADDR:LENGTH".
func Parse(text string) (*Expression, error) {
	e := &Expression{text: strings.TrimSpace(text)}
	for dialect := range e.trees {
		e.trees[dialect] = sync.OnceValues(func() (*syntax.Tree, error) { return syntax.Parse(e.text, syntax.Dialect(dialect), nil) })
	}
	e.isGo = golang.Parses(e.text)
	if _, err := e.trees[syntax.C](); err != nil && !e.isGo {
		return nil, err
	}
	return e, nil
}

// String returns the text that was parsed.
func (e *Expression) String() string { return e.text }

// Evaluate computes an expression in the frame's scope. Globals and ELF symbols are in scope everywhere.
// Memory that cannot be read is an error; a value that was optimised out is a Value that says so.
func (f *Frame) Evaluate(e *Expression) (v *Value, err error) {
	defer f.stack.program.cache.guard(&err)
	if v, err = f.evaluate(e); err != nil {
		return nil, err
	}
	if err := v.content.problem(); err != nil && isFault(err) {
		return nil, fmt.Errorf("%s: %w", e.text, err)
	}
	return v, nil
}

// Place is Evaluate for an expression that must have an address. The memory need not be readable yet.
func (f *Frame) Place(e *Expression) (v *Value, err error) {
	defer f.stack.program.cache.guard(&err)
	if v, err = f.evaluate(e); err != nil {
		return nil, err
	}
	_, size, ok := v.Address()
	if !ok {
		return nil, fmt.Errorf("%s: %w", e.text, cmp.Or(v.content.problem(), errNotInMemory))
	} else if size == 0 {
		return nil, fmt.Errorf("%s has no known size; write the place as 0xADDRESS:LENGTH", e.text)
	}
	return v, nil
}

// Locals returns the arguments, then the local variables in scope.
func (f *Frame) Locals() []*Value {
	cache := f.stack.program.cache
	defer cache.guard(nil)
	var all []*Value
	var problem error // why Delve cannot read the variables, which are then only named
	scope := f.scope()
	if scope.Language() == debuginfo.Go && f.golang() != nil {
		locals, err := f.golang().Locals()
		for _, l := range locals {
			all = append(all, cache.goValue(l))
		}
		problem = err
		if err == nil {
			return all
		}
	}
	for _, l := range scope.Locals() {
		l.Err = cmp.Or(problem, l.Err)
		path := l.Name
		if l.Shadowed || !syntax.IsIdentifier(path) {
			path = ""
		}
		v := cache.nativeValue(l.Value, l.Name, path)
		v.Argument = l.Argument
		all = append(all, v)
	}
	return all
}

// Declares reports whether the frame has a local variable or argument of some name in scope.
func (f *Frame) Declares(name string) bool {
	defer f.stack.program.cache.guard(nil)
	return f.scope().Declares(name)
}

// MayBeStale reports whether the frame is optimised Go, whose compiler can lose track of a variable that is assigned
// more than once. It then describes an earlier or a later value, and nothing in the code tells.
func (f *Frame) MayBeStale() bool { return f.function != nil && f.function.Unit.OptimisedGo }

// DeclarationLine returns the line that declares one of the frame's local variables. It is 0 for an argument.
func (f *Frame) DeclarationLine(name string) int {
	defer f.stack.program.cache.guard(nil)
	return f.scope().DeclarationLine(name)
}

// UndefinedName returns the name that an evaluation did not find, if that is why it failed.
func UndefinedName(err error) (name string, ok bool) {
	if undefined, ok := errors.AsType[*eval.Undefined](err); ok {
		return undefined.Name, true
	}
	return "", false
}

var errNotInMemory = errors.New("it is not in memory (a register or a computed value has no address)")

// isFault tells a failure to read memory from the ways in which a variable can be absent.
func isFault(err error) bool {
	return !errors.Is(err, dwarfexpr.ErrOptimisedOut) && (strings.Contains(err.Error(), "cannot read memory") || strings.Contains(err.Error(), "nil pointer"))
}

var dialects = map[debuginfo.Language]syntax.Dialect{debuginfo.Rust: syntax.Rust, debuginfo.Go: syntax.Go}

// tree returns the expression as the scope's language reads it.
func (e *Expression) tree(scope *eval.Scope) (*syntax.Tree, error) {
	dialect := dialects[scope.Language()]
	expanded, err := scope.Expand(e.text)
	if err != nil {
		return nil, err
	} else if expanded != e.text {
		tree, err := syntax.Parse(expanded, dialect, scope.IsType)
		if err != nil {
			return nil, fmt.Errorf("%s expands to %s: %w", e.text, expanded, err)
		}
		return tree, nil
	}
	tree, err := e.trees[dialect]()
	if err == nil && tree.Ambiguous {
		return syntax.Parse(e.text, dialect, scope.IsType)
	}
	return tree, err
}

// HasLocal reports whether an expression names a local, or a member or element within one, that lies in the frame's
// own part of the stack. A static does not, nor does an argument that the caller has stored.
func (f *Frame) HasLocal(e *Expression) bool {
	const redZone = 128
	defer f.stack.program.cache.guard(nil)
	scope := f.scope()
	if tree, err := e.tree(scope); err != nil || !scope.NamesLocal(tree.Root) {
		return false
	}
	v, err := f.Place(e)
	if err != nil {
		return false
	}
	address, size, ok := v.Address()
	return ok && address+redZone >= f.machine.Registers.SP() && address+size <= f.CFA
}

// evaluate chooses between Delve and our own reader: first the frame's language, then the other if a name is unknown.
func (f *Frame) evaluate(e *Expression) (*Value, error) {
	scope := f.scope()
	tree, syntaxErr := e.tree(scope)
	native := func() (*Value, error) {
		if syntaxErr != nil {
			return nil, syntaxErr
		}
		v, err := scope.Evaluate(tree.Root)
		if err != nil {
			return nil, err
		}
		return f.stack.program.cache.nativeValue(v, e.text, e.text), nil
	}
	if !e.isGo || syntaxErr == nil && !tree.Names && f.stack.results == nil && !namesKept(e.text) || f.golang() == nil {
		return native()
	}
	scope.SkipGo = true
	if scope.Language() != debuginfo.Go && syntaxErr == nil {
		v, err := native()
		if _, undefined := errors.AsType[*eval.Undefined](err); !undefined {
			return v, err
		}
	}
	v, err := f.golang().Evaluate(e.text)
	if err == nil {
		return f.stack.program.cache.goValue(v), nil
	} else if syntaxErr != nil || !errors.Is(err, golang.ErrUndefined) {
		return nil, err
	}
	// Only what Go does not describe is left: C's variables and types, and bare symbols.
	if v, again := native(); again == nil {
		return v, nil
	}
	name := strings.TrimPrefix(err.Error(), golang.ErrUndefined.Error()+": ")
	return nil, scope.Undefined(name)
}

// Arguments returns the part of Locals that the caller passed.
func (f *Frame) Arguments() []*Value {
	return slices.DeleteFunc(f.Locals(), func(v *Value) bool { return !v.Argument })
}
