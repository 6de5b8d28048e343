package symbols

import (
	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/formula"
)

// A Formula is arithmetic over a thread's registers and memory, which needs no debug information.
type (
	Formula     = formula.Formula
	FormulaKind = formula.Kind
)

// The kinds of Formula.
const (
	FormulaConstant   = formula.Constant
	FormulaRegister   = formula.Register
	FormulaVector     = formula.Vector
	FormulaThreadBase = formula.ThreadBase
	FormulaLoad       = formula.Load
	FormulaExtend     = formula.Extend
	FormulaBinary     = formula.Binary
)

// Compile returns a condition as a formula for a thread about to execute pc, or nil if it has no such form.
// The formula has a value other than zero just where Frame.Holds would say so, in the frame that is left when some
// inlined calls are hidden.
func (p *Program) Compile(pc uint64, hidden int, e *Expression) *Formula {
	defer p.cache.guard(nil)
	scope := p.scopeAt(pc, hidden)
	tree, err := e.tree(scope)
	if err != nil {
		return nil
	}
	return scope.Compile(tree.Root)
}

func (p *Program) scopeAt(pc uint64, hidden int) *eval.Scope {
	scope := eval.AtCode(p.space, pc)
	for ; hidden > 0 && scope.Function != nil && scope.Function.Caller != nil; hidden-- {
		scope.Function = scope.Function.Caller
	}
	return scope
}

// Holds tests a condition. One that reads memory which is not there, as through a null pointer, does not hold.
func (f *Frame) Holds(condition *Expression) (bool, error) {
	value, err := f.Evaluate(condition)
	holds := false
	if err == nil {
		holds, err = value.Truth()
	}
	if err != nil && isFault(err) {
		return false, nil
	}
	return holds, err
}
