package syntax

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	number
	quoted
	register
	operator
)

type token struct {
	kind tokenKind
	text string
	at   int
}

// Error is a mistake at a place in an expression.
type Error struct {
	Column  int // from 1
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (column %d)", e.Message, e.Column) }

var (
	operatorPattern = regexp.MustCompile(`^(->|::|\.\.|<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%&|^~!<>?:.,()\[\]@=])`)
	numberPattern   = regexp.MustCompile(`^(0[xXbBoO]\w*|(\d[\d_]*(\.\d[\d_]*)?|\.\d+)([eE][-+]?\d+)?\w*)`)
	quotedPattern   = regexp.MustCompile(`^("(\\.|[^"\\])*"|'(\\.|[^'\\])*')`)
	integerPattern  = regexp.MustCompile(`^(0x[0-9a-f_]+|0b[01_]+|0o[0-7_]+|[0-9][0-9_]*)([iu](?:8|16|32|64|128|size)|u?l{0,2}|ll?u)$`)
	floatPattern    = regexp.MustCompile(`^([0-9_.]+(?:e[-+]?[0-9]+)?)(f32|f64|f|l|)$`)
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func wordEnd(text string, at int) int {
	for ; at < len(text); at++ {
		if c := text[at]; c != '_' && !isDigit(c) && (c|0x20 < 'a' || c|0x20 > 'z') && c < utf8.RuneSelf {
			break
		}
	}
	return at
}

func lex(text string) ([]token, error) {
	var tokens []token
	var last token
	for at := 0; ; at += len(last.text) {
		at = len(text) - len(strings.TrimLeft(text[at:], " \t\r\n"))
		if at == len(text) {
			return append(tokens, token{end, "", at}), nil
		}
		last = nextToken(text[at:], last)
		last.at = at
		if last.text == "" {
			letter, _ := utf8.DecodeRuneInString(text[at:])
			if last.kind == quoted {
				return nil, &Error{at + 1, "the quote is not closed"}
			}
			return nil, &Error{at + 1, fmt.Sprintf("unexpected %q", letter)}
		}
		tokens = append(tokens, last)
	}
}

func nextToken(rest string, last token) token {
	afterOperand := last.kind == word || last.kind == number || last.kind == register || last.text == ")" || last.text == "]"
	switch c := rest[0]; {
	case isDigit(c) && last.text == ".": // a tuple's field: "pair.0.1" has no fraction
		return token{kind: number, text: rest[:wordEnd(rest, 0)]}
	case isDigit(c) || c == '.' && !afterOperand && len(rest) > 1 && isDigit(rest[1]):
		return token{kind: number, text: numberPattern.FindString(rest)}
	case c == '"' || c == '\'':
		return token{kind: quoted, text: quotedPattern.FindString(rest)}
	case c == '$':
		return token{kind: register, text: rest[:wordEnd(rest, 1)]}
	case wordEnd(rest, 0) > 0:
		return token{kind: word, text: rest[:wordEnd(rest, 0)]}
	}
	return token{kind: operator, text: operatorPattern.FindString(rest)}
}

func parseNumber(text string) (Node, bool) {
	text = strings.ToLower(text)
	if m := integerPattern.FindStringSubmatch(text); m != nil {
		n, ok := new(big.Int).SetString(strings.ReplaceAll(m[1], "_", ""), 0)
		return &Integer{Value: n, Suffix: m[2], Decimal: text[0] != '0'}, ok && n.BitLen() <= 128
	}
	if m := floatPattern.FindStringSubmatch(text); m != nil {
		x, err := strconv.ParseFloat(strings.ReplaceAll(m[1], "_", ""), 64)
		return &Float{Value: x, Single: m[2] == "f" || m[2] == "f32"}, err == nil
	}
	return nil, false
}

var escapePattern = regexp.MustCompile(`\\([0-7]{1,3}|.)`)

// parseQuoted reads a string, a letter, or in single quotes a name that the grammar could not otherwise hold.
func parseQuoted(text string) (Node, bool) {
	inside := escapePattern.ReplaceAllStringFunc(text[1:len(text)-1], func(escape string) string {
		if isDigit(escape[1]) {
			return `\` + strings.Repeat("0", 4-len(escape)) + escape[1:]
		}
		return escape
	})
	if text[0] == '"' {
		value, err := strconv.Unquote(`"` + inside + `"`)
		return &String{Value: value}, err == nil
	}
	letter, _, rest, err := strconv.UnquoteChar(inside, '\'')
	if err == nil && rest != "" {
		return &Name{Text: inside}, true
	}
	return &Character{Value: letter}, err == nil
}
