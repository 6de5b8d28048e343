package symbols_test

import (
	"slices"
	"strings"
	"testing"
)

const optimisedSource = "symbols/optimised.c"

func TestComputedVariables(t *testing.T) {
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			expectComputed(t, stopped(t, optimisedSource, "typed", flags), true)
		})
	}
}

func expectComputed(t *testing.T, d *debuggee, hasPointers bool) {
	for name := range strings.FieldsSeq("scaled widened loaded magnitude narrowed third truncated bits quotient product") {
		expect(t, d.top(), name+" => "+mustEvaluate(t, d.top(), "truth."+name).Text())
	}
	d.do("tbreak "+d.at("entered"), "continue")
	expect(t, d.top(), `
		passed => 6.5
		whole => 12`)
	d.do("tbreak "+d.at("entered"), "continue")
	expect(t, d.top(), `
		passed => 7.5
		whole => 21`)
	d.do("tbreak "+d.at("pruned"), "continue")
	expect(t, d.top(), `
		unused => 21
		twice => 42`)
	d.do("tbreak "+d.at("pointed"), "continue")
	if hasPointers {
		expect(t, d.top(), `
			pair => <synthetic pointer>
			*pair => {left = 5, right = 99}
			pair->right + *right => 198
			text[2] => 99 'c'`)
	} else {
		expect(t, d.top(), `pair => <optimised out>`)
	}
	expectTree(t, d.top(), d.top().Locals(), 2)
	d.do("tbreak "+d.at("split"), "continue")
	expect(t, d.top(), `more => 4`)
	var names []string
	for _, v := range d.top().Locals() {
		names = append(names, v.Name)
	}
	if want := strings.Fields("to from n more p node"); !slices.Equal(names, want) {
		t.Errorf("the locals are %q, want %q", names, want)
	}
}
