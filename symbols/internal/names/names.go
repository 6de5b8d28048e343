// Package names demangles, splits and compares the qualified names of C++, Rust and Go.
package names

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/ttd/ttd/symbols/spelling"
)

// Demangle returns a linker name as source would spell it, without a parameter list.
func Demangle(raw string) string {
	if !strings.HasPrefix(raw, "_Z") && !strings.HasPrefix(raw, "_R") {
		return raw
	}
	const limit = 12 // names longer than 1<<limit are cut
	name, version, versioned := strings.Cut(raw, "@")
	if before, _, renamed := strings.Cut(name, ".llvm."); renamed {
		name = before
	}
	name = demangle.Filter(name, demangle.NoParams, demangle.MaxLength(limit))
	if versioned {
		name += "@" + version
	}
	return name
}

// Plain removes template arguments, Go type arguments and ABI tags, and the marks around a Go receiver.
// A Rust method's "<Type as Trait>" becomes "Type".
func Plain(name string) string {
	if !strings.ContainsAny(name, "<[(") {
		return name
	}
	if self, rest, ok := strings.Cut(name, " as "); ok && name[0] == '<' {
		if end := strings.LastIndex(rest, ">::"); end >= 0 {
			name = self[1:] + rest[end+1:]
		}
	} else if end := strings.LastIndex(name, ">::"); name[0] == '<' && end > 0 {
		name = name[1:end] + name[end+1:]
	}
	var out []byte
	depth := 0
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case depth == 0 && isOperator(name, i):
			return string(out) + name[i:]
		case c == '<' || c == '[':
			depth++
		case depth > 0 && (c == ']' || c == '>' && name[i-1] != '-'):
			depth--
		case depth == 0 && c != '(' && c != ')' && c != '*':
			out = append(out, c)
		}
	}
	return string(out)
}

func isOperator(name string, at int) bool {
	rest, ok := strings.CutPrefix(name[at:], "operator")
	return ok && (at == 0 || name[at-1] == ':') && rest != "" && strings.IndexByte(" <>=!+-*/%&|^~([,", rest[0]) >= 0
}

// Arguments returns those of the first template in a name.
func Arguments(name string) (arguments []string) {
	start, depth := strings.IndexByte(name, '<')+1, 0
	for i := start; start > 0 && i < len(name); i++ {
		closes := name[i] == '>' && name[i-1] != '-' || strings.IndexByte(")]}", name[i]) >= 0
		switch {
		case strings.IndexByte("<([{", name[i]) >= 0:
			depth++
		case closes && depth > 0:
			depth--
		case closes:
			return append(arguments, strings.TrimSpace(name[start:i]))
		case name[i] == ',' && depth == 0:
			arguments, start = append(arguments, strings.TrimSpace(name[start:i])), i+1
		}
	}
	return nil
}

// Base returns the last part of a qualified name, in its Plain form.
func Base(name string) string {
	name = Plain(name)
	return name[strings.LastIndexAny(name, ":.")+1:]
}

// Matches reports whether what a user typed names the thing, given that leading scopes and
// template arguments may be left out. A leading "::" allows no scope to be left out.
func Matches(full, typed string) bool {
	if rooted, ok := strings.CutPrefix(typed, "::"); ok {
		return full == rooted || Plain(full) == rooted
	}
	if typed = strings.ReplaceAll(typed, "[...]", ""); strings.ContainsAny(typed, "<[") { // as Go's tracebacks have it
		return endsWith(Compact(full), Compact(typed)) || endsWith(Plain(full), typed)
	}
	return endsWith(Plain(full), Plain(typed))
}

// Compact removes the spaces, about which compilers and people disagree.
func Compact(name string) string { return strings.ReplaceAll(name, " ", "") }

func endsWith(full, tail string) bool {
	head, ok := strings.CutSuffix(full, tail)
	return ok && (head == "" || strings.IndexByte(":./", head[len(head)-1]) >= 0)
}

// GoPackage returns the import path at the start of a Go function's name.
func GoPackage(function string) string {
	function, _, _ = strings.Cut(function, "[")
	directory := function[:strings.LastIndexByte(function, '/')+1]
	last, _, _ := strings.Cut(function[len(directory):], ".")
	return directory + last
}

// IsGoRuntime reports whether a package is part of Go's machinery rather than something a program calls.
func IsGoRuntime(pkg string) bool {
	return pkg == "runtime" || pkg == "syscall" || pkg == "" || strings.HasPrefix(pkg, "internal/") || strings.HasPrefix(pkg, "runtime/internal/")
}

// Near returns up to three candidates that a misspelt name may have meant, best first.
func Near(name string, candidates []string) []string {
	limit := min(1+len(name)/5, 3)
	distances := map[string]int{}
	var near []string
	for _, c := range candidates {
		if _, seen := distances[c]; seen || c == name || len(c) > len(name)+limit || len(name) > len(c)+limit {
			continue
		}
		if d := spelling.Distance(strings.ToLower(name), strings.ToLower(c)); d <= limit && d < len(name) {
			distances[c], near = d, append(near, c)
		}
	}
	slices.Sort(near)
	slices.SortStableFunc(near, func(a, b string) int { return distances[a] - distances[b] })
	return near[:min(len(near), 3)]
}

// Suggest returns the end of an error message that offers the Near names, if there are any.
func Suggest(name string, candidates []string) string {
	near := Near(name, candidates)
	if len(near) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(near, " or ") + "?"
}

var (
	numberSuffix = regexp.MustCompile(`\b(\d+)[uUlL]+\b`)
	integerWords = strings.NewReplacer("(anonymous namespace)::", "", "long long unsigned int", "unsigned long long",
		"long unsigned int", "unsigned long", "short unsigned int", "unsigned short", "long int", "long", "short int", "short")
)

// Canonical removes the ways in which compilers and the demangler spell one class differently.
func Canonical(name string) string {
	return Compact(numberSuffix.ReplaceAllString(integerWords.Replace(name), "$1"))
}
