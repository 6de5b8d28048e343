package main

import (
	"fmt"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ttd/ttd/"

// order gives the levels of each tree of packages, highest first, and under "" those of the trees themselves.
// A package imports only from lower levels. Names are relative to the tree, without "internal/"; "." is its root.
//
// A new package need not be listed. Until it is, what it imports counts as imported by its users.
var order = map[string]string{
	"":            "cmd/ttd cmd/devtool > ui > session themes > engine symbols > testdata",
	"cmd/ttd":     ". > dapserver mcpserver > demo doctor extras gdb report script > listen > capture limits store > limits/early text",
	"cmd/devtool": ". > bench gotest release soak > workspace",
	"ui":          ". > app > config > help layout pane prompt work > action snapshot > syntax > text",
	"session":     "gdbserver > . > command > analysis calls > explain > step waits > cursor profile sweep > track heap > inspect > events flow > api",
	"themes":      ".",
	"engine": ". > origin sandbox > timeline > record replay > audit > fastpath relay runner > translate tracee > chaos outside seccomp shadow space trace/tracetest uring > " +
		"layout probe syscalls trace > term > x86/asm x86/dataflow x86/disasm x86/objdump > x86 > base",
	"symbols": ". > golang > eval > abi syntax unwind value > space > cfi goruntime > macro types > debuginfo > crosscheck > dwarfexpr > " +
		"die machine object > debuginfod pclntab > formula names own wire > spelling",
	"testdata": "fixture",
}

// level is the depth of a name in one line of order, or -1.
func level(tree, name string) int {
	return slices.IndexFunc(strings.Split(order[tree], ">"), func(names string) bool { return slices.Contains(strings.Fields(names), name) })
}

func split(pkg string) (tree, name string) {
	for tree := range order {
		if rest, ok := strings.CutPrefix(pkg+"/", tree+"/"); ok {
			return tree, path.Clean(strings.TrimPrefix(rest, "internal/"))
		}
	}
	return "", pkg
}

// imports holds what each package imports from this module.
type imports map[string][]string

// upward returns the chains of imports that go against the order.
func (g imports) upward() (chains []string) {
	var follow func(from, to, chain string)
	follow = func(from, to, chain string) {
		chain += " > " + to
		fromTree, fromName := split(from)
		toTree, toName := split(to)
		above, below := level(fromTree, fromName), level(toTree, toName)
		switch {
		case fromTree != toTree:
			above, below = level("", fromTree), level("", toTree)
		case below < 0:
			for _, next := range g[to] {
				follow(from, next, chain)
			}
			return
		}
		if above >= below {
			chains = append(chains, chain)
		}
	}
	for _, from := range slices.Sorted(maps.Keys(g)) {
		for _, to := range g[from] {
			follow(from, to, from)
		}
	}
	return chains
}

func TestImportsPointDownwards(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	g := imports{}
	for line := range strings.Lines(string(listing)) {
		var ours []string
		for pkg := range strings.FieldsSeq(line) {
			if name, ok := strings.CutPrefix(pkg, module); ok {
				ours = append(ours, name)
			}
		}
		g[ours[0]] = ours[1:]
	}
	if !slices.Contains(g["ui"], "session") {
		t.Fatalf("the listing lacks a known import:\n%s", listing)
	}
	for _, chain := range g.upward() {
		t.Errorf("%s does not point downwards. Pass in what is needed, or move what is shared to a lower package. "+
			"If the order itself should change, edit it here and in docs/design.md.", chain)
	}
}

func TestUpwardImportsAreFound(t *testing.T) {
	const e = "engine/internal/"
	for want, g := range map[string]imports{
		"[]":                               {"ui": {"session"}, e + "record": {e + "new"}, e + "new": {e + "tracee"}},
		"[session > ui]":                   {"session": {"ui"}},
		"[session/internal/api > session]": {"session/internal/api": {"session"}},
		"[new > symbols]":                  {e + "new": {"symbols"}},
		"[replay > record]":                {e + "replay": {e + "record"}},
		"[space > new > tracee]":           {e + "space": {e + "new"}, e + "new": {e + "tracee"}},
	} {
		if got := strings.ReplaceAll(fmt.Sprint(g.upward()), e, ""); got != want {
			t.Errorf("%v: got %s, want %s", g, got, want)
		}
	}
}
