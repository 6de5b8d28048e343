package session

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

const maxCompletions = 200

var (
	lastName = regexp.MustCompile(`[$\w:./]*(->[\w.]*)*$`)
	lastWord = regexp.MustCompile(`[^\s]*$`)
)

// Complete returns whole lines that a partly typed one may become. It does not wait for a move.
func (s *Session) Complete(line string) []string {
	command, _, known := LookupCommand(line)
	kind, partial := takesCommand, strings.TrimLeft(line, " \t")
	if strings.ContainsAny(partial, " \t") {
		if !known {
			return nil
		}
		kind, partial = command.takes, lastWord.FindString(line)
	}
	if _, condition, err := splitCondition(line); kind == takesLocation && (err != nil || condition != "" || len(SplitArguments(line)) > 1) {
		kind = takesExpression
	}
	if kind == takesExpression {
		partial = lastName.FindString(line)
	}
	head := strings.TrimSuffix(line, partial)
	if kind == takesTarget && strings.HasSuffix(strings.TrimSpace(head), " bookmark") {
		kind = takesBookmark
	}
	var lines []string
	for _, word := range s.candidates(kind, partial) {
		if strings.HasPrefix(word, partial) {
			lines = append(lines, head+Escape(word))
		}
	}
	slices.Sort(lines)
	lines = slices.Compact(lines)
	return lines[:min(len(lines), maxCompletions)]
}

func (s *Session) candidates(kind argumentKind, partial string) (words []string) {
	switch kind {
	case takesCommand:
		for _, c := range commands {
			words = append(words, c.Name)
		}
	case takesTarget:
		words = slices.Collect(maps.Keys(targets))
	case takesBookmark:
		for _, b := range s.Bookmarks() {
			words = append(words, b.Name)
		}
	case takesQuery:
		for key := range queryKeys {
			words = append(words, key+":")
		}
	case takesLocation:
		words = s.Names(FunctionNames, partial, maxCompletions)
		for _, file := range s.Names(FileNames, partial, maxCompletions) {
			words = append(words, file+":", file[strings.LastIndexByte(file, '/')+1:]+":")
		}
	case takesExpression:
		for _, r := range generalRegisters(Registers{}) {
			if strings.HasPrefix(partial, "$") {
				words = append(words, "$"+r.name)
			}
		}
		words = slices.Concat(words, s.Names(VariableNames, partial, maxCompletions), s.namesInScope(partial))
	}
	return words
}

// namesInScope returns the local variables, or the members of what a partial name leads through,
// unless the replay is busy.
func (s *Session) namesInScope(partial string) (names []string) {
	const patience = 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cut := strings.LastIndexAny(partial, ".>") + 1
	var all []Variable
	if cut == 0 {
		all, _ = s.Locals(ctx)
	} else if parent, err := s.Evaluate(ctx, strings.TrimRight(partial[:cut], ".->")); err == nil {
		all, _ = s.Children(ctx, parent, 0, maxCompletions)
		if len(all) == 1 && strings.HasPrefix(all[0].Name, "*") { // the members are those of what it points to
			all, _ = s.Children(ctx, all[0], 0, maxCompletions)
		}
	}
	for _, v := range all {
		if !strings.HasPrefix(v.Name, "[") {
			names = append(names, partial[:cut]+v.Name)
		}
	}
	return names
}
