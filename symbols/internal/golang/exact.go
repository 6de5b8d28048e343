package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"strconv"

	"github.com/go-delve/delve/pkg/proc"
)

var (
	floatBits = map[reflect.Kind]int{reflect.Float32: 32, reflect.Float64: 64}
	allOnes   = map[reflect.Kind]string{
		reflect.Int: "-1", reflect.Int8: "-1", reflect.Int16: "-1", reflect.Int32: "-1", reflect.Int64: "-1",
		reflect.Uint8: "0xff", reflect.Uint16: "0xffff", reflect.Uint32: "0xffffffff",
		reflect.Uint: widest, reflect.Uint64: widest, reflect.Uintptr: widest,
	}
)

const widest = "0xffffffffffffffff"

// exact rewrites the parts of an expression that Delve works out otherwise than Go does. It gives a unary operator's result
// no width, mistakes a large negative difference, does not round a constant beside a float, and takes only an int for an index.
func exact(scope *proc.EvalScope, text string) string {
	tree, err := parser.ParseExpr(text)
	if err != nil {
		return text
	}
	return rewriter{scope, text}.rewrite(tree)
}

type rewriter struct {
	scope  *proc.EvalScope
	source string
}

func (r rewriter) rewrite(e ast.Expr) string {
	switch n := e.(type) {
	case *ast.UnaryExpr:
		return r.unary(n.Op, r.rewrite(n.X))
	case *ast.BinaryExpr:
		x, y := r.rewrite(n.X), r.rewrite(n.Y)
		if n.Op == token.SUB && allOnes[r.kindOf(x+" - "+y)] == widest {
			return "(" + x + " + ((" + y + ")^" + widest + ") + 1)"
		}
		return r.rounded(n.X, x, y) + " " + n.Op.String() + " " + r.rounded(n.Y, y, x)
	case *ast.IndexExpr:
		return r.index(r.rewrite(n.X), r.rewrite(n.Index))
	}
	text, next := "", e.Pos()
	ast.Inspect(e, func(node ast.Node) bool {
		part, ok := node.(ast.Expr)
		if ok && part != e {
			text, next = text+r.source[next-1:part.Pos()-1]+r.rewrite(part), part.End()
		}
		return !ok || part == e
	})
	return text + r.source[next-1:e.End()-1]
}

// kindOf is Invalid for an untyped constant, and for what cannot be evaluated.
func (r rewriter) kindOf(text string) reflect.Kind {
	if v, err := r.scope.EvalExpression(text, proc.LoadConfig{}); err == nil && v.DwarfType != nil {
		return v.Kind
	}
	return reflect.Invalid
}

func (r rewriter) unary(op token.Token, x string) string {
	if then, ok := map[token.Token]string{token.SUB: "+1)", token.XOR: ")"}[op]; ok {
		if ones, isInteger := allOnes[r.kindOf(x)]; isInteger {
			return "((" + x + " ^ " + ones + ")" + then
		}
	}
	return op.String() + " " + x
}

// rounded gives a constant with a fraction the precision of the float that it is used with.
func (r rewriter) rounded(e ast.Expr, text, other string) string {
	sign := ""
	if signed, ok := ast.Unparen(e).(*ast.UnaryExpr); ok {
		sign, e = signed.Op.String(), signed.X
	}
	if literal, ok := ast.Unparen(e).(*ast.BasicLit); ok && literal.Kind == token.FLOAT {
		if bits, isFloat := floatBits[r.kindOf(other)]; isFloat {
			x, _ := strconv.ParseFloat(literal.Value, bits) // out of range it is infinite, which Delve refuses
			return sign + strconv.FormatFloat(x, 'x', -1, 64)
		}
	}
	return text
}

func (r rewriter) index(x, at string) string {
	if kind := r.kindOf(at); kind != reflect.Int && allOnes[kind] != "" && r.kindOf(x) != reflect.Map {
		at = "int(" + at + ")"
	}
	return x + "[" + at + "]"
}
