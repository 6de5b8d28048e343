package symbols_test

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
)

// FuzzExpression parses any text, and evaluates what parses in a real frame.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{
		"", "many[1]@2", "*(struct ring *)handle", "(int (*)[4])many", "sizeof(long double) << 3", "a<b>::c<d<e>>::f", "pair.0.1",
		"huge as u8", "0x10:4", "$rax ? 'a' : \"b\\0\"", "static_cast<char &>(shadow)", "ring.next->id % 0", "1e9f / .5", "(a)-b", "block[1..]",
		"'", "((((", "x.(int)", "1 ? 2", "0xffffffffffffffffffffffffffffffffff", "len(block)", "-(-2147483647 - 1) / -1", "\xff[",
		strings.Repeat("(", 1000), strings.Repeat("-", 1000) + "1",
	} {
		f.Add(seed)
	}
	d := stopped(f, "symbols/kinds.c", "stop")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := symbols.Parse(text)
		if err != nil {
			if !strings.Contains(err.Error(), "column") {
				t.Errorf("%q: the error points nowhere: %v", text, err)
			}
			return
		}
		d.Simple(d.top().PC, e)
		if v, err := d.top().Evaluate(e); err == nil {
			v.Text()
			_, _ = v.Formatted("xotducas"[len(text)%8:][:1])
			_, _ = d.top().DescribeType(text)
			v.Children(0, 2)
		} else if strings.Contains(err.Error(), "the symbols cannot be read") {
			t.Errorf("%q: %v", text, err)
		}
		if warnings := d.cache.Warnings(); len(warnings) > 0 {
			t.Errorf("%q: %q", text, warnings)
		}
	})
}
