package golang

import (
	"cmp"
	"errors"
	"fmt"
	"go/parser"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-delve/delve/pkg/proc"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// ErrUndefined is wrapped by the error for a name that Go does not know.
var ErrUndefined = errors.New("undefined")

var errPartlyLost = fmt.Errorf("partly %w", dwarfexpr.ErrOptimisedOut)

// loading limits what is read for one line of text.
var loading = proc.LoadConfig{MaxVariableRecurse: 2, MaxStringLen: value.MaxString, MaxArrayValues: 64, MaxStructFields: -1, MaxMapBuckets: 1 << 16}

// words matches literals, selectors, registers and identifiers, so that only the last two are ever rewritten.
var words = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`" + `|\d[\w.]*|(\.\s*|\$)?[\pL_][\pL\d_]*`)

// Parses reports whether text is a Go expression, registers allowed.
func Parses(text string) bool {
	_, err := parser.ParseExpr(strings.ReplaceAll(text, "$", "_"))
	return err == nil
}

// Evaluate computes a Go expression.
func (f *Frame) Evaluate(text string) (*Value, error) {
	if strings.Contains(text, "runtime.") {
		f.wantsG, f.scope = true, nil
	}
	locals := f.ownLocals()
	var problem error
	rewritten := words.ReplaceAllStringFunc(text, func(word string) string {
		word, err := f.rewrite(word, locals)
		problem = errors.Join(problem, err)
		return word
	})
	absent := loss(locals[text])
	if problem != nil && absent == nil {
		return nil, problem
	}
	result := &Value{frame: f, Name: text, Path: text}
	err := f.with(func() error {
		scope, err := f.currentScope()
		if err == nil {
			result.variable, err = scope.EvalExpression(exact(scope, rewritten), loading)
		}
		return err
	})
	if err != nil {
		if name, ok := strings.CutPrefix(err.Error(), "could not find symbol "); ok {
			return nil, fmt.Errorf("%w: %s", ErrUndefined, strings.TrimPrefix(name, "value for "))
		}
		if strings.Contains(err.Error(), "function calls not allowed") {
			err = eval.ErrGoCall
		}
		return nil, fmt.Errorf("%s: %w", text, explain(err))
	}
	if absent != nil {
		result.variable.Unreadable = absent
	}
	result.variable = f.withClosure(result.variable, locals[text])
	return result, nil
}

// withClosure reads a func that is in a register, in which Delve looks for the closure too.
func (f *Frame) withClosure(v *proc.Variable, own value.Value) *proc.Variable {
	if v.Kind != reflect.Func || v.Unreadable == nil || own.Type == nil || own.InMemory || loss(own) != nil {
		return v
	}
	loaded, _, err := f.loadGathered(own)
	if err != nil {
		return v
	}
	loaded.Flags |= proc.VariableFakeAddress
	return loaded
}

// ownLocals returns the frame's variables as our own reader sees them.
func (f *Frame) ownLocals() map[string]value.Value {
	locals := map[string]value.Value{}
	if f.inGo() {
		results := map[string]bool{}
		for _, l := range f.own.Locals() {
			name := strings.TrimPrefix(l.Name, "&")
			results[name] = results[name] || l.Result
			// Until the others have moved to the heap, Delve reads the argument or the closure.
			if l.Err != eval.ErrNotAllocated || results[name] {
				locals[name] = l.Value
			}
		}
	}
	return locals
}

// rewrite replaces a register by its content, and puts a global of package main within reach of other frames.
func (f *Frame) rewrite(word string, locals map[string]value.Value) (string, error) {
	if name, ok := strings.CutPrefix(word, "$"); ok {
		if i, ok := f.own.ResultIndex(name); ok {
			return f.resultExpression(i)
		}
		v, err := f.own.Register(name)
		if err != nil {
			return word, err
		}
		return literal(v)
	}
	if local, ok := locals[word]; ok && loss(local) != nil {
		return word, fmt.Errorf("%s: %w", word, loss(local))
	} else if ok || f.inGo() && strings.Contains(f.own.Function.Name(), "-range") {
		return word, nil
	}
	isGlobalOf := func(pkg string) bool {
		return len(f.target.module.Info().Lookup(debuginfo.Variables, "::"+pkg+"."+word)) > 0
	}
	if pkg := f.own.GoPackage(); isGlobalOf("main") && (pkg == "main" || !isGlobalOf(pkg)) {
		return "main." + word, nil
	}
	return word, nil
}

// loss returns an error if any of a variable is optimised out. Delve would show a missing part as zeros.
func loss(v value.Value) error {
	if v.Err == dwarfexpr.ErrOptimisedOut || v.Err == eval.ErrNotAllocated {
		return v.Err
	} else if v.Lost != nil && lacks(v, 0) {
		return errPartlyLost
	}
	return nil
}

func lacks(v value.Value, depth int) bool {
	const maxDepth = 16
	if !v.Type.Is(types.Struct) || depth == maxDepth {
		_, err := v.Bytes()
		return err != nil
	}
	isSlice := strings.HasPrefix(v.Type.Underlying().Name, "[]")
	return slices.ContainsFunc(v.Type.Layout().Fields, func(f types.Field) bool {
		return !(isSlice && f.Name == "cap") && lacks(v.Field(f), depth+1)
	})
}

var optimisedOut = regexp.MustCompile(`loclist|read out of bounds|empty OP stack|from register|[rR]egister \d+|optimized|no location attribute`)

// explain turns Delve's many ways of not finding a variable into ours.
func explain(err error) error {
	if err != nil && optimisedOut.MatchString(err.Error()) {
		return dwarfexpr.ErrOptimisedOut
	}
	return err
}

// Locals returns the parameters and results, and then the local variables.
func (f *Frame) Locals() ([]*Value, error) {
	var variables []*proc.Variable
	err := f.with(func() error {
		scope, err := f.currentScope()
		if err != nil {
			return err
		}
		arguments, errArguments := scope.FunctionArguments(loading)
		locals, errLocals := scope.LocalVariables(loading)
		variables = append(arguments, locals...)
		return errors.Join(errArguments, errLocals)
	})
	if err != nil {
		return nil, err
	}
	own := f.ownLocals()
	var all []*Value
	for _, v := range variables {
		if strings.HasPrefix(v.Name, ".autotmp") {
			continue
		}
		local := &Value{frame: f, variable: v, Name: v.Name, Argument: v.Flags&proc.VariableArgument != 0}
		if v.Flags&proc.VariableShadowed == 0 && !strings.HasPrefix(v.Name, "~") {
			local.Path = v.Name
		}
		// Our view has only the innermost variable of each name, so a hidden one in pieces cannot be vouched for.
		if hidden := v.Flags&proc.VariableShadowed != 0; hidden && v.Flags&proc.VariableFakeAddress != 0 {
			v.Unreadable = errors.New("unsupported: shadowed and in registers")
		} else if !hidden {
			v.Unreadable = cmp.Or(loss(own[v.Name]), v.Unreadable)
			local.variable = f.withClosure(v, own[v.Name])
		}
		all = append(all, local)
	}
	return all, nil
}
