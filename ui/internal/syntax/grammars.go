package syntax

import (
	"strings"

	"github.com/alecthomas/chroma/v2"
)

// grammar is what sets one curly-brace language apart from the others.
type grammar struct {
	extensions                 string
	keywords, types, constants string // words or patterns, separated by blanks
	directive, rawString       string // patterns
}

const (
	cKeywords = `_Alignas _Alignof _Atomic _Generic _Noreturn _Static_assert _Thread_local __asm__ __attribute__ alignas
		alignof asm auto break case const constexpr continue default do else enum extern for goto if inline register
		restrict return sizeof static static_assert struct switch thread_local typedef typeof union volatile while`
	cTypes     = `_Bool __int128 bool char double float int long short signed unsigned void FILE \w+_t`
	cConstants = `true false nullptr [A-Z][A-Z0-9_]{2,}`
	cDirective = `#[ ]*include[ ]*<[^>\n]*>|#[ ]*\w+`
	never      = `(?!)`
)

var grammars = [...]grammar{
	{".c .S .s", cKeywords, cTypes, cConstants, cDirective, never},
	{
		".h .cc .cpp .cxx .c++ .C .hh .hpp .hxx .tcc .inc .inl",
		cKeywords + ` catch class co_await co_return co_yield concept const_cast consteval constinit decltype delete
		dynamic_cast explicit export final friend mutable namespace new noexcept operator override private protected
		public reinterpret_cast requires static_cast template this throw try typeid typename using virtual`,
		cTypes, cConstants, cDirective, `R"(\w*)\([\s\S]*?\)\1"`,
	},
	{
		".go",
		`break case chan const continue default defer else fallthrough for func go goto if import interface map package
		range return select struct switch type var`,
		`any bool byte comparable complex(?:64|128) error float(?:32|64) u?int(?:8|16|32|64)? rune string uintptr`,
		`true false iota nil`, never, "`[^`]*`?",
	},
	{
		".rs",
		`as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub
		ref return self static struct super trait type union unsafe use where while`,
		`bool char str f32 f64 [iu](?:8|16|32|64|128|size) [A-Z]\w*`,
		`true false None`, `#!?\[[^\]\n]*\]|\w+!(?=[(\[{])`, `b?r(#*)"[\s\S]*?"\1`,
	},
}

func (g grammar) rules() chroma.Rules {
	words := func(list string) string { return `(?:` + strings.Join(strings.Fields(list), "|") + `)\b` }
	return chroma.Rules{"root": {
		{Pattern: `[\s(){}\[\];,.=+*&<>-]+`, Type: chroma.Text},
		{Pattern: `//.*|/\*[\s\S]*?(?:\*/|\z)`, Type: chroma.Comment},
		{Pattern: g.directive, Type: chroma.CommentPreproc},
		{Pattern: g.rawString, Type: chroma.LiteralString},
		{Pattern: `"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'`, Type: chroma.LiteralString},
		{Pattern: `\d(?:\w|\.\d|'(?=\d))*`, Type: chroma.LiteralNumber},
		{Pattern: words(g.keywords), Type: chroma.Keyword},
		{Pattern: words(g.constants), Type: chroma.KeywordConstant},
		{Pattern: words(g.types), Type: chroma.KeywordType},
		{Pattern: `\w+(?=\()`, Type: chroma.NameFunction},
		{Pattern: `\w+|.`, Type: chroma.Text},
	}}
}
