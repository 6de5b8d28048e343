package symbols_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestCExpressions(t *testing.T) {
	t.Parallel()
	d := stopped(t, "bugs/values.c", "stop")
	expect(t, d.top(), `
		numbers => {4, 3, 2, 1}
		*(numbers + 1) => 3
		&numbers[3] - numbers => 3
		numbers[1]@2 => {3, 2}
		first.next->id => 2
		second => {id = 2, next = 0x0, {word = 16909060, bytes = {4, 3, 2, 1}}}
		second.word => 16909060
		bits => {a = 5, b = 17, c = -2}
		bits.a - 6 => -1
		colour => BLUE
		colour == BLUE && GREEN < BLUE => true
		(enum colour)5 => GREEN
		((node *)opaque)->id => 1
		((struct node *)opaque)[0].next->id => 2
		sizeof(node) + sizeof grid => 36
		sizeof(first) => 24
		grid => {{1, 2, 3}, {4, 5, -6}}
		&grid[1] => 0x… <grid+6>
		per_thread => 77
		errno => 2
		**(char ***)&environ => 0x… "…=…"
		ratio * 2 + 0.5 => 5.5
		(int)ratio => 2
		text => 0x… "hello"
		text == "hello" => true
		text[1] => 101 'e'
		compare => 0x… <compare>
		(ratio)-1 => 1.5
		(size_t)-1 => 18446744073709551615
		(unsigned char)300 => 44
		-1 < 1u => false
		-7 / 2 => -3
		1 << 4 | 1 => 17
		0x7fffffff + 1 => -2147483648
		0 && *(int *)0 => false
		colour ? 'x' : 0 => 120 'x'
		$pc => 0x… <main+…>
		$eax == (int)$rax => true
		1 / 0 => error: 1 / 0: division by zero
		*(int *)0 => error: …cannot read memory at 0x0
		second.next->id + 1 => error: …cannot read memory at 0x0
		*opaque => error: …void pointer…
		&bits.a => error: …no address
		first.nxet => error: …no member "nxet"; did you mean next?
		colur => error: …"colur"…did you mean colour?
		(nod *)0 => error: …no type "nod"; did you mean node?
		$rxa => error: …no register $rxa…rax…
		compare(1, 2) => error: …cannot be called here…
		numbers[1 => error: expected "]" at the end (column 10)
		ratio = 1 => error: …use ==…`)
	expectTree(t, d.top(), d.top().Locals(), 3)

	d.do("tbreak qsort", "continue")
	expect(t, d.top(), `grid[1][2] => -6`)
}

func TestCKinds(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"-gdwarf-2", "-gdwarf-5"} {
		d := stopped(t, "symbols/kinds.c", "stop", version)
		expect(t, d.top(), `
			precise => 0.1
			single => 0.1
			point => 1 + 2i
			huge => -1267650600228229401496703205376
			yes => true
			block => "ab\x1b[2J"
			inside => 0x… <block+2> "\x1b[2J"
			wild => 0x8 <unreadable at 0x8>
			access => READ | RUN
			sign => NEGATIVE
			sign + 0 => -1
			function => 0x… <twice>
			rows[2] => {8, 9, 10, 11}
			*handle => <incomplete type struct opaque>
			shadow => 2
			many => {0, 1, …, 199, ... 800 more}
			ring => {next = 0x… <ring>, id = 7}
			packet => {length = 3, tilt = -4, low = 9, wide = 70000, body = 0x…}
			twice::calls => 0
			calls => error: …did you mean twice::calls?`)
		expectTree(t, d.top(), d.top().Locals(), 2)
		for expression, want := range map[string]string{
			"function": "int (*)(int)", "rows": "int (*)[4]", "&ring": "struct ring *", "block": "char [24]", "witness": "uint32_t",
		} {
			if got := mustEvaluate(t, d.top(), expression).Type; got != want {
				t.Errorf("%s has type %s, want %s", expression, got, want)
			}
		}
		if last := mustEvaluate(t, d.top(), "many").Children(998, 10); len(last) != 2 || last[1].Text() != "999" || last[1].Expression != "many[999]" {
			t.Errorf("the last elements are %+v", last)
		}
	}
}

func place(t *testing.T, f *symbols.Frame, text string) *symbols.Value {
	t.Helper()
	e, err := symbols.Parse(text)
	check(t, err)
	v, err := f.Place(e)
	check(t, err)
	return v
}

func TestPlacesFormatOtherBytes(t *testing.T) {
	t.Parallel()
	d := stopped(t, "symbols/kinds.c", "stop")
	packet, _ := d.LookupSymbol("packet")
	wide := place(t, d.top(), "packet.wide")
	if address, size, _ := wide.Address(); address != packet.Address+3 || size != 3 {
		t.Errorf("the bitfield is at +%d, in %d bytes", address-packet.Address, size)
	}
	for _, c := range [][3]string{
		{"packet.wide", "\x5f\x00\x00", "5"}, {"sign", "\x01\x00\x00\x00", "POSITIVE"},
		{"0x10:2", "\x01\x01", "257"}, {"0x10:3", "\x01\x02\xff", "0102ff"}, {"witness", "\x01", "<unreadable>"},
	} {
		if got := place(t, d.top(), c[0]).Format([]byte(c[1])); got != c[2] {
			t.Errorf("%s with bytes %q is %s, want %s", c[0], c[1], got, c[2])
		}
	}
	for _, text := range []string{"witness + 1", "$rax", "*handle"} {
		e, _ := symbols.Parse(text)
		if _, err := d.top().Place(e); err == nil {
			t.Errorf("%s was taken as a place", text)
		}
	}
}

func TestVariablesAreWithheldInThePrologue(t *testing.T) {
	t.Parallel()
	d := stopped(t, "symbols/kinds.c", "stop")
	d.do("tbreak *twice", "continue")
	expect(t, d.top(), `
		n => <not set up yet…>
		$edi => 2`)
	expect(t, d.stack.Frame(1), `$rdi => <not saved in this frame>`)
}

func TestCPlusPlus(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"-gdwarf-5"}, {"-gdwarf-4", "-fdebug-types-section"}, {fixture.Clang}} {
		d := stopped(t, "symbols/kinds.cc", "stop", flags...)
		expect(t, d.top(), `
			brief => "hi"
			view => "hi"
			words => {"a", "b"}
			words.size() == 2 && words[1] == "b" => true
			words[2] => error: …index 2 is out of range: the length is 2
			bits => {true, false, true}
			queue => {1, 2, 3}
			chain => {1.5, 2.5}
			primes => {2, 3, 5, 7, 11, 13}
			groups => {["even"] = {2}, ["odd"] = {1, 3}}
			groups["odd"][1] => 3
			ages => {["ann"] = 31}
			ages["bob"] => error: …not in the map
			triple => {1, 2, 3}
			some => 4
			none => empty
			ticket + 1 => 7
			*unique => 8
			shared => 0x…
			shared->legs => 4
			lion => {<zoo::Animal> = {_vptr = 0x…, legs = 4}, <zoo::Tagged> = {tag = 77}, _vptr = 0x… <vtable for zoo::Lion+…>, diet = Meat}
			lion.diet == zoo::Diet::Meat => true
			lion.born + zoo::Animal::born => 18
			((zoo::Tagged *)&both)->tag => 77
			static_cast<Both *>(tagged)->left => 1
			count => 5
			zoo::count => 3`)
		expectTree(t, d.top(), d.top().Locals(), 3)
		d.do("tbreak "+d.at("feed"), "continue")
		expectStack(t, d.stack, "zoo::Lion::feed < main < …_start")
		expect(t, d.top(), `
			tag + this->legs => 81
			count => 3
			::count => 5`)
	}
}

func TestRust(t *testing.T) {
	t.Parallel()
	d := stopped(t, "symbols/kinds.rs", "stop")
	expect(t, d.top(), `
		colour => Green
		shapes => [Dot, Circle(1.5), Frame {width: 2, height: 3}]
		shapes[2].height => 3
		nothing => None
		named => Some("crab")
		named.0 == "crab" => true
		failed => Err(-2)
		point => Point {x: 3, y: -4}
		borrowed.y as u8 => 252
		*boxed => 9
		shared.y => 2
		*shared => Point {x: 1, y: 2}
		numbers => [1, 2, 3]
		lent[2] => 3
		lent.len() => 3
		numbers[1..] => [2, 3]
		part => [2, 3]
		text => "héllo"
		letter => 233 'é'
		ages["ann"] => 31
		seen => [5]
		queue => [1, 2, 3]
		level => 2
		level & 1 == 0 => true
		WITNESS => 42
		kinds::WITNESS => 42`)
	expectTree(t, d.top(), d.top().Locals(), 3)
	d.do("tbreak "+d.at("sum"), "continue")
	expectStack(t, d.stack, "kinds::Point::sum < kinds::main < …_start")
	expect(t, d.top(), `self.x => 3`)
	for back := d.top().CFA - 8; d.threads[0].(*thread).Integer.General[symbols.RSP] != back; {
		d.do("stepi")
	}
	expect(t, d.top(), `self => <gone: the function is returning>`)
}

func TestSymbolsWithoutDebugInformation(t *testing.T) {
	t.Parallel()
	const source = "symbols/kinds.c"
	d := launch(t, source, fixture.Build(t, source, "-g0"))
	d.do("tbreak twice", "run")
	expectStack(t, d.stack, "twice < main < …_start")
	expect(t, d.top(), `
		witness => 4000000000
		&witness => 0x… <witness>
		block => 61621b5b324a000000000000000000000000000000000000
		calls.0 => 0
		*(int *)&witness => -294967296`)
	if _, ok := d.RowAt(d.top().PC); ok {
		t.Error("there is a line without debug information")
	}
	if got := d.Complete(symbols.VariableNames, "witn", 0); !slices.Equal(got, []string{"witness"}) {
		t.Errorf("completions: %q", got)
	}
}

func TestSampleBugs(t *testing.T) {
	t.Parallel()
	expect(t, stopped(t, "bugs/values.rs", "stop").top(), `
		wide => 1267650600228229401496703205376
		pair => (3, -4)
		pair.1 => -4
		some => Some(5)
		title => "ferris"`)
	expect(t, stopped(t, "bugs/values.cc", "weight").top(), `
		pages => 200
		this->price => 30
		scale + 1 => 3`)

	d := stopped(t, "bugs/ledger.go", "clear", unoptimised)
	expect(t, d.top(), `id => 5`)
	if owner := place(t, d.top(), "ledger.Owner"); owner.Format(make([]byte, 8)) != "0x0" || owner.Type != "*string" {
		t.Errorf("the place is %+v", owner)
	}
	d.do("tbreak "+d.at("crash"), "continue")
	expect(t, d.top(), `
		ledger.Totals["rent"] => 900
		len(ledger.Recent) => 3
		owner => "treasury"`)
}

func TestFortranArrays(t *testing.T) {
	const source = "symbols/arrays.f90"
	t.Parallel()
	dir := t.TempDir()
	run(t, dir, "gfortran", "-g", "-o", "arrays", fixture.Path(source))
	d := launch(t, source, filepath.Join(dir, "arrays"))
	d.do("set language c", "tbreak arrays.f90:8", "run")
	expect(t, d.top(), `
		plain => {1, 2, 3}
		table => {{1, 2}, {3, 4}, {5, 6}}
		centred => {10, 20, 30}
		grown => <unsupported type array with a descriptor>`)
}

func TestRustsOwnRules(t *testing.T) {
	t.Parallel()
	expect(t, stopped(t, "symbols/rules.rs", "stop").top(), `
		!(byte & 15) => 247
		(word | 1) << 4 => 4294967280
		-least => -128
		byte == 456 => false
		single == 0.1 => true
		double as u8 => 255
		-double as u8 => 0
		-double as i8 => -128`)
}

func TestGosOwnRules(t *testing.T) {
	t.Parallel()
	expect(t, stopped(t, "symbols/rules.go", "stop").top(), `
		^one >> 4 => 15
		-one => 255
		^-one => 0
		-least => -128
		single == 0.1 && -single == -0.1 => true
		double == 0.1 => true
		^wide + -wide + -zero => 11
		zero - wide => 6
		wide * wide => 36
		wide + wide => 18446744073709551604
		list[one] => 6
		list[^one&1] => 5`)
}
