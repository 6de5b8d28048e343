package syntax

import (
	"math"
	"slices"
	"strings"
)

var (
	typeWords  = []string{"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "__int128"}
	typeTags   = []string{"struct", "union", "class", "enum"}
	qualifiers = []string{"const", "volatile", "restrict"}
)

// qualifiedName reads "a::b<c>::d". Outside a type, "<" starts arguments only if "::" follows them.
func (p *parser) qualifiedName(inType bool) string {
	p.Names = true
	var name strings.Builder
	if p.accept("::") {
		name.WriteString("::")
	}
	for {
		if p.peek().kind != word {
			p.expected("a name")
		}
		name.WriteString(p.take().text)
		if after := p.afterArguments(); after > 0 && (inType || p.tokens[after].text == "::") {
			name.WriteString(strings.TrimSpace(p.text[p.peek().at:p.tokens[after].at]))
			p.next = after
		}
		if !p.accept("::") {
			return name.String()
		}
		name.WriteString("::")
	}
}

// afterArguments returns the token after the template arguments that come next, or 0 if there are none.
func (p *parser) afterArguments() int {
	if p.peek().text != "<" {
		return 0
	}
	depth := 0
	for i := p.next; p.tokens[i].text != "&&" && p.tokens[i].text != "||" && p.tokens[i].kind != end; i++ {
		depth += map[string]int{"<": 1, ">": -1, ">>": -2}[p.tokens[i].text]
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}

func (p *parser) acceptAny(words []string) bool { return slices.ContainsFunc(words, p.accept) }

func (p *parser) skipQualifiers() {
	for p.acceptAny(qualifiers) {
	}
}

// cType reads a C type. It is certain unless the same tokens could be an expression.
func (p *parser) cType() (t *TypeName, certain bool) {
	t = &TypeName{}
	p.skipQualifiers()
	var words []string
	for slices.Contains(typeWords, p.peek().text) {
		words = append(words, p.take().text)
		p.skipQualifiers()
	}
	if t.Base = strings.Join(words, " "); t.Base == "" {
		t.Tagged = p.acceptAny(typeTags)
		t.Base = p.qualifiedName(true)
	}
	for p.skipQualifiers(); p.accept("*"); p.skipQualifiers() {
		t.Layers = append(t.Layers, PointerLayer)
	}
	if p.accept("&") {
		t.Layers = append(t.Layers, ReferenceLayer)
	}
	toArray := p.accept("(")
	if toArray {
		p.expect("*")
		p.expect(")")
	}
	certain = len(words) > 0 || t.Tagged || len(t.Layers) > 0 || toArray
	for inner := len(t.Layers); p.accept("["); p.expect("]") {
		t.Layers = slices.Insert(t.Layers, inner, p.arrayLayer())
	}
	if toArray {
		t.Layers = append(t.Layers, PointerLayer)
	}
	return t, certain
}

// ParseType reads a C type, or returns nil. It is certain if it could not be an expression.
func ParseType(text string) (t *TypeName, certain bool) {
	tokens, err := lex(text)
	if err != nil || len(text) > maxLength {
		return nil, false
	}
	p := &parser{text: text, tokens: tokens}
	t, certain = p.cType()
	if p.err != nil || p.peek().kind != end {
		return nil, false
	}
	return t, certain
}

// argument reads one of a call's, which for a macro may be a type.
func (p *parser) argument() Node {
	first := p.next
	if !slices.Contains(typeWords, p.peek().text) && !slices.Contains(typeTags, p.peek().text) || p.dialect != C {
		return p.expression()
	}
	p.cType()
	return p.from(first, &Name{Text: p.text[p.tokens[first].at:p.tokens[p.next].at]})
}

// inFile reads what may follow a quoted name, as in 'list.c'::count.
func (p *parser) inFile(n Node) Node {
	if name, ok := n.(*Name); ok && p.peek().text == "::" {
		name.Text += p.qualifiedName(false)
	}
	return n
}

func (p *parser) arrayLayer() Layer { return Layer(min(p.count("a length"), math.MaxInt32)) }

func (p *parser) rustType() *TypeName {
	p.nest()
	defer func() { p.depth-- }()
	if p.accept("*") || p.accept("&") {
		p.acceptAny([]string{"const", "mut"})
		t := p.rustType()
		t.Layers = append(t.Layers, PointerLayer)
		return t
	}
	return &TypeName{Base: p.qualifiedName(true)}
}

// typeInParentheses reads the type of a cast or a sizeof if that is what comes next, and otherwise takes nothing.
func (p *parser) typeInParentheses(cast bool) *TypeName {
	start, names := p.next, p.Names
	if !p.accept("(") {
		return nil
	}
	t, certain := p.cType()
	p.expect(")")
	if p.err == nil && (certain || p.settlesAsType(t, cast)) {
		return t
	}
	p.next, p.Names, p.err = start, names, nil
	return nil
}

// settlesAsType decides about a lone name in parentheses, from what follows or else by asking.
func (p *parser) settlesAsType(t *TypeName, cast bool) bool {
	if cast {
		next := p.peek()
		if next.kind != operator && next.kind != end && next.text != "as" || slices.Contains([]string{"(", "~", "!"}, next.text) {
			return true
		}
		if !slices.Contains([]string{"-", "+", "*", "&"}, next.text) {
			return false
		}
	}
	p.Ambiguous = true
	return p.isType != nil && p.isType(t.Base)
}
