package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
)

// Query selects events. A nil Query selects all.
type Query struct {
	text  string
	terms []term // those that need no decoding come first
}

type term struct {
	key     string   // "" for text, "/" for a regular expression
	values  []string // any may match
	negated bool
	test    func(*candidate) bool
	pattern *pattern // if it looks in the data
}

var queryKeys = map[string]func(value string) (func(*candidate) bool, error){
	"name":   wordKey(func(c *candidate) string { return c.Name() }),
	"kind":   wordKey(func(c *candidate) string { return string(c.Kind) }),
	"pid":    numberKey(func(c *candidate, n int32) bool { return c.PID == engine.TID(n) }),
	"tid":    numberKey(func(c *candidate, n int32) bool { return c.TID == engine.TID(n) }),
	"fd":     numberKey(usesDescriptor),
	"path":   pathKey,
	"life":   lifeKey,
	"after":  timeKey(func(event, limit time.Duration) bool { return event >= limit }),
	"before": timeKey(func(event, limit time.Duration) bool { return event < limit }),
	"took":   tookKey,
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
		if err = t.compile(); err != nil {
			return nil, err
		}
		q.terms = append(q.terms, t)
	}
	cost := map[string]int{"fd": 1, "life": 2, "path": 3, "": 4, "/": 5}
	slices.SortStableFunc(q.terms, func(a, b term) int { return cmp.Compare(cost[a.key], cost[b.key]) })
	return q, nil
}

var (
	keyTerm    = lazy.Regexp(`^([A-Za-z]+):`)
	quotedTerm = lazy.Regexp(`^"((?:[^"\\]|\\.)*)"`)
	// A word such as /etc/passwd is no regular expression, since it goes on after its second slash.
	regexpTerm = lazy.Regexp(`^/((?:[^/\\]|\\.)+)/(\s|$)`)
	wordTerm   = lazy.Regexp(`^[^\s\pZ\v\x{85}]*`)
	unquote    = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

func cutTerm(text string) (t term, rest string, err error) {
	if len(wordTerm().FindString(text)) > 1 && text[0] == '-' {
		t.negated, text = true, text[1:]
	}
	if m := regexpTerm().FindStringSubmatch(text); m != nil {
		t.key, t.values = "/", m[1:2]
		return t, text[len(m[0]):], nil
	}
	if m := keyTerm().FindStringSubmatch(text); m != nil {
		t.key, text = strings.ToLower(m[1]), text[len(m[0]):]
	}
	for more := true; more; {
		var value string
		if value, text, err = cutValue(text, t.key != ""); err != nil {
			return t, "", err
		}
		t.values = append(t.values, value)
		more = t.key != "" && strings.HasPrefix(text, "|")
		if more {
			text = text[1:]
		}
	}
	return t, text, nil
}

// cutValue reads a word or a quoted text. After a key, a word also ends at a bar.
func cutValue(text string, keyed bool) (value, rest string, err error) {
	if m := quotedTerm().FindStringSubmatch(text); m != nil {
		return unquote.Replace(m[1]), text[len(m[0]):], nil
	}
	if strings.HasPrefix(text, `"`) {
		return "", "", errors.New(`the query has a " that is never closed`)
	}
	value = wordTerm().FindString(text)
	if keyed {
		value, _, _ = strings.Cut(value, "|")
	}
	return value, text[len(value):], nil
}

func (t *term) compile() (err error) {
	switch t.key {
	case "":
		t.pattern = literal(t.values[0])
	case "/":
		if _, err := regexp.Compile(t.values[0]); err != nil {
			return fmt.Errorf("/%s/: %w", t.values[0], err)
		}
		t.pattern = &pattern{}
		t.pattern.regexp, err = regexp.Compile("(?im)" + t.values[0])
	default:
		return t.compileKey()
	}
	p := t.pattern
	t.test = func(c *candidate) bool { return c.holds(p) }
	return err
}

func (t *term) compileKey() error {
	compile, known := queryKeys[t.key]
	if !known {
		return fmt.Errorf("unknown key %q: the keys are %s; put text that has a colon in quotes", t.key, strings.Join(QueryKeys(), ", "))
	}
	var tests []func(*candidate) bool
	for _, value := range t.values {
		if value == "" {
			return fmt.Errorf("%s: needs a value", t.key)
		}
		test, err := compile(value)
		if err != nil {
			return fmt.Errorf("%s: %w", t.key, err)
		}
		tests = append(tests, test)
	}
	t.test = func(c *candidate) bool {
		return slices.ContainsFunc(tests, func(test func(*candidate) bool) bool { return test(c) })
	}
	return nil
}

// String returns the text that was parsed.
func (q *Query) String() string {
	if q == nil {
		return ""
	}
	return q.text
}

// verdict says whether an event matches.
type verdict uint8

const (
	mismatch verdict = iota
	match
	undecided // that depends on data which the candidate lacks
)

func (q *Query) judge(c *candidate) verdict {
	if q == nil {
		return match
	}
	v := match
	for i := range q.terms {
		t := &q.terms[i]
		found := t.test(c)
		if !found && t.pattern != nil && c.source != engine.InLog {
			v = undecided
		} else if found == t.negated {
			return mismatch
		}
	}
	return v
}

// FindIn returns the first place in an event's data that a word or a regular expression of the query matches.
func (q *Query) FindIn(ctx context.Context, data *io.SectionReader) (first Match, found bool) {
	if q == nil {
		return first, false
	}
	var m matcher
	for _, t := range q.terms {
		if t.pattern == nil || t.negated {
			continue
		}
		if at, ok := m.findIn(ctx, t.pattern, data); ok {
			first, found = first.earlier(found, at), true
		}
	}
	return first, found
}

// QueryKeys lists the words that may come before a colon in a query.
func QueryKeys() []string { return slices.Sorted(maps.Keys(queryKeys)) }
