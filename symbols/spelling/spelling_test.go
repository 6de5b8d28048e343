package spelling

import "testing"

func TestEscapes(t *testing.T) {
	const text = "é\t\x1b\n\xff\u202e\u200b\U000e0001\ufffd"
	for _, c := range [][2]string{
		{Escape(text), `é\t\x1b\n\xff\u202e` + "\u200b\U000e0001\ufffd"},
		{EscapeExcept(text, "\t"), "é\t" + `\x1b\n\xff\u202e` + "\u200b\U000e0001\ufffd"},
		{EscapeInvisible(text), `é\t\x1b\n\xff\u202e\u200b\U000e0001` + "\ufffd"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestDistance(t *testing.T) {
	for words, want := range map[[2]string]int{
		{"", "abc"}: 3, {"next", "next"}: 0, {"nxet", "next"}: 1, {"nex", "next"}: 1, {"kitten", "sitting"}: 3,
	} {
		if got := Distance(words[0], words[1]); got != want {
			t.Errorf("%q: got %d, want %d", words, got, want)
		}
	}
}
