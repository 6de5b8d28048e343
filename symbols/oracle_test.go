package symbols_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

type oracleFrame struct {
	PC        uint64
	Function  string
	Line      int
	Inlined   bool
	Variables map[string]string
}

// lastWord finds the part of a function's name that every debugger spells alike.
var lastWord = regexp.MustCompile(`^(?:.*>::)?(?:\w+::)*(\w*)`)

// tally counts the numbers that both debuggers show, and those that only gdb does.
type tally struct{ agreed, withheld int }

func (c *tally) compare(d *debuggee) {
	t := d.t
	theirs := ask[[]oracleFrame](d, "frames")
	ours, note := d.stack.Frames(200)
	// gdb hides an inlined call while the program is at its first instruction.
	hidden := len(ours) - len(theirs)
	if hidden < 0 || note != "" || slices.ContainsFunc(ours[:hidden], func(f *symbols.Frame) bool { return !f.Inlined }) {
		t.Fatalf("at %+v: %d frames (%s), but gdb has %+v", ours[0].Location, len(ours), note, theirs)
	}
	for i, want := range theirs {
		got := ours[hidden+i]
		own := got.Module == d.mappings[0].Path
		if got.PC != want.PC || got.Inlined != want.Inlined || got.Line != want.Line && (i > 0 || hidden == 0 && own) {
			t.Errorf("frame %d is %+v, but gdb has %#x %s line %d", i, got.Location, want.PC, want.Function, want.Line)
		}
		if own && !strings.Contains(want.Function, lastWord.FindStringSubmatch(got.Function)[1]) {
			t.Errorf("frame %d is in %s, but gdb has %s", i, got.Function, want.Function)
		}
		c.compareVariables(t, got, want.Variables)
	}
}

func (c *tally) compareVariables(t testing.TB, f *symbols.Frame, variables map[string]string) {
	for expression, want := range variables {
		var n uint64
		v, err := evaluate(f, expression)
		if err == nil {
			n, err = v.Uint()
		}
		switch {
		case err == nil && fmt.Sprint(n) == want:
			c.agreed++
		case err == nil && want != "none":
			t.Errorf("in %+v: %s is %d, but gdb has %s", f.Location, expression, n, want)
		case err != nil && want != "none" && !strings.Contains(err.Error(), "the function is"):
			c.withheld++
			t.Logf("in %s: %s: %v", f.Function, expression, err)
		}
	}
}

func TestStacksAndVariablesAgreeWithGDB(t *testing.T) {
	for _, c := range []struct {
		source, flags, start, move string
		stops                      int
	}{
		{"symbols/walk.c", "-O0 -gdwarf-4 -no-pie", "main", "step", 50},
		{"symbols/walk.c", "-O2 -gdwarf-5 -gz", "main", "stepi 5", 90},
		{"symbols/walk.c", "-O2 -gdwarf-4", "descend", "stepi 2", 60},
		{"symbols/walk.c", "-O1 -static", "main", "stepi 11", 30},
		{"bugs/values.cc", "-O2", "main", "stepi 13", 20},
		{"symbols/kinds.rs", "-O", "kinds::main", "stepi 17", 25},
		{"bugs/values.rs", "", "values::main", "step", 12},
	} {
		t.Run(c.source+c.flags, func(t *testing.T) {
			t.Parallel()
			d := launch(t, c.source, fixture.Build(t, c.source, strings.Fields(c.flags)...))
			d.do("tbreak "+c.start, "run")
			var count tally
			for stop := 0; stop < c.stops && d.threads != nil && !t.Failed(); stop++ {
				count.compare(d)
				d.do(c.move)
			}
			if count.agreed < c.stops || count.withheld*10 > count.agreed {
				t.Errorf("%d values agree, and %d more are shown only by gdb", count.agreed, count.withheld)
			}
		})
	}
}

func addresses(locations []symbols.Location) (pcs []uint64) {
	for _, l := range locations {
		pcs = append(pcs, l.PC)
	}
	return pcs
}

func TestBreakpointsAgreeWithGDB(t *testing.T) {
	for _, c := range []struct{ source, flags, locations string }{
		{"symbols/walk.c", "-O0", "main measure descend by_length square walk.c:measure @square @loop @blank @measure qsort"},
		{"symbols/walk.c", "-O2", "main measure descend by_length @square @blank @measure"},
		{"symbols/kinds.cc", "-O0", "feed zoo::Lion::feed larger zoo::larger<int> @larger @stop"},
		{"symbols/kinds.rs", "", "kinds::main kinds::Point::sum @sum @stop"},
	} {
		t.Run(c.source+c.flags, func(t *testing.T) {
			t.Parallel()
			d := launch(t, c.source, fixture.Build(t, c.source, strings.Fields(c.flags)...))
			d.do("tbreak main", "run")
			if found, _ := d.Resolve("sum"); c.source == "symbols/kinds.rs" && len(found) != 1 {
				t.Errorf("the standard library's functions named sum were not left out: %+v", found)
			}
			for location := range strings.FieldsSeq(c.locations) {
				if mark, ok := strings.CutPrefix(location, "@"); ok {
					location = d.at(mark)
				}
				got, err := d.Resolve(location)
				if want := ask[[]uint64](d, "locations", location); err != nil || !slices.Equal(addresses(got), want) {
					t.Errorf("%s is at %#x (%v), but gdb has %#x", location, addresses(got), err, want)
				}
			}
		})
	}
}
