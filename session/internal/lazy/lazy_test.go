package lazy

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"testing"
)

// A bad pattern would show only at its first use, and no linter looks at these.
func TestEveryPatternCompiles(t *testing.T) {
	paths, _ := filepath.Glob("../*/*.go") // the pattern is sound
	found, files := 0, token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok || types.ExprString(call.Fun) != "lazy.Regexp" {
				continue
			}
			found++
			text, err := types.Eval(files, nil, token.NoPos, types.ExprString(call.Args[0]))
			if err == nil {
				_, err = regexp.Compile(constant.StringVal(text.Value))
			}
			if err != nil {
				t.Errorf("%v: %v", files.Position(call.Pos()), err)
			}
		}
	}
	if found == 0 {
		t.Error("no pattern was found")
	}
}
