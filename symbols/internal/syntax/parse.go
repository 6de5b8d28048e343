package syntax

import (
	"fmt"
	"strings"
)

// Dialect chooses the precedence of the operators.
type Dialect uint8

// The dialects.
const (
	C Dialect = iota
	Rust
	Go
)

// levels lists each dialect's infix operators from the loosest to the tightest.
var levels = [...][]string{
	C:    {"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "@", "+ -", "* / %"},
	Rust: {"||", "&&", "== != < <= > >=", "|", "^", "&", "<< >>", "@", "+ -", "* / %"},
	Go:   {"||", "&&", "== != < <= > >=", "@", "+ - | ^", "* / % << >> &"},
}

func (d Dialect) precedence(t token) int {
	for level, operators := range levels[d] {
		if t.kind == operator && strings.Contains(" "+operators+" ", " "+t.text+" ") {
			return level + 1
		}
	}
	return 0
}

// Tree is a parsed expression.
type Tree struct {
	Root Node
	// Ambiguous means that the tree depends on whether a name is a type, as in "(a)-b".
	Ambiguous bool
	// Names reports whether the expression mentions any.
	Names bool
}

const maxLength, maxDepth = 4096, 200

type parser struct {
	Tree
	text    string
	tokens  []token
	next    int
	depth   int
	dialect Dialect
	isType  func(name string) bool
	err     *Error
}

// Parse reads an expression. Where it matters whether a name is a type, it asks isType, which may be nil.
func Parse(text string, dialect Dialect, isType func(name string) bool) (*Tree, error) {
	if len(text) > maxLength {
		return nil, &Error{maxLength, "the expression is too long"}
	}
	tokens, err := lex(text)
	if err != nil {
		return nil, err
	}
	p := &parser{text: text, tokens: tokens, dialect: dialect, isType: isType}
	if len(tokens) == 4 && tokens[0].kind == number && tokens[1].text == ":" {
		p.Root = p.place()
	} else {
		p.Root = p.expression()
	}
	if p.peek().text == "=" {
		p.fail("a recording cannot be changed; to compare, use ==")
	} else if p.peek().kind != end {
		p.expected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Tree, nil
}

// peek returns the next token. After an error it is always the end, so that every loop stops.
func (p *parser) peek() token {
	if p.err != nil {
		return p.tokens[len(p.tokens)-1]
	}
	return p.tokens[p.next]
}

func (p *parser) take() token {
	t := p.peek()
	if t.kind != end {
		p.next++
	}
	return t
}

func (p *parser) accept(text string) bool {
	if p.peek().text != text {
		return false
	}
	p.next++
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(fmt.Sprintf("%q", text))
	}
}

func (p *parser) fail(message string) {
	if p.err == nil {
		p.err = &Error{p.peek().at + 1, message}
	}
}

func (p *parser) expected(what string) {
	if p.peek().kind == end {
		p.fail("expected " + what + " at the end")
	} else {
		p.fail(fmt.Sprintf("expected %s before %q", what, p.peek().text))
	}
}

// from gives a node the text from a token up to the last one taken.
func (p *parser) from(first int, n Node) Node {
	if p.err == nil {
		last := p.tokens[p.next-1]
		n.setSource(p.text[p.tokens[first].at : last.at+len(last.text)])
	}
	return n
}

// nest guards the recursion. Its caller must decrement depth.
func (p *parser) nest() {
	p.depth++
	if p.depth > maxDepth {
		p.fail("the expression is nested too deeply")
	}
}

func (p *parser) count(what string) uint64 {
	n, ok := parseNumber(p.peek().text)
	if whole, isWhole := n.(*Integer); ok && isWhole && whole.Value.IsUint64() {
		p.next++
		return whole.Value.Uint64()
	}
	p.expected(what)
	return 0
}

func (p *parser) place() Node {
	n := &Place{Address: p.count("an address")}
	p.expect(":")
	if n.Length = p.count("a length"); n.Length == 0 || n.Address+n.Length < n.Address {
		p.fail("the length must be at least 1, and end within the address space")
	}
	return p.from(0, n)
}

func (p *parser) expression() Node {
	first := p.next
	x := p.binary(1)
	if !p.accept("?") {
		return x
	}
	n := &Conditional{If: x, Then: p.expression()}
	p.expect(":")
	n.Else = p.expression()
	return p.from(first, n)
}

func (p *parser) binary(lowest int) Node {
	first := p.next
	x := p.unary()
	for p.accept("as") {
		x = p.from(first, &Cast{Type: p.rustType(), X: x})
	}
	for level := p.dialect.precedence(p.peek()); level >= lowest; level = p.dialect.precedence(p.peek()) {
		x = p.from(first, &Binary{Op: p.take().text, X: x, Y: p.binary(level + 1)})
	}
	return x
}

func (p *parser) unary() Node {
	p.nest()
	defer func() { p.depth-- }()
	first := p.next
	if t := p.peek(); t.kind == operator && len(t.text) == 1 && strings.Contains("-+*&!~", t.text) {
		return p.from(first, &Unary{Op: p.take().text, X: p.unary()})
	}
	if p.accept("sizeof") {
		if name := p.typeInParentheses(false); name != nil {
			return p.from(first, &Sizeof{Type: name})
		}
		return p.from(first, &Sizeof{X: p.unary()})
	}
	if name := p.typeInParentheses(true); name != nil {
		return p.from(first, &Cast{Type: name, X: p.unary()})
	}
	return p.postfix(first, p.primary())
}

func (p *parser) postfix(first int, x Node) Node {
	for {
		switch {
		case p.accept(".") || p.accept("->"):
			arrow := p.tokens[p.next-1].text == "->"
			if kind := p.peek().kind; kind != word && kind != number {
				p.expected("a member's name")
			}
			x = &Member{X: x, Name: p.take().text, Arrow: arrow}
		case p.accept("["):
			x = p.subscript(x)
			p.expect("]")
		case p.accept("("):
			x = p.call(x)
		default:
			return x
		}
		p.from(first, x)
	}
}

func (p *parser) subscript(x Node) Node {
	n := &Slice{X: x}
	if !p.accept("..") {
		n.Low = p.expression()
		if !p.accept("..") {
			return &Index{X: x, At: n.Low}
		}
	}
	if p.peek().text != "]" {
		n.High = p.expression()
	}
	return n
}

func (p *parser) call(x Node) Node {
	n := &Call{X: x}
	for more := p.peek().text != ")"; more; more = p.accept(",") {
		n.Arguments = append(n.Arguments, p.argument())
	}
	p.expect(")")
	return n
}

func (p *parser) primary() Node {
	first := p.next
	switch t := p.peek(); {
	case t.kind == number:
		return p.from(first, p.literal(parseNumber(t.text)))
	case t.kind == quoted:
		return p.from(first, p.inFile(p.literal(parseQuoted(t.text))))
	case t.kind == register:
		return p.from(first, &Register{Name: p.take().text[1:]})
	case t.text == "static_cast" || t.text == "reinterpret_cast" || t.text == "const_cast":
		return p.from(first, p.namedCast())
	case t.kind == word || t.text == "::":
		return p.from(first, &Name{Text: p.qualifiedName(false)})
	case p.accept("("):
		x := p.expression()
		p.expect(")")
		return x
	}
	p.expected("a value")
	return nil
}

func (p *parser) literal(n Node, ok bool) Node {
	if !ok {
		p.fail(fmt.Sprintf("%q is not a valid literal", p.peek().text))
	}
	p.take()
	return n
}

func (p *parser) namedCast() Node {
	n := &Cast{Reinterpret: p.take().text == "reinterpret_cast"}
	p.expect("<")
	n.Type, _ = p.cType()
	p.expect(">")
	p.expect("(")
	n.X = p.expression()
	p.expect(")")
	return n
}
