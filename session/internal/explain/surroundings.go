package explain

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols"
)

// An optimiser leaves many a statement no instruction: a copy, a store that is overwritten, a test whose outcome it knows.
// No search of the replay comes upon such a line. But the source shows that it has run, from where it stands to one that has.

// withSurroundings adds those lines for the steps that are nearest the failure.
func (q *inquiry) withSurroundings(found *finding) *finding {
	const most = 8
	nearest := nearestFirst(found.steps)
	for _, of := range nearest[:min(len(nearest), most)] {
		if !of.isOwn || of.Source == "" || of.distance+toSource > farthest {
			continue
		}
		s := q.travel.revisit(of)
		// Go always works out constants, and Rust always makes its values in the library.
		if s == nil || !s.isOptimised() && !s.inRust() && !(of.Role == Began && s.stack.Program.IsGo()) {
			continue
		}
		for _, step := range slices.Concat(s.enclosing(of), s.declarations()) {
			if step.distance += of.distance + toSource; of.Role == Failed {
				step.end = of.end
			}
			isSame := func(other Step) bool {
				return other.Own.File == step.Own.File && s.line().statement.At(other.Own.Line).Line() == step.Own.Line
			}
			if !slices.ContainsFunc(found.steps, isSame) {
				at := slices.IndexFunc(found.steps, of.isAt) + 1
				for at < len(found.steps) && found.steps[at].Own.Function == of.Own.Function && found.steps[at].Own.Line > step.Own.Line {
					at++
				}
				found.steps = slices.Insert(found.steps, at, step)
			}
		}
	}
	return found
}

// hasCode reports whether a line of the own frame's function has an instruction.
func (s *scene) hasCode(line int) bool {
	program, file := s.stack.Program, s.site.Own.File
	isCalledThere := func(c symbols.InlinedCall) bool { return c.CallLine == line && c.CallFile == file }
	return slices.ContainsFunc(program.Statements(s.stack.PCOf(s.site.Own.Number)), func(row symbols.Row) bool {
		return row.Line == line && row.File == file && program.InstructionAt(row.Start).Line == line ||
			row.Depth > 0 && slices.ContainsFunc(program.InlinedAt(row.Start), isCalledThere)
	})
}

// bySource is a step on another line of the scene's function, at the scene's moment. So it has no values.
func (s *scene) bySource(line int, role Role, format string, arguments ...any) Step {
	step := s.onLine(line).step(role, format, arguments...)
	step.Values, step.toReason, step.isThin = nil, 0, false
	return step
}

// enclosing tells of the if that the scene's line is under.
func (s *scene) enclosing(of Step) []Step {
	outer, ok := s.line().statement.Outer()
	if !ok || !outer.IsCheck() || of.toReason == 0 {
		return nil
	}
	step := s.bySource(outer.Line(), Tested, "is the test that line %d is under", of.Own.Line)
	step.distance = max(of.toReason-toSource, 0)
	return []Step{step}
}

// declarations tells where the variables that the scene's line reads get their first values.
func (s *scene) declarations() (steps []Step) {
	line, told := s.line(), []int{s.site.Own.Line}
	for _, at := range variable().FindAllStringSubmatchIndex(line.code, maxMentions) {
		name := line.code[at[0]:at[1]]
		if isMember := at[2] >= 0; isMember || !s.frame().Declares(name) || line.assigns(name) {
			continue
		}
		n := s.frame().DeclarationLine(name)
		declared := s.onLine(n).line()
		if n > 0 && n < s.site.Own.Line && !slices.Contains(told, n) && !declared.statement.IsHeading() && (declared.assigns(name) || strings.HasPrefix(declared.code, "var "+name+" ")) {
			step := s.bySource(n, Began, "declares %s, which line %d uses", name, s.site.Own.Line)
			if strings.HasPrefix(line.code[at[1]:], "->") || strings.HasPrefix(line.code[at[1]:], ".") || s.hasCode(n) {
				step.distance = toBase
			}
			told, steps = append(told, n), append(steps, step)
		}
	}
	return steps
}
