package text

import (
	"slices"
	"testing"

	"github.com/ttd/ttd/themes"
)

func TestNamesAreAbbreviated(t *testing.T) {
	const push = "std::vector<std::pair<int, long>, std::allocator<std::pair<int, long> > >::push_back"
	for _, c := range []struct {
		name  string
		width int
		want  string
	}{
		{push, 200, push},
		{push, 70, "std::vector<std::pair<…>, std::allocator<…> >::push_back"},
		{push, 30, "std::vector<…>::push_back"},
		{push, 22, "vector<…>::push_back"},
		{push, 3, "push_back"},
		{"tinyxml2::XMLDocument::ParseDeep", 24, "XMLDocument::ParseDeep"},
		{"geo::Point<double>::operator<", 20, "Point<…>::operator<"},
		{"std::operator<< <std::char_traits<char> >", 20, "std::operator<< <…>"},
		{"std::unique_ptr<a::B>::operator->", 12, "operator->"},
		{"(anonymous namespace)::Parser::next", 34, "Parser::next"},
		{"app::run::{lambda(int)#1}::operator()", 5, "run::{lambda(int)#1}::operator()"},
		{"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 14, "Vec<…>::drop"},
		{"core::iter::adapters::map::{impl#2}::fold<u8, fn(u8) -> u8>", 20, "fold<…>"},
		{"shop::cart::total::{closure#0}", 5, "total::{closure#0}"},
		{"github.com/acme/shop/cart.(*Cart).Total", 20, "cart.(*Cart).Total"},
		{"net/http.(*Server).Serve.func1", 5, "Serve.func1"},
		{"slices.SortFunc[go.shape.[]a/b.T,go.shape.int]", 20, "slices.SortFunc[…]"},
		{"luaH_resize.part.0", 5, "luaH_resize.part.0"},
		{"世界::世界<界>::名", 12, "世界<…>::名"},
		{"<<>>)::", 1, "<<>>)::"},
	} {
		if got := abbreviate(c.name, c.width); got != c.want {
			t.Errorf("%s in %d cells: got %q, want %q", c.name, c.width, got, c.want)
		}
	}
}

func TestANameGivesWayToItsLine(t *testing.T) {
	const name = "shop::Cart<int>::total"
	line := Line(nil).AddName(themes.Function, name).Add(themes.Faint, " cart.cc:40").Clip(26).On(themes.Selection)
	if got := line.String(); got != "Cart<…>::total cart.cc:40" {
		t.Errorf("got %q", got)
	}
	long := Line(nil).AddName(themes.Function, "std::__rust_begin_short_backtrace").Add(themes.Faint, " backtrace.rs:9")
	if got := long.Clip(40).String(); got != "__rust_begin_short_backt… backtrace.rs:9" {
		t.Errorf("got %q", got)
	}
	if got := line.NamesOn(themes.Selection); !slices.Equal(got, []string{name}) {
		t.Errorf("in full it is %q", got)
	}
}
