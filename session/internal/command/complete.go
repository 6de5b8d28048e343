package command

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

const maxCompletions = 200

var (
	lastName = lazy.Regexp(`[$\w:./]*(->[\w.]*)*$`)
	lastWord = lazy.Regexp(`[^\s]*$`)
)

// Complete returns whole lines that a partly typed one may become. It does not wait for a move.
func (in Interpreter) Complete(line string) []string {
	command, _, known := LookupCommand(line)
	kind, partial := takesCommand, strings.TrimLeft(line, " \t")
	if strings.ContainsAny(partial, " \t") {
		if !known {
			return nil
		}
		kind, partial = command.takes, lastWord().FindString(line)
	}
	if _, condition, err := inspect.SplitCondition(line); kind == takesLocation && (err != nil || condition != "" || len(inspect.SplitArguments(line)) > 1) {
		kind = takesExpression
	}
	if kind == takesExpression {
		partial = lastName().FindString(line)
	}
	head := strings.TrimSuffix(line, partial)
	if kind == takesTarget && strings.HasSuffix(strings.TrimSpace(head), " bookmark") {
		kind = takesBookmark
	}
	var lines []string
	for _, word := range in.candidates(kind, partial) {
		if strings.HasPrefix(word, partial) {
			lines = append(lines, head+spelling.Escape(word))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	return lines[:min(len(lines), maxCompletions)]
}

func (in Interpreter) candidates(kind argumentKind, partial string) (words []string) {
	switch kind {
	case takesCommand:
		for _, c := range commands {
			words = append(words, c.Name)
		}
	case takesTarget:
		words = slices.Collect(maps.Keys(targets))
	case takesBookmark:
		for _, b := range in.Bookmarks.List() {
			words = append(words, b.Name)
		}
	case takesQuery:
		for _, key := range events.QueryKeys() {
			words = append(words, key+":")
		}
	case takesLocation:
		words = in.Cursor.Sources().Names(symbols.FunctionNames, partial, maxCompletions)
		for _, file := range in.Cursor.Sources().Names(symbols.FileNames, partial, maxCompletions) {
			words = append(words, file+":", file[strings.LastIndexByte(file, '/')+1:]+":")
		}
	case takesExpression:
		for name := range (engine.Registers{}).General() {
			if strings.HasPrefix(partial, "$") {
				words = append(words, "$"+name)
			}
		}
		words = slices.Concat(words, in.Cursor.Sources().Names(symbols.VariableNames, partial, maxCompletions), in.namesInScope(partial))
	}
	return words
}

// namesInScope returns the local variables, or the members of what a partial name leads through,
// unless the replay is busy.
func (in Interpreter) namesInScope(partial string) (names []string) {
	const timeout = 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cut := strings.LastIndexAny(partial, ".>") + 1
	all, _ := cursor.Look(ctx, in.Cursor, func(scope inspect.Scope) ([]inspect.Variable, error) {
		if cut == 0 {
			return scope.Locals()
		}
		parent, err := scope.Evaluate(strings.TrimRight(partial[:cut], ".->"))
		if err != nil {
			return nil, err
		}
		members, err := scope.Children(parent, 0, maxCompletions)
		if len(members) == 1 && strings.HasPrefix(members[0].Name, "*") { // the members are those of what it points to
			return scope.Children(members[0], 0, maxCompletions)
		}
		return members, err
	})
	for _, v := range all {
		if !strings.HasPrefix(v.Name, "[") && !v.Absent {
			names = append(names, partial[:cut]+v.Name)
		}
	}
	return names
}
