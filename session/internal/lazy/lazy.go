// Package lazy puts off work that would otherwise be done at every start of ttd, and so of every recording.
package lazy

import (
	"regexp"
	"sync"
)

// Pattern gives a regular expression, which is compiled at its first use.
type Pattern func() *regexp.Regexp

// Regexp is regexp.MustCompile for a package's variables.
func Regexp(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
