package names

import "testing"

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		full, typed string
		want        bool
	}{
		{"shop::Book::weight", "Book::weight", true},
		{"shop::Book::weight", "ok::weight", false},
		{"shop::Book::weight", "::weight", false},
		{"std::vector<std::pair<int, int> >::size", "vector::size", true},
		{"zoo::larger<int>", "larger<long>", false},
		{"Point::operator<<", "operator<<", true},
		{"Point::operator<<", "operator<", false},
		{"Point::operator()", "Point::operator()", true},
		{"title[abi:cxx11]", "title", true},
		{"<app::Point as core::fmt::Display>::fmt", "Point::fmt", true},
		{"app::Table<fn() -> u8>::get", "Table::get", true},
		{"net/http.(*Server).Serve", "http.Server.Serve", true},
		{"net/http.(*Server).Serve", "(*Server).Serve", true},
		{"main.largest[go.shape.int]", "main.largest", true},
	} {
		if got := Matches(c.full, c.typed); got != c.want {
			t.Errorf("%s for %s: %v", c.typed, c.full, got)
		}
	}
}

func TestDemangle(t *testing.T) {
	for raw, want := range map[string]string{
		"_ZN4shop4Book6weightERi":             "shop::Book::weight",
		"_Znwm@plt":                           "operator new@plt",
		"_ZN6values4main17h0123456789abcdefE": "values::main",
		"_Zgarbage":                           "_Zgarbage",
		"count.0":                             "count.0",
	} {
		if got := Demangle(raw); got != want {
			t.Errorf("%s is %s, want %s", raw, got, want)
		}
	}
}
