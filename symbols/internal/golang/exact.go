package golang

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-delve/delve/pkg/proc"
)

// exact rewrites the parts of an expression that Delve works out otherwise than Go does. It gives a unary operator's result
// no width, does not round a constant beside a float32, and takes only an int for an index.
func exact(scope *proc.EvalScope, text string) string {
	tree, err := parser.ParseExpr(text)
	if err != nil {
		return text
	}
	type edit struct {
		from, to token.Pos
		with     string
	}
	var edits []edit
	kindOf := func(e ast.Expr) reflect.Kind {
		if _, isLiteral := e.(*ast.BasicLit); !isLiteral {
			if v, err := scope.EvalExpression(text[e.Pos()-1:e.End()-1], proc.LoadConfig{}); err == nil && v.DwarfType != nil {
				return v.Kind
			}
		}
		return reflect.Invalid
	}
	round := func(e, other ast.Expr) {
		if signed, ok := e.(*ast.UnaryExpr); ok {
			e = signed.X
		}
		if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.FLOAT && kindOf(other) == reflect.Float32 {
			x, _ := strconv.ParseFloat(literal.Value, 32) // out of range it is infinite, which Delve refuses
			edits = append(edits, edit{e.Pos(), e.End(), strconv.FormatFloat(x, 'x', -1, 64)})
		}
	}
	isInteger := func(kind reflect.Kind) bool { return kind >= reflect.Int && kind <= reflect.Uintptr }
	for node := range ast.Preorder(tree) {
		switch n := node.(type) {
		case *ast.UnaryExpr:
			if rest, ok := map[token.Token]string{token.SUB: ")", token.XOR: "-1)"}[n.Op]; ok && isInteger(kindOf(n.X)) {
				edits = append(edits, edit{n.Pos(), n.Pos() + 1, "(0-"}, edit{n.End(), n.End(), rest})
			}
		case *ast.BinaryExpr:
			round(n.X, n.Y)
			round(n.Y, n.X)
		case *ast.IndexExpr:
			if kind := kindOf(n.Index); kind != reflect.Int && isInteger(kind) && kindOf(n.X) != reflect.Map {
				edits = append(edits, edit{n.Lbrack, n.Lbrack + 1, "[int("}, edit{n.Rbrack, n.Rbrack + 1, ")]"})
			}
		}
	}
	// From the end, so that the positions hold; what closes an inner part then comes before what closes an outer one.
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(cmp.Compare(b.from, a.from), cmp.Compare(b.to, a.to)) })
	for _, e := range edits {
		text = text[:e.from-1] + e.with + text[e.to-1:]
	}
	return text
}
