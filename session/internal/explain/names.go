package explain

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// mention is a variable, member or element that the scene's line spells out, evaluated there. The line only suggests
// what to look at: its address and value come from the replay.
type mention struct {
	text  string
	value *symbols.Value
	span  engine.Span // empty if it is not in memory
	whole bool        // it is not just the start of a longer one
}

var (
	notCode  = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])'|//.*|/\*.*?\*/`)
	variable = regexp.MustCompile(`(\.|->|::)?\b[A-Za-z_]\w*`)
	selector = regexp.MustCompile(`^((\.|->)\w+|\[[^\[\]()=]+\])`)
	starred  = regexp.MustCompile(`(^|[^\w\s)\]]\s*|return )\*$`)
	stepping = regexp.MustCompile(`\+\+|--`)
	array    = regexp.MustCompile(`^[^(]*\[\d+\]$`)
)

const maxMentions = 24

func (s *scene) mentions() []mention {
	if s.mentioned != nil {
		return s.mentioned
	}
	s.mentioned = []mention{}
	line := notCode.ReplaceAllString(s.line(), " ")
	for _, at := range variable.FindAllStringSubmatchIndex(line, maxMentions) {
		start, end := at[0], at[1]
		if isMember := at[2] >= 0; isMember || strings.HasPrefix(line[end:], "(") || !s.knows(line[start:end]) {
			continue
		}
		count := len(s.mentioned)
		for s.mention(line[start:end]) {
			next := selector.FindString(line[end:])
			end += len(next)
			if next == "" && starred.MatchString(line[:start]) {
				s.mention("*" + line[start:end])
			}
			if next == "" || strings.HasPrefix(line[end:], "(") {
				break
			}
		}
		if len(s.mentioned) > count {
			s.mentioned[len(s.mentioned)-1].whole = true
		}
	}
	return s.mentioned
}

var constantName = regexp.MustCompile(`\b([A-Z][A-Z_0-9]+|nil|nullptr|None|true|false|sizeof)\b|['"{]`)

// maySpell reports whether the line could be where a constant is written, as a number or by a name.
func (s *scene) maySpell(value string) bool {
	line := s.line()
	return line == "" || constantName.MatchString(line) || regexp.MustCompile(`(^|\W)(0x\w+|`+value+`[uUlL]*)\b`).MatchString(line)
}

var constantAssignment = regexp.MustCompile(`^(\S+) ?= ?(?:NULL|nullptr|(\d+));$`)

// assignsOther reports whether all that the line does is to give a place some constant other than a value. A store of that
// value is then another line's, which the compiler has merged with this one's.
func (s *scene) assignsOther(place string, value engine.Input) bool {
	parts := constantAssignment.FindStringSubmatch(strings.TrimSpace(notCode.ReplaceAllString(s.line(), " ")))
	return parts != nil && parts[1] == place && len(value.Value) >= 4 && !value.Float && cmp.Or(parts[2], "0") != shown(value)
}

// namesPointer reports whether the line names a pointer that has some value.
func (s *scene) namesPointer(value uint64) bool {
	return slices.ContainsFunc(s.mentions(), func(m mention) bool {
		has, err := m.value.Uint()
		return err == nil && m.value.IsPointer() && has == value
	})
}

// knows reports whether a word may be a variable. To evaluate any other would search all the debug information.
func (s *scene) knows(word string) bool {
	f := s.frame()
	if f.Declares(word) || f.Declares("this") && !slices.Contains(keywords, word) {
		return true
	}
	if pkg, _, ok := strings.Cut(f.Function, "."); ok && s.stack.Program.IsGo() {
		word = pkg + "." + word
	}
	symbol, ok := s.stack.Program.LookupSymbol(word)
	return ok && !symbol.Code
}

var keywords = strings.Fields("if else for while do return const auto int char long unsigned void bool true false nullptr NULL " +
	"new delete throw std size_t sizeof static_cast reinterpret_cast case switch break continue")

func (s *scene) mention(text string) bool {
	if stepping.MatchString(text) {
		return false
	}
	expression, err := symbols.Parse(text)
	if err != nil {
		return false
	}
	value, err := s.frame().Evaluate(expression)
	if err != nil || value.Absent() {
		return false
	}
	s.mentioned = append(s.mentioned, mention{text: text, value: value, span: spanOf(value)})
	return true
}

func spanOf(v *symbols.Value) engine.Span {
	address, size, _ := v.Address()
	return engine.Span{Addr: engine.Addr(address), Len: size}
}

// isArray leaves out those of one element, which C programs declare and then use as if they were longer.
func isArray(v *symbols.Value) bool { return array.MatchString(v.Type) && v.Len() > 1 }

// assigns reports whether the line gives a value to an expression.
func (s *scene) assigns(text string) bool {
	assignment := regexp.MustCompile(`(^|[^\w.>])` + regexp.QuoteMeta(text) + `(, \w+)* ?:?=([^=]|$)`)
	return text != "" && assignment.MatchString(notCode.ReplaceAllString(s.line(), " "))
}

// values shows the numbers and pointers that the line reads.
func (s *scene) values() (all []string) {
	const most, longest = 4, 48
	for _, m := range s.mentions() {
		_, isInteger := m.value.Integer()
		isFloat := m.value.Type == "double" || strings.HasPrefix(m.value.Type, "float")
		// What the line assigns has no meaning yet.
		if !m.whole || !isInteger && !isFloat || s.assigns(m.text) {
			continue
		}
		text := m.value.Text()
		if n, err := m.value.Uint(); err == nil && m.value.IsPointer() && (!strings.Contains(text, `"`) || !s.isMapped(engine.Addr(n))) {
			text = fmt.Sprintf("%#x", n)
		}
		if text = m.text + " = " + clipped(text, longest); !slices.Contains(all, text) && len(all) < most {
			all = append(all, text)
		}
	}
	return all
}

// name returns an expression for some bytes, or "".
func (s *scene) name(span engine.Span) string {
	for _, m := range s.mentions() {
		if m.span.Contains(span.Addr) && m.whole {
			return innermost(m.text, m.value, span)
		}
	}
	if v := s.variableAt(span.Addr); v != nil {
		return innermost(v.Name, v, span)
	}
	if symbol, ok := s.stack.Program.SymbolAt(uint64(span.Addr)); ok {
		return inspect.WithOffset(symbol.Name, uint64(span.Addr)-symbol.Address)
	}
	return ""
}

// variableAt returns the local or global variable that holds an address, or nil.
func (s *scene) variableAt(addr engine.Addr) *symbols.Value {
	for n := s.owner(addr); n >= 0; n-- {
		for _, local := range s.stack.Frame(n).Locals() {
			if s.stack.Frame(n).IsOwn() && spanOf(local).Contains(addr) {
				return local
			}
		}
		if n == 0 || !s.stack.Frame(n-1).Inlined {
			break
		}
	}
	symbol, ok := s.stack.Program.SymbolAt(uint64(addr))
	if !ok || symbol.Code {
		return nil
	}
	if expression, err := symbols.Parse(symbol.Name); err == nil {
		if v, err := s.frame().Evaluate(expression); err == nil && spanOf(v).Contains(addr) {
			return v
		}
	}
	return nil
}

// partAt returns the member or element of a value that holds an address, or nil.
func partAt(v *symbols.Value, addr engine.Addr) *symbols.Value {
	const maxMembers = 128
	whole := spanOf(v)
	var parts []*symbols.Value
	switch {
	case array.MatchString(v.Type) && v.Len() > 0 && whole.Len >= uint64(v.Len()):
		parts = v.Children(int(uint64(addr-whole.Addr)/(whole.Len/uint64(v.Len()))), 1)
	case !v.IsPointer():
		parts = v.Children(0, maxMembers)
	}
	for _, part := range parts {
		if span := spanOf(part); span.Contains(addr) && span.Intersect(whole) == span && part.Expression != "" {
			return part
		}
	}
	return nil
}

func innermost(name string, v *symbols.Value, span engine.Span) string {
	for spanOf(v).Len > span.Len {
		part := partAt(v, span.Addr)
		if part == nil {
			return wordOf(name, v, span)
		}
		v, name = part, part.Expression
	}
	return name
}

// wordOf names a part of a value that has no members.
func wordOf(name string, v *symbols.Value, span engine.Span) string {
	offset := span.Addr - spanOf(v).Addr
	switch isSlice := strings.HasPrefix(v.Type, "[]"); {
	case offset == 8 && (isSlice || v.Type == "string"):
		return "len(" + name + ")"
	case offset == 16 && isSlice:
		return "cap(" + name + ")"
	case offset > 0:
		return "part of " + name
	}
	return name
}

// word returns an input as an unsigned number.
func word(input engine.Input) uint64 {
	var bytes [8]byte
	copy(bytes[:], input.Value)
	return binary.LittleEndian.Uint64(bytes[:])
}

// shown gives the value of an input, which has no type.
func shown(input engine.Input) string {
	const smallestAddress = 1 << 32
	bits, size := word(input), len(input.Value)
	switch {
	case size == 0 || size > 8:
		return "the value"
	case input.Float && size == 8:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	case input.Float && size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case size == 4:
		return strconv.Itoa(int(int32(bits)))
	case int64(bits) >= smallestAddress || int64(bits) <= -smallestAddress:
		return fmt.Sprintf("%#x", bits)
	}
	return strconv.FormatInt(int64(bits), 10)
}

func bytesText(n uint64) string {
	if n == 1 {
		return "1 byte"
	}
	return fmt.Sprintf("%d bytes", n)
}
