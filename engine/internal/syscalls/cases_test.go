package syscalls_test

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/testdata/fixture"
)

// A line is one case of testdata/differential/cases.txt, which describes the notation.
type line struct {
	text                             string
	varies, unsteady, waits, resumes bool
	calls                            [][]*value // each is a number and arguments
	refusal                          int64      // the result under ttd, for a call that is not made natively
}

// A value is an argument, or a field of a structure.
type value struct {
	size    int
	number  uint64
	fixture string
	length  bool
	buffer  *buffer // that it points to
}

type buffer struct {
	size      int
	text      []byte
	fields    []*value
	neverNull bool
}

func (b *buffer) isOutput() bool { return b.text == nil && b.fields == nil }

// walk visits values, and then the fields of the structures that they point to.
func walk(values []*value, visit func(*value)) {
	for _, v := range values {
		visit(v)
		if v.buffer != nil {
			walk(v.buffer.fields, visit)
		}
	}
}

var token = regexp.MustCompile(`"[^"]*"|[{};!]|[^\s{};!]+`)

// readCases returns the lines, and the patterns of the rows that are excluded.
func readCases(t *testing.T) (lines []line, excluded []string) {
	source, err := os.ReadFile(fixture.Path("differential/cases.txt"))
	syscalls.Must(t, err)
	p := parser{t: t, names: syscalls.Names()}
	for text := range strings.Lines(string(source)) {
		rest, excludes := strings.CutPrefix(text, "exclude ")
		patterns, reason, _ := strings.Cut(rest, ":")
		switch {
		case excludes && strings.TrimSpace(reason) == "":
			t.Fatalf("no reason in %q", text)
		case excludes:
			excluded = append(excluded, strings.Fields(patterns)...)
		case text[0] != '#' && text[0] != '\n':
			for _, tokens := range alternatives(token.FindAllString(text, -1)) {
				lines = append(lines, p.line(tokens))
			}
		}
	}
	return lines, excluded
}

func alternatives(tokens []string) (all [][]string) {
	at := slices.IndexFunc(tokens, func(s string) bool { return strings.Contains(s, ",") })
	if at < 0 {
		return [][]string{tokens}
	}
	for choice := range strings.SplitSeq(tokens[at], ",") {
		all = append(all, alternatives(slices.Concat(tokens[:at], []string{choice}, tokens[at+1:]))...)
	}
	return all
}

type parser struct {
	t      *testing.T
	names  map[string]uint64
	tokens []string
}

func (p *parser) accept(want string) bool {
	found := len(p.tokens) > 0 && p.tokens[0] == want
	if found {
		p.tokens = p.tokens[1:]
	}
	return found
}

func (p *parser) line(tokens []string) line {
	p.tokens = tokens
	l := line{text: strings.Join(tokens, " ")}
	l.unsteady = p.accept("unsteady")
	l.varies = p.accept("varies") || l.unsteady
	l.resumes = p.accept("resumes")
	l.waits = p.accept("waits") || l.resumes
	for len(p.tokens) > 0 {
		l.calls = append(l.calls, p.values(";"))
	}
	return l
}

func (p *parser) values(end string) (values []*value) {
	for len(p.tokens) > 0 && !p.accept(end) {
		values = append(values, p.value())
	}
	return values
}

func (p *parser) value() *value {
	v, neverNull := &value{size: 8}, p.accept("!")
	text := p.tokens[0]
	p.tokens = p.tokens[1:]
	if prefix, rest, sized := strings.Cut(text, ":"); sized && prefix == "z" {
		return &value{size: int(p.number(rest))}
	} else if sized {
		v.size, text = map[string]int{"i": 4, "h": 2}[prefix], rest
	}
	switch text[0] {
	case '$':
		v.fixture = text[1:]
	case '#':
		v.number, v.length = p.number(text[1:]), true
	case '@':
		v.buffer = &buffer{size: int(p.number(text[1:]))}
	case '"':
		v.buffer = &buffer{size: len(text) - 1, text: []byte(text[1:len(text)-1] + "\x00")}
	case '{':
		v.buffer = &buffer{fields: p.values("}"), neverNull: neverNull}
		for _, field := range v.buffer.fields {
			v.buffer.size += field.size
		}
	default:
		v.number = p.number(text)
	}
	return v
}

func (p *parser) number(text string) (all uint64) {
	for part := range strings.SplitSeq(text, "|") {
		named, known := p.names[part]
		n, err := strconv.ParseInt(part, 0, 64)
		if !known && err != nil {
			p.t.Fatalf("%s is neither a number nor a name in the table", part)
		}
		all |= named | uint64(n)
	}
	return all
}

// refusedLines tries every row that is refused. A request is also made on a bad descriptor, natively too.
func refusedLines() (lines []line) {
	for _, row := range syscalls.AllRows() {
		if row.Policy != syscalls.Refuse {
			continue
		}
		c := row.Simplest()
		withFirst := func(first *value) [][]*value {
			call := []*value{{number: c.Number}, first}
			for _, arg := range c.Args[1:] {
				call = append(call, &value{number: arg})
			}
			return [][]*value{call}
		}
		first := &value{number: c.Args[0]}
		if _, checks := row.DescriptorCheck(c); checks {
			lines = append(lines, line{text: row.Label() + " on no descriptor", calls: withFirst(&value{number: 999})})
			first = &value{fixture: "local"}
		}
		lines = append(lines, line{text: row.Label(), calls: withFirst(first), refusal: -int64(row.Errno)})
	}
	return lines
}
