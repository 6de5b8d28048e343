package symbols_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

const formats = "symbols/formats.c"

func TestMacros(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-gdwarf-5", "-gdwarf-4 -O2", "-fdebug-macro -gdwarf-5 clang", "-fdebug-macro -gdwarf-4 clang"} {
		d := stopped(t, formats, "inner", strings.Fields(flags)...)
		expect(t, d.top(), `
			LIMIT => 10
			MAX(LIMIT, 12) + ENOENT => 14
			offsetof(struct record, next) => 24
			errno => 3
			MAX(1) => error: the macro is MAX(a, b), but it is given 1 arguments
			LATE => error: …no variable…`)
		expect(t, d.stack.Frame(1), `
			LIMIT => 20
			COUNT(numbers) => 3
			LATE => error: …no variable…`)
		if !strings.Contains(flags, "-O2") {
			expect(t, d.stack.Frame(1), `OWNER(&first.id, record, id)->kind => 107 'k'`)
		} else if _, err := evaluate(d.top(), "(int)toupper(97)"); !errors.Is(err, symbols.ErrNeedsCaller) {
			t.Errorf("toupper is not taken as a function: %v", err)
		}
	}
}

func TestFormatsTypesAndNames(t *testing.T) {
	t.Parallel()
	d := stopped(t, formats, "stop")
	for _, expression := range []string{"b", "numbers", "first.id", "first.high", "first.bytes", "ratio", "text", "&counter", "(char)-1", "4294967295u"} {
		for _, format := range strings.Fields("x o t d u") {
			got, err := mustEvaluate(t, d.top(), expression).Formatted(format)
			if want := ask[string](d, "output", "output/"+format+" "+expression); err != nil || got != want {
				t.Errorf("print/%s %s is %s (%v), but gdb has %s", format, expression, got, err, want)
			}
		}
	}
	for _, c := range [][3]string{{"c", "321", "65 'A'"}, {"a", "(long)&counter", "0x… <counter>"}, {"s", "first.bytes", `"hi"`}, {"s", "b", "7"}} {
		if got, _ := mustEvaluate(t, d.top(), c[1]).Formatted(c[0]); !matches(got, c[2]) {
			t.Errorf("print/%s %s is %s, want %s", c[0], c[1], got, c[2])
		}
	}
	expect(t, d.top(), `
		halves => {0.1, -2.5, 65504, 6e-08, inf}
		halves[1] * 2 => -5
		(double)(_Float16)0.1 => 0.0999755859375
		(double)(__bf16)3.14159 => 3.140625
		quad => 0.1
		'formats.c'::counter => 1
		main_arena => error: …a library's private one is libc::main_arena
		libc::main_arena.next == &'libc.so.6'::main_arena => true`)

	for expression, want := range map[string][3]bool{ // an integer, signed, a pointer
		"b": {true, true}, "first.bytes[0]": {true}, "text": {true, false, true}, "first.high": {}, "ratio": {}, "first": {},
	} {
		v := mustEvaluate(t, d.top(), expression)
		if signed, ok := v.Integer(); [3]bool{ok, ok && signed, v.IsPointer()} != want {
			t.Errorf("%s: integer %v, signed %v, pointer %v", expression, ok, signed, v.IsPointer())
		}
	}

	const record = `offset   size  struct record {  // size 32, alignment 8
     0      1    char kind;
     1      7    // hole
     8      8    long int id;
  16:0      4    unsigned int low : 3;
  16:3      4    unsigned int high : 7;
    18      2    union {
    18      2      short int half;
    18      2      unsigned char bytes[2];
                 }
    20      4    // hole
    24      8    struct record *next;
               }`
	for text, want := range map[string]string{
		"struct record": record, "first.next": "struct record *  // size 8, alignment 8\n" + record,
		"record": "record = struct record  // size 32, alignment 8\n" + record, "numbers": "int [3]  // size 12, alignment 4", "inner": "int (int)",
	} {
		if got, err := d.top().DescribeType(text); got != want {
			t.Errorf("ptype %s is (%v)\n%s", text, err, got)
		}
	}

	for name, text := range map[string]string{"copy": "first", "p": "&first"} {
		e, _ := symbols.Parse(text)
		check(t, d.top().Keep(name, e))
	}
	d.do("tbreak "+d.at("end"), "continue")
	expect(t, d.top(), `
		$copy.id => -2
		$copy.next->id => 5
		$p->id => 5`)
}

func TestABlockWithNoCodeHidesNoVariable(t *testing.T) {
	t.Parallel()
	expect(t, stopped(t, "symbols/dead_block.c", "keep").top(), `
		value => 21
		gone => <optimised out>`)
}

func TestAnInlinedRustParameterIsListedOnce(t *testing.T) {
	t.Parallel()
	const source = "symbols/twin.rs"
	d := launch(t, source, fixture.Build(t, source, "-Copt-level=2"))
	d.do("tbreak twin::both", "run")
	var seen []string
	for range 12 {
		if f := d.top(); strings.HasSuffix(f.Function, "scale") {
			var arguments []string
			for _, v := range f.Locals() {
				arguments = append(arguments, fmt.Sprint(v.Name, " ", v.Argument, " ", v.Text()))
			}
			seen = append(seen, strings.Join(arguments, ", "))
		}
		d.do("stepi")
	}
	for _, want := range []string{"count true 5, unit true 7", "count true 3, unit true 7"} {
		if !slices.Contains(seen, want) {
			t.Errorf("the locals were %q, and never %q", seen, want)
		}
	}
}
