package macro

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/testdata/fixture"
)

func scopeOf(definitions []string) Scope {
	var events []die.MacroEvent
	for _, text := range definitions {
		events = append(events, die.MacroEvent{Action: die.Define, Text: text})
	}
	return NewTable(slices.Values(events), nil).At("", 0)
}

var (
	definitions = []string{
		"ONE 1", "self self + ONE", "ping pong", "pong ping", "EMPTY ", "MAX(a,b) ((a) > (b) ? (a) : (b))", "ALIAS MAX", "NONE() 0",
		"STR(x) #x", "XSTR(x) STR(x)", "CAT(a,b) a ## b", "CAT3(a,b,c) a##b##c", "CALL(f,...) f(__VA_ARGS__)",
		"LOG(f,rest...) g(f, ## rest)", "NEG(x) -x",
	}
	uses = []string{
		"ONE + self", "ping", "MAX(MAX(1, f(2, 3)), ONE) EMPTY", "ALIAS(1, 2)", "MAX + NONE()", `STR(ONE  + "a") XSTR(ONE)`,
		"CAT(O, NE) CAT(, x) CAT(x, ) CAT(<, <)", "CAT3(a, , c) CAT3(, , c)", "CALL(MAX, 1, 2) CALL(f)", "LOG(1) LOG(1, 2, 3)",
		`"ONE" 1ONE NEG(NEG(1))`,
	}
)

func TestExpansionsAgreeWithTheCompiler(t *testing.T) {
	cc := exec.Command(fixture.Need(t, "cc"), "-E", "-P", "-")
	cc.Stdin = strings.NewReader("#define " + strings.Join(definitions, "\n#define ") + "\n" + strings.Join(uses, "\n"))
	out, err := cc.Output()
	if err != nil {
		t.Fatal(err)
	}
	wanted := strings.Split(strings.TrimSpace(string(out)), "\n")
	for i, use := range uses {
		if got, err := scopeOf(definitions).Expand(use); err != nil || names.Compact(got) != names.Compact(wanted[i]) {
			t.Errorf("%s gives %s (%v), want %s", use, got, err, wanted[i])
		}
	}
}

func TestAnExplosionIsRefused(t *testing.T) {
	var doubling []string
	for n := range 64 {
		doubling = append(doubling, fmt.Sprintf("M%d M%d M%[2]d", n, n+1))
	}
	if _, err := scopeOf(doubling).Expand("M0"); err != errTooLarge {
		t.Errorf("the error is %v", err)
	}
}

func FuzzExpand(f *testing.F) {
	for _, use := range uses {
		f.Add(strings.Join(definitions, "\n"), use)
	}
	f.Fuzz(func(_ *testing.T, definitions, use string) {
		_, _ = scopeOf(strings.Split(definitions, "\n")).Expand(use)
	})
}
