package inspect

import (
	"strings"
	"testing"
)

func TestSplitting(t *testing.T) {
	for text, want := range map[string]string{
		"f.c:3, i, i * 2":           "f.c:3|i|i * 2",
		`main, m["a,b"], f(1, 2)`:   `main|m["a,b"]|f(1, 2)`,
		`main, c == ',', "x\", y",`: `main|c == ','|"x\", y"|`,
	} {
		equal(t, text, strings.Join(SplitArguments(text), "|"), want)
	}
	for text, want := range map[string]string{
		"main": "main|", "f.c:3 if i == 40": "f.c:3|i == 40", "notify if(x)": "notify|(x)", `m[" if "] if iffy`: `m[" if "]|iffy`,
		"a + iffy": "a + iffy|",
	} {
		subject, condition, _ := SplitCondition(text)
		equal(t, text, subject+"|"+condition, want)
	}
	if _, _, err := SplitCondition("main if"); err == nil {
		t.Error("an empty condition was accepted")
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
