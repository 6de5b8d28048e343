package text

import (
	"os/exec"
	"strings"
	"testing"
)

func TestSize(t *testing.T) {
	for text, want := range map[string]Size{
		"1": 1, "100B": 100, "4k": 4096, "500M": 500 << 20, "1.5GiB": 3 << 29, "2 TB": 2 << 40,
		"": 0, "0": 0, "-1K": 0, "M": 0, "1MK": 0, "5i": 0, "NaN": 0, "Inf": 0, "9999999999T": 0,
	} {
		var got Size
		if err := got.Set(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d and %v, want %d", text, got, err, want)
		}
	}
	for size, want := range map[Size]string{1023: "1023 B", 1536: "1.5 KiB", 3 << 30: "3.0 GiB", 1 << 50: "1024.0 TiB"} {
		if got := size.String(); got != want {
			t.Errorf("%d: got %q, want %q", size, got, want)
		}
	}
}

func TestShellWordsSurviveAShell(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "*", "~", "a\nb", "end\n", "é", "\xff"}
	out, err := exec.Command("sh", "-c", `printf '%s|' `+ShellWords(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}
