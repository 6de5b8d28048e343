package events

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ttd/ttd/session/internal/lazy"
)

// pattern is a word, a phrase or a regular expression. It ignores letter case.
type pattern struct {
	words  [][]byte // in lower case; any of them matches
	regexp *regexp.Regexp
}

// literal matches text as it is written, and also the bytes that an event's text would show so, as in "\r\n".
func literal(text string) *pattern {
	forms := []string{text}
	if raw := unescape(text); raw != text {
		forms = append(forms, raw)
	}
	p := &pattern{}
	for _, form := range forms {
		p.words = append(p.words, lowerASCII(nil, []byte(form)))
	}
	if hasOtherCases := strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }); hasOtherCases {
		p.regexp, _ = regexp.Compile("(?i)" + regexp.QuoteMeta(text)) // invalid UTF-8 is left to the words
	}
	return p
}

var escapeSequence = lazy.Regexp(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|x[0-9a-fA-F]{2}|[tnvfr])`)

func unescape(text string) string {
	return escapeSequence().ReplaceAllStringFunc(text, func(escape string) string {
		if n, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string([]byte{byte(n)})
		}
		raw, _ := strconv.Unquote(`"` + escape + `"`) // the rest are as in Go
		return raw
	})
}

var lowerCase = func() (table [256]byte) {
	for c := range table {
		table[c] = byte(c)
		if 'A' <= c && c <= 'Z' {
			table[c] += 'a' - 'A'
		}
	}
	return table
}()

// lowerASCII keeps every offset, and is much faster on binary data than bytes.ToLower.
func lowerASCII(buffer, text []byte) []byte {
	buffer = append(buffer[:0], text...)
	for i, c := range buffer {
		buffer[i] = lowerCase[c]
	}
	return buffer
}

// Match is a range of an event's data. The zero value is none.
type Match struct{ Start, End int64 }

// earlier returns the match that starts first.
func (m Match) earlier(found bool, other Match) Match {
	if found && m.Start <= other.Start {
		return m
	}
	return other
}

// matcher finds patterns with buffers of its own.
type matcher struct{ window, lower []byte }

func (m *matcher) findWords(p *pattern, text []byte) (first Match, found bool) {
	if len(p.words) > 0 {
		m.lower = lowerASCII(m.lower, text)
	}
	for _, word := range p.words {
		if at := bytes.Index(m.lower, word); at >= 0 {
			first, found = first.earlier(found, Match{int64(at), int64(at + len(word))}), true
		}
	}
	return first, found
}

func (m *matcher) find(p *pattern, text []byte) (first Match, found bool) {
	first, found = m.findWords(p, text)
	if !found && p.regexp != nil {
		if at := p.regexp.FindIndex(text); at != nil {
			return Match{int64(at[0]), int64(at[1])}, true
		}
	}
	return first, found
}

func (m *matcher) findText(p *pattern, text string) (Match, bool) {
	m.window = append(m.window[:0], text...)
	return m.find(p, m.window)
}

// searchWindow is how much of one call's data is in memory at a time.
const searchWindow = 4 << 20

func (m *matcher) read(data *io.SectionReader, offset, size int64) []byte {
	size = min(size, data.Size()-offset)
	if int64(cap(m.window)) < size {
		m.window = make([]byte, size)
	}
	n, _ := data.ReadAt(m.window[:size], offset) // it may end early
	return m.window[:n]
}

// findIn is find for data of any size. If ctx ends, it finds nothing.
func (m *matcher) findIn(ctx context.Context, p *pattern, data *io.SectionReader) (Match, bool) {
	if data.Size() <= searchWindow {
		return m.find(p, m.read(data, 0, searchWindow))
	}
	for offset := int64(0); len(p.words) > 0 && offset < data.Size() && ctx.Err() == nil; offset += searchWindow {
		overlap := int64(len(p.words[0])) // the longest
		if at, found := m.findWords(p, m.read(data, offset, searchWindow+overlap)); found {
			return Match{offset + at.Start, offset + at.End}, true
		}
	}
	if p.regexp != nil {
		stream := bufio.NewReaderSize(cancellable{ctx, io.NewSectionReader(data, 0, data.Size())}, 1<<16)
		if at := p.regexp.FindReaderIndex(stream); at != nil && ctx.Err() == nil {
			return Match{int64(at[0]), int64(at[1])}, true
		}
	}
	return Match{}, false
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
