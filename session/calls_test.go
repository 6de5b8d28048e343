package session

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

type callReply struct {
	At, End          replyAt
	Function, Result string
	Arguments        []struct{ Name, Value string }
	Goroutine        int
}

func (c callReply) String() string {
	var values []string
	for _, a := range c.Arguments {
		values = append(values, a.Value)
	}
	text := strings.Join(values, ",")
	if c.End.Position == "" {
		return text + "!"
	}
	return text + "=" + c.Result
}

func answerOf[T any](d driver, command string) (answer T) {
	d.Helper()
	got := d.Execute(d.Context(), command)
	if got.Err != nil {
		d.Fatalf("%s: %v", command, got.Err)
	}
	if err := json.Unmarshal(got.JSON(), &answer); err != nil {
		d.Fatal(err)
	}
	return answer
}

func (d driver) calls(command string) []callReply {
	d.Helper()
	answer := answerOf[struct {
		Count int
		Calls []callReply
	}](d, command)
	equal(d, "the count of "+command, answer.Count, len(answer.Calls))
	return answer.Calls
}

// lists checks calls as "ARGUMENTS=RESULT", or "ARGUMENTS!" for one that never returns.
func (d driver) lists(command, want string) {
	d.Helper()
	equal(d, command, strings.Trim(fmt.Sprint(d.calls(command)), "[]"), want)
}

// compiles checks that conditions run in the program, and select the passes at which the evaluator finds them true.
func (d driver) compiles(mark, conditions string) {
	d.Helper()
	location := fmt.Sprintf("%s:%d", d.source[strings.LastIndex(d.source, "/")+1:], fixture.Line(d.T, d.source, mark))
	d.ask("run-to %s", location)
	for condition := range strings.SplitSeq(conditions, ";") {
		compiled := must(cursor.Look(d.Context(), d.cursor, func(s inspect.Scope) (*symbols.Formula, error) {
			return s.Program().Compile(uint64(s.Position().PC), 0, must(symbols.Parse(condition))), nil
		}))
		var want, got []string
		all := d.ask("log %s, %s", location, condition).Hits
		for _, hit := range all {
			if hit.Values[0] == "true" {
				want = append(want, hit.At.Position)
			}
		}
		for _, hit := range d.ask("log %s if %s, 1", location, condition).Hits {
			got = append(got, hit.At.Position)
		}
		if compiled == nil || len(want) == 0 || len(want) == len(all) || fmt.Sprint(got) != fmt.Sprint(want) {
			d.Errorf("%s: compiled %t, holds at %d of %d passes, and selects %d", condition, compiled != nil, len(want), len(all), len(got))
		}
	}
}

func TestCallsEndInEveryWay(t *testing.T) {
	t.Parallel()
	for _, level := range []string{"-O0", "-O2"} {
		d := debug(t, "session/calls.cc", level)
		d.part(level, func(d driver) {
			d.ask("goto 50%%")
			d.lists("calls fib if n > 3", "6=8 5=5 4=3 4=3")
			d.lists("calls fib if $result == n && n > 1", "5=5")
			d.lists("calls widen if $result.weight > 2.5", "{low = 1, high = 4, weight = 1.5},2={low = 0, high = 5, weight = 3}")
			d.lists("calls even", "5=false 3=false 1=false")
			d.lists("calls odd if !$result", "4=false 2=false 0=false")
			d.lists("calls risky", "1=1 2=2 3! 5=5 6!")
			d.lists("calls risky if $result > 1", "2=2 5=5")
			d.lists("calls leap", "0= 1! 2= 3!")
			equal(d, "calls of a function that is a loop", len(d.calls("calls drain")), 2)
			equal(d, "inlined calls", len(d.calls("calls note")), 3)
			d.refuses("calls note if $result == 1", "an inlined call leaves no result")
			d.refuses("calls fib if nonesuch", "nonesuch")
			d.refuses("calls calls.cc:24", "name of a function")

			tally := d.calls("calls tally")[0]
			d.ask("goto %s", tally.At.Position)
			counts := map[int]int{}
			for _, l := range answerOf[struct{ Lines []struct{ Line, Count int } }](d, "lines").Lines {
				counts[l.Line] = l.Count
			}
			for mark, want := range map[string]int{"seldom": 3, "often": 7, "never": 0} {
				equal(d, "passes of "+mark, counts[fixture.Line(d.T, d.source, mark)], want)
			}
			var names []string
			for _, c := range d.calls("callees") {
				names = append(names, c.Function)
				equal(d, "the caller after "+c.Function, c.End.Function, "tally")
			}
			equal(d, "callees", strings.Join(names, " "), "fib fib fib strlen")
			seldom := fixture.Line(d.T, d.source, "seldom")
			d.ask("next-pass %d", seldom)
			equal(d, "the second pass", d.ask("next-pass %d", seldom).Note, "pass 2 of 3")
			equal(d, "its counter", d.ask("print i").Value, "4")
			d.ask("last-pass %d", seldom)
			d.refuses(fmt.Sprint("last-pass ", seldom), "has not run line")
		})
		d.part("conditions "+level, func(d driver) {
			d.compiles("weigh", `n * 3 % 11 - 5 < 0 || n == 7;(unsigned)n > 5u;(char)(n << 5) < 0;n / -3 >= 2 && ~n & 1;scale <= -0.5;scale != 0;`+
				`node->next->tilt == -3;node->level + 1 == 3;node->name == "ann";node->name != "an" && n > 0;node->name[1] == 'n';!node->next;`+
				`label == "short";label.size() > 5;label != ""`)
		})
	}
}

func TestCallsInGo(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/calls.go", "-gcflags=-N -l")
	calls := d.calls("calls descend")
	equal(d, "count", len(calls), 4*31)
	for _, c := range calls {
		var id, depth int
		must(fmt.Sscan(c.Arguments[0].Value+" "+c.Arguments[1].Value, &id, &depth))
		equal(d, "the result of "+c.String(), c.Result, fmt.Sprint(id+depth))
	}
	d.lists("calls main.apply", "main.double=2") // the func is in a register
	d.lists("calls descend if $result == 2007", "2000,7=2007")
	var results []string
	for _, c := range d.calls("calls check if n >= 4 && n < 7") {
		results = append(results, c.Result)
	}
	equal(d, "results", strings.Join(results, "|"), `(0, &errors.errorString({s: "even"}))||(18, nil)`)
	equal(d, "calls that fail", len(d.calls("calls check if $result1 != nil")), 3)
	d.compiles("check", `o.name == "tea";len(o.items) > 1;o.items == nil;o.items[0] == 7;n*40 < 0;o.price < 0 || n == 3;o.name != ""`)

	d.ask("goto %s", calls[0].At.Position)
	d.lists("callees", fmt.Sprintf("%s,29=%d", calls[0].Arguments[0].Value, must(strconv.Atoi(calls[0].Result))-1))
}

func TestCallsInRust(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/calls.rs")
	var results []string
	for _, c := range d.calls("calls score if n > 2") {
		results = append(results, c.Result)
	}
	equal(d, "results", strings.Join(results, "|"), "(10, false)||(18, false)")
	equal(d, "calls by result", len(d.calls("calls score if $result.1 && $result.0 > n + 1")), 1)
	d.compiles("score", `name == "bo";marks.len() == 2;marks[1] == 2;*owner == "xxx";n % 2 == 1`)
}

func TestCallsUnderAddressSanitizer(t *testing.T) {
	t.Parallel()
	debug(t, "session/sanitized.c").lists("calls add", "3,7=21")
}

func TestEveryCopyOfALineIsHit(t *testing.T) {
	t.Parallel()
	d := debug(t, "session/copied.go")
	equal(t, "hits", d.ask("log %s", d.location("case")).Count, 3)
	equal(t, "calls", len(d.calls("calls main.(*counter[...]).add")), 3)
}
