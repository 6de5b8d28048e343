// Package config reads the user's settings: keys, colours and the syntax of assembly.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
)

// Auto is the name of the theme that suits the terminal.
const Auto = "auto"

// Config is the user's settings.
type Config struct {
	Keys  *action.Keymap
	ATT   bool     // AT&T syntax rather than Intel's
	Theme string   // Auto, a built-in theme, or one of the user's
	Own   []string // patterns that adjust what is the program's own code

	dir    string
	colors []color
}

type color struct {
	role  themes.Role
	style string
}

// Dir returns ttd's folder under the XDG config folder, or "" if the user has none.
func Dir() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "ttd")
}

// Load reads config.toml in a folder. With no such file it returns the defaults.
func Load(dir string) (*Config, error) {
	c := &Config{Keys: action.Defaults(), Theme: Auto, dir: dir}
	if dir == "" {
		return c, nil
	}
	bound := map[string]action.Action{}
	err := readSettings(filepath.Join(dir, "config.toml"), map[string]setter{
		"theme":    c.setTheme,
		"syntax":   c.setSyntax,
		"own":      c.setOwn,
		"colors.*": addColor(&c.colors),
		"keys.*":   func(name string, values []string) error { return c.bind(action.Action(name), values, bound) },
	})
	if _, inFile := errors.AsType[*lineError](err); !inFile && errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	return c, err
}

func (c *Config) setTheme(_ string, values []string) error {
	c.Theme = strings.Join(values, " ")
	_, err := c.LoadTheme(c.Theme, themes.Names()[0])
	return err
}

func (c *Config) setOwn(_ string, patterns []string) error {
	c.Own = patterns
	return nil
}

func (c *Config) setSyntax(_ string, values []string) error {
	name := strings.Join(values, " ")
	if name != "intel" && name != "att" {
		return fmt.Errorf(`syntax is "intel" or "att", not %q`, name)
	}
	c.ATT = name == "att"
	return nil
}

func (c *Config) bind(a action.Action, written []string, bound map[string]action.Action) error {
	if _, ok := a.Row(); !ok {
		return fmt.Errorf("unknown action %q: the help lists them when searched, as does docs/keys.md", a)
	}
	var keys []string
	for _, name := range written {
		key, err := action.ParseKey(name)
		if err != nil {
			return err
		}
		if other, taken := bound[key]; taken {
			return fmt.Errorf("%q is already given to %s", name, other)
		}
		bound[key], keys = a, append(keys, key)
	}
	c.Keys.Bind(a, keys)
	return nil
}

func addColor(colors *[]color) setter {
	return func(name string, values []string) error {
		c := color{themes.Role(name), strings.Join(values, " ")}
		*colors = append(*colors, c)
		_, err := themes.Theme{}.With(c.role, c.style)
		return err
	}
}

// ThemeNames lists the names that LoadTheme accepts.
func (c *Config) ThemeNames() []string {
	names := append([]string{Auto}, themes.Names()...)
	if c.dir == "" {
		return names
	}
	files, _ := os.ReadDir(filepath.Join(c.dir, "themes")) // most users have no such folder
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".toml"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// LoadTheme returns a theme with the config file's colours laid over it.
// suited is the built-in theme that Auto stands for.
func (c *Config) LoadTheme(name, suited string) (themes.Theme, error) {
	if known := c.ThemeNames(); !slices.Contains(known, name) {
		return themes.Theme{}, fmt.Errorf("unknown theme %q: there are %s", name, strings.Join(known, ", "))
	}
	base, colors := name, []color(nil)
	if name != Auto && !slices.Contains(themes.Names(), name) {
		var err error
		if base, colors, err = readTheme(filepath.Join(c.dir, "themes", name+".toml")); err != nil {
			return themes.Theme{}, err
		}
	}
	if base == Auto {
		base = suited
	}
	theme, err := themes.Named(base)
	for _, own := range append(colors, c.colors...) {
		if err == nil {
			theme, err = theme.With(own.role, own.style)
		}
	}
	return theme, err
}

func readTheme(path string) (base string, colors []color, err error) {
	base = Auto
	err = readSettings(path, map[string]setter{
		"colors.*": addColor(&colors),
		"base": func(_ string, values []string) (err error) {
			if base = strings.Join(values, " "); base != Auto {
				_, err = themes.Named(base)
			}
			return err
		},
	})
	return base, colors, err
}
