package session

import (
	"strings"
	"testing"
)

func TestTheRulesOfCPlusPlus(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/rules.cc")
	d.reach("start")
	d.shows(`
		(one ? one : 2.0) / 2 => 0.5
		(one ? minus : two) > 0 => true
		one ? size : BIG => NONE
		BIG > minus && size - 1 < 0 => true
		bits.whole < two => false
		(float)big == 1152921642045800448.0 => true`)

	some := d.ask("log probe if 2 / divisor == 1")
	equal(t, "hits", some.Count, 1)
	equal(t, "a note on the division by zero", strings.Contains(some.Note, "division by zero"), true)
	d.refuses("log probe if nothing == 1", "nothing")

	d.ask("delete")
	d.ask("watch bits.second")
	equal(t, "the change", d.ask("continue").New, "9")
	d.reach("throw")
	d.walk("next", "cleanup", "next", "catch")
}
