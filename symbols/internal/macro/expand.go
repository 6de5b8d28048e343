package macro

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type token struct {
	text   string
	spaced bool     // white space comes before it
	hidden []string // the macros that it came from, which do not apply to it again
}

var tokenPattern = regexp.MustCompile(`(\s*)("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d(?:[eEpP][-+]|[\w.])*|[\w$\x{80}-\x{10ffff}]+|` +
	`##|->|::|\.\.|<<|>>|[<>=!]=|&&|\|\||\S)`)

func lex(text string) (tokens []token) {
	for _, m := range tokenPattern.FindAllStringSubmatch(text, -1) {
		tokens = append(tokens, token{text: m[2], spaced: m[1] != ""})
	}
	return tokens
}

// Bounds on one expansion: on the bytes that it handles, and on how deeply macros use one another.
const maxWork, maxDepth = 1 << 20, 200

var errTooLarge = errors.New("the macros expand to too much")

type expander struct {
	Scope
	work, depth int
	changed     bool
}

// Expand replaces the macros in an expression. If it has none, it comes back as it is.
func (s Scope) Expand(text string) (string, error) {
	x := &expander{Scope: s}
	tokens, err := x.expand(lex(text))
	if err != nil || !x.changed {
		return text, err
	}
	var out strings.Builder
	for i, t := range tokens {
		if i > 0 && (t.spaced || lex(tokens[i-1].text + t.text)[0].text != tokens[i-1].text) {
			out.WriteByte(' ')
		}
		out.WriteString(t.text)
	}
	return out.String(), nil
}

func (x *expander) charge(tokens []token) error {
	for _, t := range tokens {
		x.work += len(t.text) + len(t.hidden)
	}
	if x.work > maxWork || x.depth > maxDepth {
		return errTooLarge
	}
	return nil
}

func (x *expander) expand(in []token) (out []token, err error) {
	x.depth++
	defer func() { x.depth-- }()
	for len(in) > 0 {
		name, rest := in[0], in[1:]
		m, defined := parse(name.text, x.definition(name.text))
		if !defined || slices.Contains(name.hidden, name.text) || m.takesArguments && (len(rest) == 0 || rest[0].text != "(") {
			out, in = append(out, name), rest
			continue
		}
		var arguments map[string][]token
		if m.takesArguments {
			if arguments, rest, err = m.bind(rest[1:]); err != nil {
				return nil, err
			}
		}
		replacement, err := x.substitute(m, arguments)
		if err != nil {
			return nil, err
		}
		for i := range replacement {
			t := &replacement[i]
			t.hidden, t.spaced = slices.Concat(t.hidden, name.hidden, []string{name.text}), t.spaced && i > 0 || name.spaced && i == 0
			slices.Sort(t.hidden)
			t.hidden = slices.Compact(t.hidden)
		}
		in, x.changed = append(replacement, rest...), true
		if err := x.charge(in); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// macro is a parsed definition.
type macro struct {
	name           string
	takesArguments bool
	parameters     []string
	variadic       bool // the last parameter takes all the arguments that are left
	body           []token
}

func parse(name, definition string) (m macro, defined bool) {
	m.name = name
	body := strings.TrimPrefix(definition, name)
	if body, m.takesArguments = strings.CutPrefix(body, "("); m.takesArguments {
		var list string
		list, body, _ = strings.Cut(body, ")")
		for _, parameter := range strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' }) {
			if parameter, m.variadic = strings.CutSuffix(parameter, "..."); parameter == "" {
				parameter = "__VA_ARGS__"
			}
			m.parameters = append(m.parameters, parameter)
		}
	}
	m.body = lex(body)
	return m, definition != ""
}

// bind reads arguments up to their closing parenthesis, and returns what follows it.
func (m macro) bind(in []token) (arguments map[string][]token, rest []token, err error) {
	given, depth := [][]token{nil}, 0
	for i, t := range in {
		switch {
		case t.text == ")" && depth == 0:
			arguments, err = m.match(given)
			return arguments, in[i+1:], err
		case t.text == "," && depth == 0 && !(m.variadic && len(given) == len(m.parameters)):
			given = append(given, nil)
			continue
		case t.text == "(":
			depth++
		case t.text == ")":
			depth--
		}
		given[len(given)-1] = append(given[len(given)-1], t)
	}
	return nil, nil, fmt.Errorf("the arguments of the macro %s are not closed", m.name)
}

func (m macro) match(given [][]token) (map[string][]token, error) {
	if len(m.parameters) == 0 && len(given) == 1 && given[0] == nil {
		given = nil
	} else if m.variadic && len(given) == len(m.parameters)-1 {
		given = append(given, nil)
	}
	if len(given) != len(m.parameters) {
		return nil, fmt.Errorf("the macro is %s(%s), but it is given %d arguments", m.name, strings.Join(m.parameters, ", "), len(given))
	}
	arguments := map[string][]token{}
	for i, parameter := range m.parameters {
		arguments[parameter] = given[i]
	}
	return arguments, nil
}

// substitute puts arguments into a macro's body, and applies # and ##.
func (x *expander) substitute(m macro, arguments map[string][]token) (out []token, err error) {
	pasting, leftEmpty := false, true
	for body := m.body; len(body) > 0; body = body[1:] {
		t := body[0]
		piece, isParameter := arguments[t.text]
		switch {
		case t.text == "##":
			pasting = true
			continue
		case t.text == "#" && m.takesArguments && len(body) > 1:
			body = body[1:]
			piece = []token{stringify(arguments[body[0].text])}
		case !isParameter:
			piece = []token{t}
		case !pasting && (len(body) == 1 || body[1].text != "##"):
			if piece, err = x.expand(piece); err != nil {
				return nil, err
			}
		}
		if pasting && !leftEmpty {
			out = paste(out, piece, isParameter && m.variadic)
		} else if out = append(out, piece...); len(piece) > 0 {
			out[len(out)-len(piece)].spaced = t.spaced
		}
		pasting, leftEmpty = false, len(out) == 0 || len(piece) == 0 && (leftEmpty || !pasting)
		if err := x.charge(piece); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// paste joins two tokens. As in GCC, a comma before variable arguments goes if there are none.
func paste(left, right []token, variadic bool) []token {
	last := &left[len(left)-1]
	switch {
	case variadic && last.text == "," && len(right) == 0:
		return left[:len(left)-1]
	case len(right) == 0 || last.text == ",":
		return append(left, right...)
	}
	*last = token{text: last.text + right[0].text, spaced: last.spaced}
	return append(left, right[1:]...)
}

func stringify(tokens []token) token {
	var text strings.Builder
	for i, t := range tokens {
		if i > 0 && t.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return token{text: strconv.Quote(text.String())}
}
