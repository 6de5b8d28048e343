package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ttd/ttd/ui/internal/layout"
)

// layoutFile holds the layout last chosen. It is apart from config.toml, which only the user writes.
const layoutFile = "layout"

// Layout returns the layout that was chosen last, which at first is that for source.
func (c *Config) Layout() layout.Style {
	if c.dir == "" {
		return layout.ForSource
	}
	name, _ := os.ReadFile(filepath.Join(c.dir, layoutFile)) // there is none until a choice is made
	if layout.Style(strings.TrimSpace(string(name))) == layout.ForMachine {
		return layout.ForMachine
	}
	return layout.ForSource
}

// RememberLayout keeps a choice for later runs, if the user has a config folder.
func (c *Config) RememberLayout(style layout.Style) error {
	if c.dir == "" {
		return nil
	}
	err := os.MkdirAll(c.dir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(c.dir, layoutFile), []byte(style+"\n"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("the layout cannot be remembered: %w", err)
	}
	return nil
}
