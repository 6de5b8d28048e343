package tracee

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// engineSource returns the engine's files, tests aside, by package.
func engineSource(t *testing.T) map[string][]*ast.File {
	packages := map[string][]*ast.File{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			packages[file.Name.Name] = append(packages[file.Name.Name], file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

func TestOnlyTheLoopsUnwind(t *testing.T) {
	for name, files := range engineSource(t) {
		if slices.Contains([]string{"record", "replay", "sandbox", "runner", "audit"}, name) {
			continue
		}
		for _, file := range files {
			for node := range ast.Preorder(file) {
				use, ok := node.(*ast.SelectorExpr)
				if ok && lastName(use.X) == "tracee" && slices.Contains([]string{"Fail", "Check", "Catch", "Failure", "Gone"}, use.Sel.Name) {
					t.Errorf("package %s uses tracee.%s; it should return an error", name, use.Sel.Name)
				}
			}
		}
	}
}

// Calls are matched by name, and by type only on a method's own receiver. That is quick, and errs on the safe side.
func TestNoPanicLeavesReplay(t *testing.T) {
	source, unwinds := engineSource(t), map[string]bool{"panic": true}
	for _, name := range []string{"tracee", "runner", "audit", "replay", "sandbox"} {
		loop := name == "replay" || name == "sandbox"
		for grown := true; grown; {
			grown = false
			for _, f := range functions(source[name]) {
				callee := uncaughtCall(f, unwinds)
				if callee != "" && loop && f.Name.IsExported() {
					t.Fatalf("%s's %s calls %s outside a Catch", name, f.Name, callee)
				}
				if _, kind := receiver(f); callee != "" && !unwinds[kind+"."+f.Name.Name] {
					unwinds[f.Name.Name], unwinds[kind+"."+f.Name.Name], grown = true, true, true
				}
			}
		}
		if name == "replay" && !unwinds["advance"] {
			t.Error("the replay loop was not found to unwind, so this test sees nothing")
		}
		for f := range unwinds { // the next package cannot call what this one hides
			if f != "panic" && !token.IsExported(f) {
				delete(unwinds, f)
			}
		}
	}
}

func functions(files []*ast.File) (all []*ast.FuncDecl) {
	for _, file := range files {
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok {
				all = append(all, f)
			}
		}
	}
	return all
}

// uncaughtCall returns one of the names that f calls outside the arguments of a Catch.
func uncaughtCall(f *ast.FuncDecl, names map[string]bool) (found string) {
	self, kind := receiver(f)
	ast.Inspect(f, func(node ast.Node) bool {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			return true
		}
		name := lastName(call.Fun)
		if strings.EqualFold(name, "catch") {
			return false
		}
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && lastName(method.X) == self {
			name = kind + "." + name
		}
		if names[name] {
			found = name
		}
		return true
	})
	return found
}

func receiver(f *ast.FuncDecl) (name, kind string) {
	if f.Recv == nil || len(f.Recv.List[0].Names) == 0 {
		return "_", ""
	}
	return f.Recv.List[0].Names[0].Name, lastName(f.Recv.List[0].Type)
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	}
	return ""
}
