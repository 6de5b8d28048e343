package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ttd/ttd/engine"
)

// Query selects events. A nil Query selects all.
type Query struct {
	text  string
	terms []term // those that need no decoding come first
}

type term struct {
	key     string // "" for text, "/" for a regular expression
	value   string
	negated bool
	test    func(*candidate) bool
}

// candidate is an event whose text is decoded when a term first needs it.
type candidate struct {
	engine.Event
	text []byte
}

func (c *candidate) matches(test func([]byte) bool) bool {
	if c.text == nil {
		c.text = []byte(c.Text(nil))
	}
	_, output := c.Output()
	return test(c.text) || len(output) > 0 && test(output)
}

var queryKeys = map[string]func(value string) (func(*candidate) bool, error){
	"name": wordKey(func(c *candidate) string { return c.Name() }),
	"kind": wordKey(func(c *candidate) string { return string(c.Kind) }),
	"pid":  numberKey(func(c *candidate, n int32) bool { return c.PID == engine.TID(n) }),
	"tid":  numberKey(func(c *candidate, n int32) bool { return c.TID == engine.TID(n) }),
	"fd":   numberKey(usesDescriptor),
	"err": func(value string) (func(*candidate) bool, error) {
		if strings.EqualFold(value, "any") {
			return func(c *candidate) bool { return c.Error() != "" }, nil
		}
		return wordKey(func(c *candidate) string { return c.Error() })(value)
	},
}

func wordKey(field func(*candidate) string) func(string) (func(*candidate) bool, error) {
	return func(value string) (func(*candidate) bool, error) {
		return func(c *candidate) bool { return strings.EqualFold(field(c), value) }, nil
	}
}

func numberKey(test func(*candidate, int32) bool) func(string) (func(*candidate) bool, error) {
	return func(value string) (func(*candidate) bool, error) {
		n, err := strconv.ParseInt(value, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("needs a number, not %q", value)
		}
		return func(c *candidate) bool { return test(c, int32(n)) }, nil
	}
}

// usesDescriptor matches the calls that take a descriptor, and the one that made it.
func usesDescriptor(c *candidate, fd int32) bool {
	return slices.Contains(c.Descriptors(), fd) ||
		slices.ContainsFunc(c.Effects(), func(e engine.DescriptorEffect) bool { return e.FD == fd })
}

// ParseQuery reads terms such as `name:openat -err:ENOENT "some text" /regexp/`.
func ParseQuery(text string) (*Query, error) {
	q := &Query{text: strings.TrimSpace(text)}
	for rest := q.text; rest != ""; rest = strings.TrimLeftFunc(rest, unicode.IsSpace) {
		var t term
		var err error
		if t, rest, err = cutTerm(rest); err != nil {
			return nil, err
		}
		if t.test, err = t.compile(); err != nil {
			return nil, err
		}
		q.terms = append(q.terms, t)
	}
	cost := map[string]int{"fd": 1, "": 2, "/": 3}
	slices.SortStableFunc(q.terms, func(a, b term) int { return cmp.Compare(cost[a.key], cost[b.key]) })
	return q, nil
}

var (
	keyTerm    = regexp.MustCompile(`^([A-Za-z]+):`)
	quotedTerm = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"`)
	// A word such as /etc/passwd is no regular expression, since it goes on after its second slash.
	regexpTerm = regexp.MustCompile(`^/((?:[^/\\]|\\.)+)/(\s|$)`)
	wordTerm   = regexp.MustCompile(`^[^\s\pZ\v\x{85}]*`)
	unquote    = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

func cutTerm(text string) (t term, rest string, err error) {
	if len(wordTerm.FindString(text)) > 1 && text[0] == '-' {
		t.negated, text = true, text[1:]
	}
	if m := regexpTerm.FindStringSubmatch(text); m != nil {
		t.key, t.value = "/", m[1]
		return t, text[len(m[0]):], nil
	}
	if m := keyTerm.FindStringSubmatch(text); m != nil {
		t.key, text = strings.ToLower(m[1]), text[len(m[0]):]
	}
	if m := quotedTerm.FindStringSubmatch(text); m != nil {
		t.value = unquote.Replace(m[1])
		return t, text[len(m[0]):], nil
	}
	if strings.HasPrefix(text, `"`) {
		return t, "", errors.New(`the query has a " that is never closed`)
	}
	t.value = wordTerm.FindString(text)
	return t, text[len(t.value):], nil
}

func (t term) compile() (func(*candidate) bool, error) {
	switch t.key {
	case "":
		lower := bytes.ToLower([]byte(t.value))
		contains := func(text []byte) bool { return bytes.Contains(bytes.ToLower(text), lower) }
		return func(c *candidate) bool { return c.matches(contains) }, nil
	case "/":
		if _, err := regexp.Compile(t.value); err != nil {
			return nil, fmt.Errorf("/%s/: %w", t.value, err)
		}
		pattern, err := regexp.Compile("(?im)" + t.value)
		return func(c *candidate) bool { return c.matches(pattern.Match) }, err
	}
	compile, known := queryKeys[t.key]
	if !known {
		return nil, fmt.Errorf("unknown key %q: the keys are %s; put text that has a colon in quotes",
			t.key, strings.Join(slices.Sorted(maps.Keys(queryKeys)), ", "))
	}
	if t.value == "" {
		return nil, fmt.Errorf("%s: needs a value", t.key)
	}
	test, err := compile(t.value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.key, err)
	}
	return test, nil
}

// String returns the text that was parsed.
func (q *Query) String() string {
	if q == nil {
		return ""
	}
	return q.text
}

func (q *Query) matches(c *candidate) bool {
	return q == nil || !slices.ContainsFunc(q.terms, func(t term) bool { return t.test(c) == t.negated })
}

// QueryKeys lists the words that may come before a colon in a query.
func QueryKeys() []string { return slices.Sorted(maps.Keys(queryKeys)) }
