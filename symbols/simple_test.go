package symbols_test

import (
	"cmp"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
)

// holds does what translated code would do with a comparison.
func holds(t *testing.T, c symbols.Comparison, thread symbols.Thread) bool {
	registers, _ := thread.Registers()
	n := registers.General[c.Operand.Register]
	if c.Operand.Kind == symbols.AtAddress {
		n = 0
	}
	if c.Operand.Kind != symbols.InRegister {
		var word [8]byte
		_, err := thread.ReadMemory(n+uint64(c.Operand.Offset), word[:c.Operand.Size])
		check(t, err)
		n = binary.LittleEndian.Uint64(word[:])
	}
	unused := 64 - 8*c.Operand.Size
	order := cmp.Compare(n<<unused>>unused, c.Constant)
	if c.Operand.Signed {
		order = cmp.Compare(int64(n<<unused)>>unused, int64(c.Constant))
	}
	return []bool{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0}[c.Relation]
}

// expectSimple checks conditions that must have a simple form that agrees with evaluation, and others that must not.
func expectSimple(t *testing.T, d *debuggee, simple, not string) {
	t.Helper()
	for text := range strings.SplitSeq(simple+";"+not, ";") {
		e, err := symbols.Parse(text)
		check(t, err)
		comparisons, ok := d.Simple(d.top().PC, e)
		if ok != strings.Contains(";"+simple+";", ";"+text+";") {
			t.Errorf("%s: simple is %v", text, ok)
		} else if ok {
			got := true
			for _, c := range comparisons {
				got = got && holds(t, c, d.threads[0])
			}
			if want, err := mustEvaluate(t, d.top(), text).Truth(); got != want || err != nil {
				t.Errorf("%s: %+v gives %v, want %v (%v)", text, comparisons, got, want, err)
			}
		}
	}
}

func TestSimpleConditions(t *testing.T) {
	t.Parallel()
	expectSimple(t, stopped(t, "symbols/kinds.c", "stop"),
		"shadow == 2;shadow != 2;1 < shadow && witness >= 4000000000;witness > -1;sign == NEGATIVE;sign < 0;many[7] == 7;"+
			"packet.tilt <= -4;ring.next == &ring;yes;!wild;$eax > 5;letter == 'a';*(short *)&witness < 0;shadow == 1 + 1",
		"shadow == 1 || yes;shadow == sign;single > 0;packet.wide == 1;ring.next->id == 7;sign < 1u;letter == 300;shadow + 1 == 3;nonesuch == 1;many[shadow] == 2")
	expectSimple(t, stopped(t, "symbols/walk.c", "measure", "-O2"), "scale == 3;scale > 3", "total % 2 == 0")
}
