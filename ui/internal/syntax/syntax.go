// Package syntax colours source text.
//
// It runs chroma's engine on small grammars of its own. Importing chroma's collection of lexers would add 7 ms to
// every start of the binary, `ttd record` included. These are compiled when a file first needs them.
package syntax

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	tabSize = 4
	// Longer lines are generated data, and stay plain.
	lineLimit = 500
)

var roles = map[chroma.TokenType]themes.Role{
	chroma.Comment:         themes.Comment,
	chroma.CommentPreproc:  themes.Keyword,
	chroma.Keyword:         themes.Keyword,
	chroma.KeywordType:     themes.Type,
	chroma.KeywordConstant: themes.Number,
	chroma.LiteralNumber:   themes.Number,
	chroma.LiteralString:   themes.String,
	chroma.NameFunction:    themes.Function,
}

var lexers = sync.OnceValue(func() map[string]chroma.Lexer {
	byExtension := map[string]chroma.Lexer{}
	for _, g := range grammars {
		lexer := chroma.MustNewLexer(&chroma.Config{}, g.rules)
		for extension := range strings.FieldsSeq(g.extensions) {
			byExtension[extension] = lexer
		}
	}
	return byExtension
})

// File is a source file, whose lines are coloured as they are asked for. It is safe for concurrent use.
type File struct {
	lexer chroma.Lexer
	lines []string
	// inside is the opening mark of the comment or raw string in which each line starts, if it does.
	inside []string

	mu       sync.Mutex
	coloured map[int]text.Line
}

// Colour prepares a file, choosing the language by its name.
func Colour(path string, lines []string) *File {
	extension := filepath.Ext(path)
	f := &File{lexer: lexers()[extension], lines: lines, inside: make([]string, len(lines)), coloured: map[int]text.Line{}}
	for i := 1; i < len(lines); i++ {
		f.inside[i] = stillInside(f.inside[i-1], lines[i-1], extension == ".go")
	}
	return f
}

var closers = map[string]string{"/*": "*/", "`": "`"}

// stillInside returns what is left open at the end of a line. Lexing a whole file for that would take seconds.
func stillInside(open, line string, backquotes bool) string {
	for i := 0; i < len(line); i++ {
		switch rest := line[i:]; {
		case open != "":
			end := strings.Index(rest, closers[open])
			if end < 0 {
				return open
			}
			i, open = i+end+len(closers[open])-1, ""
		case strings.HasPrefix(rest, "//"):
			return ""
		case strings.HasPrefix(rest, "/*"):
			i, open = i+1, "/*"
		case rest[0] == '`' && backquotes:
			open = "`"
		case rest[0] == '\\' || len(rest) > 2 && rest[0] == '\'' && rest[2] == '\'':
			i++ // the next character is quoted
		case rest[0] == '"':
			for i++; i < len(line) && line[i] != '"'; i++ {
				if line[i] == '\\' {
					i++
				}
			}
		}
	}
	return open
}

// Len is the number of lines.
func (f *File) Len() int { return len(f.lines) }

// Line returns a line, counting from 0.
func (f *File) Line(n int) text.Line {
	f.mu.Lock()
	defer f.mu.Unlock()
	line, ok := f.coloured[n]
	if !ok {
		line = f.colour(f.inside[n], text.ExpandTabs(strings.TrimSuffix(f.lines[n], "\r"), tabSize))
		f.coloured[n] = line
	}
	return line
}

func (f *File) colour(open, plain string) (line text.Line) {
	if f.lexer == nil || len(plain) > lineLimit {
		return text.New(themes.Text, plain)
	}
	tokens, err := chroma.Tokenise(f.lexer, &chroma.TokeniseOptions{State: "root"}, open+plain)
	if err != nil {
		return text.New(themes.Text, plain)
	}
	for _, token := range tokens {
		line = line.Add(cmp.Or(roles[token.Type], themes.Text), token.Value)
	}
	return line.Cut(len(open), line.Width())
}
