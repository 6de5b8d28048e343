package snapshot

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
)

const maxMentions = 10

// VariableWants says which expressions are pinned, and how many children each open variable shows.
type VariableWants struct {
	Pins []string
	Open map[string]int // by Variable.ID
}

// Section is why a variable is listed.
type Section string

// The sections, in the order in which they come.
const (
	Pinned    Section = "pin"
	Local     Section = "local"
	Mentioned Section = "line" // named on the current source line, and no local
)

// Variable is one row of the tree of values.
type Variable struct {
	session.Variable
	ID      string // the same from one stop to the next
	Section Section
	Depth   int
	Open    bool
	More    int   // if not zero, the row stands for this many children of ID that are not listed
	OnLine  bool  // the current source line names it
	Bad     bool  // a pointer that fits the fault at the cursor
	Block   Block // that it points into
	Err     error
}

// BadPointer returns the variable on the faulting line whose value fits the fault's address.
func (s *Snapshot) BadPointer() (Variable, bool) {
	if i := slices.IndexFunc(s.Variables, func(v Variable) bool { return v.Bad }); i >= 0 {
		return s.Variables[i], true
	}
	return Variable{}, false
}

func (r *Reader) variables(ctx context.Context, s *Snapshot, wants VariableWants) ([]Variable, error) {
	var roots []Variable
	for _, pin := range wants.Pins {
		v, err := r.session.Evaluate(ctx, pin)
		v.Name, v.Key = pin, pin
		roots = append(roots, Variable{Variable: v, Section: Pinned, Err: err})
	}
	locals, err := r.session.Locals(ctx)
	for _, v := range locals {
		roots = append(roots, Variable{Variable: v, Section: Local})
	}
	line := s.State.Frame.Line
	named := s.Source.mentions(line)
	roots = r.addMentions(ctx, roots, named, s.State.Signal)
	if len(named) == 0 { // a bare abort() or return is explained by the test above it
		roots = r.addMentions(ctx, roots, s.Source.mentions(line-1), nil)
	}
	var rows []Variable
	for _, root := range roots {
		root.ID = string(root.Section) + "/" + root.Key
		rows = r.unfold(ctx, rows, root, wants.Open)
	}
	return rows, err
}

func (r *Reader) addMentions(ctx context.Context, roots []Variable, expressions []string, signal *session.Signal) []Variable {
	for _, expression := range expressions {
		i := slices.IndexFunc(roots, func(v Variable) bool { return v.Section == Local && v.Expression == expression })
		if i < 0 {
			v, err := r.session.Evaluate(ctx, expression)
			if err != nil {
				continue // a macro, a type or a label
			}
			v.Name, v.Key = expression, expression
			i, roots = len(roots), append(roots, Variable{Variable: v, Section: Mentioned})
		}
		roots[i].OnLine, roots[i].Bad = true, fitsFault(roots[i].Variable, signal)
	}
	return roots
}

func (r *Reader) unfold(ctx context.Context, rows []Variable, v Variable, open map[string]int) []Variable {
	count := min(open[v.ID], v.Children)
	v.Open = count > 0
	rows = append(rows, v)
	if !v.Open {
		return rows
	}
	below := Variable{ID: v.ID, Section: v.Section, Depth: v.Depth + 1}
	children, err := r.session.Children(ctx, v.Variable, 0, count)
	for _, child := range children {
		row := below
		row.Variable, row.ID = child, v.ID+"/"+child.Name
		rows = r.unfold(ctx, rows, row, open)
	}
	below.More, below.Err = v.Children-len(children), err
	if below.More > 0 {
		rows = append(rows, below)
	}
	return rows
}

func (s *Source) mentions(line int) []string {
	if !s.Has(line) {
		return nil
	}
	return mentions(s.Text.Line(line-1).Without(themes.Comment, themes.String, themes.Number, themes.Keyword, themes.Type, themes.Function))
}

var accessPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:->|\.)?\b[A-Za-z_]\w*(?:(?:->|\.)[A-Za-z_]\w*|\[[\w.]+\])*`)
})

// mentions finds the variables that a line of code names. a->b->c also yields a and a->b, the pointers on its way.
func mentions(code string) []string {
	var found []string
	for _, path := range accessPath().FindAllString(code, -1) {
		if path[0] == '.' || path[0] == '-' {
			continue // a member of something that is no plain variable
		}
		for i := 0; i < len(path); i++ {
			if strings.IndexByte("-.[", path[i]) >= 0 {
				found = append(found, path[:i])
			}
			if path[i] == '[' {
				index, _, _ := strings.Cut(path[i+1:], "]")
				found, i = append(found, mentions(index)...), i+len(index)
			}
		}
		found = append(found, path)
	}
	var unique []string
	for _, path := range found {
		if len(unique) < maxMentions && !slices.Contains(unique, path) {
			unique = append(unique, path)
		}
	}
	return unique
}

// fitsFault reports whether a variable is a pointer to unmapped memory just below the address of a fault.
// The kernel gives no address for a pointer that is not canonical.
func fitsFault(v session.Variable, signal *session.Signal) bool {
	if signal == nil || !signal.Fault || v.Pointer != 0 || !strings.Contains(v.Type, "*") {
		return false
	}
	first, _, _ := strings.Cut(v.Value, " ")
	value, err := strconv.ParseUint(first, 0, 64)
	if err != nil && first != "nil" {
		return false
	}
	const page, canonicalBits = 4096, 47
	return uint64(signal.Addr)-value < page || signal.Addr == 0 && value>>canonicalBits != 0
}
