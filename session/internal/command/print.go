package command

import (
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

var assignment = lazy.Regexp(`^\$(\w+)\s*=([^=].*|)$`)

// printRequest is the arguments of print, taken apart.
type printRequest struct{ format, expression string }

// preparePrint reads "[/FORMAT] [$NAME =] EXPR", and keeps the value if there is a name for it.
func preparePrint(c *call, scope inspect.Scope) (r printRequest, err error) {
	r.expression = c.arguments
	if rest, ok := strings.CutPrefix(r.expression, "/"); ok {
		r.format, r.expression = cutWord(rest)
	}
	if r.expression == "" {
		return r, c.errUsage()
	}
	if parts := assignment().FindStringSubmatch(r.expression); parts != nil {
		r.expression, err = "$"+parts[1], scope.Keep(parts[1], parts[2])
	}
	return r, err
}

func runSet(c *call, scope inspect.Scope) error {
	if !assignment().MatchString(c.arguments) {
		return c.errUsage()
	}
	return runPrint(c, scope)
}

func runPrintType(c *call, scope inspect.Scope) error {
	text, err := scope.DescribeType(strings.TrimPrefix(c.arguments, "/o ")) // gdb's flag for the offsets
	c.answer.Fields = api.TypeDescription{Text: text}
	c.answer.text = func() string { return text }
	return err
}
