// Package syntax colours source text.
//
// It runs chroma's engine on small grammars of its own. Importing chroma's collection of lexers would add 7 ms to
// every start of the binary, `ttd record` included. These are compiled when a file first needs them.
package syntax

import (
	"path/filepath"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	tabSize = 4
	// Past this many bytes a file is coloured a line at a time, as lines are shown.
	wholeFileLimit = 128 << 10
	// Longer lines are generated data, and stay plain.
	lineLimit = 2000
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

// File is the coloured lines of a source file.
type File struct {
	lexer    chroma.Lexer
	plain    []string
	coloured []text.Line
}

// Colour prepares a file, choosing the language by its name. It may take a tenth of a second.
func Colour(path string, lines []string) *File {
	f := &File{lexer: lexers()[filepath.Ext(path)], plain: make([]string, len(lines))}
	for i, line := range lines {
		f.plain[i] = text.ExpandTabs(strings.TrimSuffix(line, "\r"), tabSize)
	}
	if whole := strings.Join(f.plain, "\n"); f.lexer != nil && len(whole) <= wholeFileLimit {
		f.coloured = colour(f.lexer, whole)
	}
	return f
}

// Len is the number of lines.
func (f *File) Len() int { return len(f.plain) }

// Line returns a line, counting from 0.
func (f *File) Line(n int) text.Line {
	if len(f.coloured) == len(f.plain) {
		return f.coloured[n]
	}
	if f.lexer != nil && len(f.plain[n]) <= lineLimit {
		if lines := colour(f.lexer, f.plain[n]); len(lines) == 1 {
			return lines[0]
		}
	}
	return text.New(themes.Text, f.plain[n])
}

func colour(lexer chroma.Lexer, source string) []text.Line {
	tokens, err := chroma.Tokenise(lexer, &chroma.TokeniseOptions{State: "root"}, source)
	if err != nil {
		return nil
	}
	lines := []text.Line{nil}
	for _, token := range tokens {
		role, ok := roles[token.Type]
		if !ok {
			role = themes.Text
		}
		for i, part := range strings.Split(token.Value, "\n") {
			if i > 0 {
				lines = append(lines, nil)
			}
			lines[len(lines)-1] = append(lines[len(lines)-1], text.New(role, part)...)
		}
	}
	return lines
}
