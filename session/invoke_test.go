package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// shows checks a table of "expression => the answer's text after the expression", as resembles reads patterns.
func (d driver) shows(table string) {
	d.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		expression, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		r := d.try("print " + expression)
		if got := r.Value + r.Error; !resembles(got, want) {
			d.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func TestPrintCallsCPlusPlus(t *testing.T) {
	d := debug(t, "session/invoke.cc", "-O0")
	here := d.reach("stop").At
	d.shows(`
		bump(2) + bump(3) => 7
		counter => 0
		shape->area() + box.twice() + shape->twice() + box.sides() => 214
		box.name() => …"named"
		box.grow(1) * 0 + shape->area() => 49
		box.size() => 77
		kind(1) * 1000 + kind(1.5f) * 100 + kind("a") * 10 + kind(&box) => 1234
		wide(1) => …ambiguous…wide(long…
		wide(1ul) => 2
		kind(point) => …no overload…
		bump() => …bump(int) takes 1…
		bump(point) => …argument 1…Point
		scale(2) + geo::scale(3) + pointer(4) + (*pointer)(5) => 140
		many(-1, -2, 3, 4, 5, 6, 7, 0.5, point, big, 8, 9) => 46
		total(2, 1.0f, 3.0) => 4
		mirror(mirror(point)).y => 2.5
		spread(4) => {a = 4, b = 5, c = 6}
		third(5) => 1.25
		shout("hi") => "hi and a good deal more!"
		length(shout(text)) + length(text) + length("abc") => 335
		text.c_str() => …"hello"
		copies(counted) => 1
		&same(counter) == &counter => true
		sum(numbers) + numbers.at(2) => 9
		strlen("four") => 4
		(int)toupper(97) => 65
		(long)labs(-3) => 3
		hoard(50000000) => 1
		poke() => 9
		catches() => 5
		deface() => …SIGSEGV, in deface at invoke.cc:…
		divide(1, 0) => …SIGFPE…
		descend(0) => …SIGSEGV, in descend…
		lock() => …waits for a lock…
		throws() => …SIGABRT…no luck…
		(void)exit(3) => …exited with status 3…
		counter(1) => …int cannot be called
		missing(1) => …no variable or symbol "missing"…`)

	equal(d, "output", d.Execute(d.Context(), "print bump(4)").Text(), "bumped by 4\nbump(4) = 4")
	path := filepath.Join(t.TempDir(), "made")
	equal(d, "a refusal", d.Execute(d.Context(), `p create("`+path+`") < 0`).Text(),
		"(the copy failed these system calls: openat)\n"+`create("`+path+`") < 0 = true`)
	if _, err := os.Stat(path); err == nil {
		t.Error("the call made a file")
	}
	ctx, cancel := context.WithTimeout(d.Context(), 50*time.Millisecond)
	defer cancel()
	if err := d.Execute(ctx, "print spin()").Err; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a cancelled call gave %v", err)
	}
	d.shows(`spin() => …had not returned…in spin…`)

	equal(d, "the cursor", d.ask("where").At, here)
	d.reach("method")
	d.prints("area() + grow(0)", "48")
	d.reach("end")
	d.prints("counter + *other + *twin", "0")
}

func TestPrintCallsRust(t *testing.T) {
	d := debug(t, "session/invoke.rs")
	d.reach("stop")
	d.shows(`
		greet("ab", 2) => "abab"
		greet(account.name, 1) => "ann"
		point.mirror().mirror().y => 2.5
		account.add(4) + account.total() + account.weight() => 17
		last(account.sums) => Some(3)
		widest(three) + widest(three) => 22
		halve(3) => …odd…`)
	equal(d, "output", d.Execute(d.Context(), `print greet("b", 0)`).Text(), "greeting b\n"+`greet("b", 0) = ""`)
}

func TestPrintCallsMethodsWithSplitDWARF(t *testing.T) {
	d := debug(t, "session/invoke.cc", "-O0", "-gsplit-dwarf")
	d.reach("stop")
	d.shows(`box.twice() > 0 => true`)
}
