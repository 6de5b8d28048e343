package flow

import (
	"strings"

	"github.com/ttd/ttd/session/internal/lazy"
)

// Change is how a function changes one of its variables.
type Change uint8

const (
	Unchanged Change = iota
	// InPart is a store to a member or an element, which leaves a pointer or a slice as it is.
	InPart
	AsWhole
)

var (
	goAssignment = lazy.Regexp(`((?:[*\w.]+(?:\[[^=]*?\][\w.]*)?, )*[*\w.]+(?:\[[^=]*?\][\w.]*)?) ?(\+\+|--|:= range\b|(?::|[-+*/%|&^]+|<<|>>)?=[^=])`)
	goTarget     = lazy.Regexp(`(?:^|, )(\w+)([.\[]?)`)
)

// GoChanges returns the names that the Go function around a line assigns to, other than by declaring them once.
func GoChanges(lines []string, line int) map[string]Change {
	first, end := min(line, len(lines))-1, line
	for first > 0 && !strings.HasPrefix(lines[first], "func ") {
		first--
	}
	for end < len(lines) && !strings.HasPrefix(lines[end], "func ") {
		end++
	}
	changes := map[string]Change{}
	for _, text := range lines[max(first, 0):min(end, len(lines))] {
		for _, assignment := range goAssignment().FindAllStringSubmatch(codeOf(text)+" ", -1) {
			targets := goTarget().FindAllStringSubmatch(assignment[1], -1)
			for _, target := range targets {
				name, change := target[1], AsWhole
				_, seen := changes[name]
				if target[2] != "" {
					change = InPart
				} else if assignment[2] == ":= " && (!seen || len(targets) == 1) { // among several, := may reuse a name
					change = Unchanged
				}
				changes[name] = max(changes[name], change)
			}
		}
	}
	return changes
}
