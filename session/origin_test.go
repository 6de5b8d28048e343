package session

import (
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func lastOf(chain reply) reply { return chain.Chain[len(chain.Chain)-1] }

func operandValues(link reply) string {
	var values []string
	for _, o := range link.Operands {
		values = append(values, o.Value)
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/origins.c")
	d.part("operands of a variable in a saved register", func(d driver) {
		d.refuses("operand 1", "no operand to follow")
		d.reach("billed")
		d.ask("break spend")
		d.ask("continue")
		d.ask("up")
		difference := lastOf(d.ask("origin total"))
		equal(d, "line", difference.Own.Line, d.line("subtract"))
		equal(d, "operands", operandValues(difference), "1000 120")
		equal(d, "name", difference.Operands[0].Name, "total")
		product := lastOf(d.ask("operand 1"))
		equal(d, "line", product.Own.Line, d.line("multiply"))
		equal(d, "operands", operandValues(product), "3 40")
		equal(d, "the other of the first two", lastOf(d.ask("operand 2")).End, "start")
		d.refuses("operand 9", "from 1 to 4")
		d.refuses("operand x", "usage")
	})
	d.part("hops", func(d driver) {
		d.reach("billed")
		restored := d.ask("origin total").Chain // printf has saved and restored its register
		equal(d, "the first that is no hop", restored[slices.IndexFunc(restored, func(l reply) bool { return !l.Hop })].Own.Line, d.line("subtract"))
		chain := d.ask("origin each").Chain
		shown := slices.DeleteFunc(slices.Clone(chain), func(l reply) bool { return l.Hop })
		if len(shown) > 3 || len(chain) == len(shown) || shown[len(shown)-2].Own.Line != d.line("lookup") {
			d.Errorf("%d links, of which these are no hops: %+v", len(chain), shown)
		}
		equal(d, "rows", strings.Count(d.Execute(d.Context(), "origin each").Text(), "\n")+1, len(shown))
	})
	d.part("the value about to be written", func(d driver) {
		d.reach("billed")
		equal(d, "new", d.ask("last-write total").New, "-880")
		equal(d, "operands", operandValues(lastOf(d.ask("origin"))), "1000 120")
	})
	d.part("left over", func(d driver) {
		leftover := func(l reply) bool { return l.Leftover != "" }
		d.reach("end")
		chain := d.ask("origin sink").Chain
		if n := slices.IndexFunc(chain, leftover); n < 0 || chain[n].Leftover != "fill" || chain[n].Own.Line != d.line("fill") {
			d.Errorf("not left over from fill: %+v", chain)
		}
		d.ask("last-write sink")
		equal(d, "used while its frame was live", slices.ContainsFunc(d.ask("origin sink").Chain, leftover), false)
	})
	d.part("on the screen, registers are the thread's in any frame", func(d driver) {
		d.reach("spend")
		d.ask("up")
		d.prints("$rsp > "+d.ask("registers").Registers["rsp"], "true")
		d = d.followingSource()
		d.reach("spend")
		d.ask("up")
		for _, name := range []string{"rsi", "rbx", "rsp"} {
			d.prints("$"+name+" == "+d.ask("registers").Registers[name], "true")
		}
	})
	d.part("completion", func(d driver) {
		d.reach("billed")
		offered := append(d.Complete("print "), d.Complete("print _")...)
		for name, want := range map[string]bool{"each": true, "discount": true, "_DYNAMIC": false, "completed.0": false} {
			equal(d, name, slices.Contains(offered, "print "+name), want)
		}
		d.ask("goto start")
		d.reach("lookup")
		d.ask("up")
		d.prints("total", "<optimised out>")
		equal(d, "an optimised-out name", slices.Contains(d.Complete("history tot"), "history total"), false)
	})
}

func TestReportedPlace(t *testing.T) {
	t.Parallel()
	const source = "session/origins.c"
	d := open(t, record(t, "", fixture.Build(t, source, "-fsanitize=address", "-w"), "free"), source)
	equal(t, "place", must(d.ReportedPlace(t.Context(), 1)), d.printedValues("freed")+":4")
}
