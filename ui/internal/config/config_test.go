package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
)

func folder(t *testing.T, config, theme string) string {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "themes"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"config.toml": config, "themes/mine.toml": theme} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestNoFileMeansDefaults(t *testing.T) {
	c, err := Load(filepath.Join(t.TempDir(), "absent"))
	if err != nil || c.Keys.Action("n") != action.Next || c.Theme != Auto {
		t.Fatalf("%+v, %v", c, err)
	}
}

func TestWindowsFileRemapsKeysAndColours(t *testing.T) {
	c, err := Load(folder(t,
		"\ufefftheme = 'mine'\r\nsyntax = 'att'\r\ncolors = {string = 'blue'}\r\n[keys]\r\nnext = ['F10', 's']\r\nsuspend = []\r\n",
		"base = 'plain'\n[colors]\nnumber = 'red'\nstring = 'green'\n"))
	if err != nil {
		t.Fatal(err)
	}
	if !c.ATT || !slices.Equal(c.Keys.Keys(action.Next), []string{"f10", "s"}) || c.Keys.Action("n") != "" ||
		c.Keys.Action("ctrl+z") != "" || c.Keys.Label(action.Step) != ":step" {
		t.Errorf("%+v", c.Keys)
	}
	theme, err := c.LoadTheme(c.Theme, "dark")
	got := theme.Style(themes.Number).Render("1") + theme.Style(themes.String).Render("s") + theme.Style(themes.Type).Render("t")
	if want := "\x1b[31m1\x1b[m\x1b[34ms\x1b[mt"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFilesInUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encode := func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
		c, err := Load(folder(t, encode("theme = 'mine'\r\n[keys]\r\nnext = 'é'\r\n"), encode("base = 'plain'\r\n")))
		if err != nil || c.Theme != "mine" || c.Keys.Action("é") != action.Next {
			t.Errorf("%+v, %v", c, err)
		}
	}
}

func TestMistakesGiveLineAndCause(t *testing.T) {
	for config, want := range map[string]string{
		"\n[keys\n":                          "config.toml:2: ",
		"[keys]\r\n\r\nnxet = 'n'":           `config.toml:3: unknown action "nxet"`,
		"[keys]\nnext = 'ctrl+nn'":           `config.toml:2: unknown key "ctrl+nn"`,
		"[keys]\nnext = 5":                   "config.toml:2: keys.next takes text",
		"[keys]\nnext = 'x'\nstep = 'x'":     `config.toml:3: "x" is already given to next`,
		"[keys]\nnext = 'x'\nnext = 'y'":     "config.toml:3: ",
		"# hello\ncolour = 'red'":            `config.toml:2: unknown setting "colour"`,
		"[colors]\nnumber = 'reddish'":       `config.toml:2: "reddish" is no colour`,
		"theme = 'solar'":                    `config.toml:1: unknown theme "solar": there are auto, dark, light, ansi, plain, mine`,
		"syntax = 'arm'":                     `config.toml:1: syntax is`,
		"theme = 'mine'":                     `mine.toml:2: unknown theme "dusk"`,
		"[keys.deeper]\nnext = 'n'":          `config.toml:2: unknown setting "keys.deeper.next"`,
		"keys = {next = 'n', nope = 'x'}\n ": `config.toml:1: unknown action "nope"`,
	} {
		if _, err := Load(folder(t, config, "\nbase = 'dusk'")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", config, err, want)
		}
	}
}

func TestLayoutIsRemembered(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "made")
	last := layout.ForSource
	for _, next := range []layout.Style{layout.ForMachine, layout.ForSource, layout.ForMachine} {
		c, err := Load(dir)
		if err != nil || c.Layout() != last {
			t.Fatalf("the layout is %q, not %q: %v", c.Layout(), last, err)
		}
		if err := c.RememberLayout(next); err != nil {
			t.Fatal(err)
		}
		last = next
	}
}
