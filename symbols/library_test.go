package symbols_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestRustLibrary(t *testing.T) {
	const source = "symbols/library.rs"
	t.Parallel()
	program := fixture.Build(t, source)
	printed, err := exec.Command(program).Output()
	check(t, err)
	d := launch(t, source, program)
	d.do("tbreak library::stop", "run")
	main := d.stack.Frame(1)
	// The program says what its variables are, but has braces around a set.
	expect(t, main, strings.NewReplacer("=> {}", "=> {}", "{", "[", "}", "]").Replace(string(printed)))
	expect(t, main, `
		ordered => {[1] = 100, [2] = 200, …, [100] = 10000, … more}
		ordered[137] + ordered.len() => 13849
		words => {["a"] = [], ["b"] = [2]}
		words["b"][0] => 2
		shape => 0x… -> Square {side: 4321}
		shape.side => 4321
		*lent => 17
		aligned => 0x… -> Aligned(5)
		inner => 0x… -> Aligned(6)
		reference => 0x… -> 0x… -> Ok(7)
		locked => 0x… -> 5
		message => 0x… -> "bad"
		borrowed == "/etc/passwd" => true
		guarded => 6
		raised => true
		*weak => 1
		dead => expired 0x…
		never => empty
		ring => 0x… -> Ring {id: 1, next: Some(0x… -> ...)}
		packet => 0x… -> Packet {kind: 1, body: [2, 3]}
		packet.body[1] + slice[2] => 6
		setting.value => 9
		cell.__0 + cell.value.value.__1 => 9
		path == "/etc/hosts" && shared == "shared text" => true`)
	if raw := mustEvaluate(t, main, "raw").Text(); strings.Contains(raw, "Ok") {
		t.Errorf("a raw pointer was followed: %s", raw)
	}
	expectTree(t, main, main.Locals(), 3)
}

func TestCPlusPlusLibraries(t *testing.T) {
	for _, flags := range []string{"-O2", "-stdlib=libc++ clang"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(flags, "libc++") {
				fixture.NeedFile(t, "/usr/include/c++/v1")
			}
			d := stopped(t, "symbols/library.cc", "stop", strings.Fields(flags)...)
			const rectangle = "{<Shape> = {_vptr = 0x… <vtable for Rectangle+16>}, <Named> = {_vptr = 0x…, id = 3}, width = 6, height = 7}"
			expect(t, d.top(), `
				*shape => `+rectangle+`
				*named => `+rectangle+`
				reference => `+rectangle+`
				unique => 0x… -> `+rectangle+`
				named => 0x… -> Rectangle
				named->width + shape->id => 9
				sizeof(*named) => 16
				&*named == named => true
				*local => {<Shape> = {…}, own = 5}
				*tile => {<Named> = {…, id = 3}, …sides = {1, 2}}
				*plain => {_vptr = 0x… <vtable for Shape+16>}
				unique.get()->height => 7
				*failure => {<std::runtime_error> = 0x… "boom", code = 4}
				*standard => 0x… "far"
				null => 0x0
				shared => 0x… -> 8
				*shared.get() + *weak => 16
				expired => expired 0x…
				brief => "hi"
				lengthy => "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
				wide => L"wé"
				view => "hi"
				words => {"a", "b"}
				bits => {true, false, true}
				queue => {1, 2, 3}
				line => {1, 2, 3}
				chain => {1.5, 2.5}
				forward => {4, 5}
				primes => {2, 3, 5, 7, 11, 13}
				letters => {97 'a'}
				groups => {["even"] = {2}, ["odd"] = {1, 3}}
				ages["ann"] => 31
				seen => {9}
				triple => {1, 2, 3}
				some.value() + ticket.load() => 10
				none => empty
				none.has_value() => false
				first => [index 0] 1
				second => [index 1] "two"
				third.index() + third => 5.5
				tuple => {1, "b", {}, {3, 4}}
				tuple[3][1] => 4
				pair => {first = 1, second = 99 'c'}
				span => {1, 2, 3}
				fixed => {1, 2, 3}
				pointer => 0x… <twice>
				lambda => main::… {…offset = 40}
				large => main::… {…lengthy = "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"}
				unset => empty
				number => 0x…
				*number + *queued + *link + *prime + *found => 18.5
				group->second => {1, 3}
				*age => {first = "ann", second = 31}
				missing => end
				number[1] => 3
				queued[1] => error: …only the iterators of a vector…
				link + 1 => error: …only the iterators of a vector…
				wrapped => 40`)
			expectTree(t, d.top(), d.top().Locals(), 3)
			if got := mustEvaluate(t, d.top(), "*named").Type; got != "Rectangle" {
				t.Errorf("*named has type %s", got)
			}
			if address, size, _ := place(t, d.top(), "plain->_vptr").Address(); size != 8 || address != mustUint(t, d, "plain") {
				t.Errorf("the vtable pointer has %d bytes at %#x", size, address)
			}
			d.do("tbreak "+d.at("damaged"), "continue")
			expect(t, d.top(), `
				*plain => {_vptr = 0x…}
				forward => <not initialised, or damaged>
				chain => {1.5, <not initialised, or damaged>}
				third => <not initialised, or damaged>`)
		})
	}
}

func mustUint(t *testing.T, d *debuggee, expression string) uint64 {
	t.Helper()
	n, err := mustEvaluate(t, d.top(), expression).Uint()
	check(t, err)
	return n
}

func TestMoreOfTheCPlusPlusLibrary(t *testing.T) {
	t.Parallel()
	fixture.NeedFile(t, "/usr/include/c++/*/expected")
	d := stopped(t, "symbols/newer.cc", "stop")
	expect(t, d.top(), `
		derived.size => 2
		pooled => "hello"
		clef => u"𝄞!"
		broken => {55296}
		outer => {empty}
		good => 3
		bad => unexpected "no"
		done => ok
		flags => {false, true, true}
		last => end
		none => end
		root->second => "one"`)
	d.do("tbreak "+d.at("coroutine"), "continue")
	var names []string
	for _, v := range d.top().Locals() {
		names = append(names, v.Name)
	}
	if !slices.Contains(names, "limit") || slices.Contains(names, "_Coro_resume_fn") {
		t.Errorf("the coroutine's variables are %s", names)
	}
}

func TestContainersInDebugMode(t *testing.T) {
	t.Parallel()
	expect(t, stopped(t, "symbols/library.cc", "stop", "-D_GLIBCXX_DEBUG").top(), `
		words => {"a", "b"}
		bits => {true, false, true}
		line => {1, 2, 3}
		chain => {1.5, 2.5}
		forward => {4, 5}
		groups => {["even"] = {2}, ["odd"] = {1, 3}}
		ages["ann"] => 31`)
}

func TestTuplesWithSimpleTemplateNames(t *testing.T) {
	t.Parallel()
	d := stopped(t, "symbols/library.cc", "stop", "-gsimple-template-names", fixture.Clang)
	expect(t, d.top(), `tuple[3] => {3, 4}`)
}
