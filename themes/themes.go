// Package themes gives the screen's colours, named by the role that a piece of text plays.
//
// A theme maps each role to a style written in words, such as "bold #ffaf00 on 236". The built-in themes use the
// same words as a user's own, and are parsed only when asked for.
package themes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

// Role is what a piece of text is for. Its value is its name in a theme file.
type Role string

// The roles. Describe says what each is for.
const (
	Text       Role = "text"
	Faint      Role = "faint"
	Strong     Role = "strong"
	Accent     Role = "accent"
	Border     Role = "border"
	Focus      Role = "focus"
	Bar        Role = "bar"
	Selection  Role = "selection"
	Current    Role = "current"
	Cursor     Role = "cursor"
	Changed    Role = "changed"
	Error      Role = "error"
	Match      Role = "match"
	Breakpoint Role = "breakpoint"
	Bookmark   Role = "bookmark"
	Lane       Role = "lane"
	Address    Role = "address"
	Function   Role = "function"
	Keyword    Role = "keyword"
	Type       Role = "type"
	String     Role = "string"
	Number     Role = "number"
	Comment    Role = "comment"
)

// Theme is a style for each role. The zero Theme styles nothing.
type Theme struct {
	styles map[Role]lipgloss.Style
}

// Names lists the built-in themes.
func Names() []string { return slices.Clone(names[:]) }

// Roles lists every role.
func Roles() []Role {
	roles := make([]Role, len(palette))
	for i, row := range palette {
		roles[i] = row.role
	}
	return roles
}

// Describe says what a role is used for.
func (r Role) Describe() string {
	for _, row := range palette {
		if row.role == r {
			return row.use
		}
	}
	return ""
}

// Named returns a built-in theme.
func Named(name string) (Theme, error) {
	column := slices.Index(names[:], name)
	if column < 0 {
		return Theme{}, fmt.Errorf("unknown theme %q: the built-in ones are %s", name, strings.Join(names[:], ", "))
	}
	theme := Theme{styles: map[Role]lipgloss.Style{}}
	for _, row := range palette {
		style, err := parseStyle(row.styles[column])
		if err != nil {
			return Theme{}, fmt.Errorf("theme %s, %s: %w", name, row.role, err)
		}
		theme.styles[row.role] = style
	}
	return theme, nil
}

// With returns a copy of the theme in which one role has another style.
func (t Theme) With(role Role, style string) (Theme, error) {
	if role.Describe() == "" {
		return t, fmt.Errorf("unknown role %q: the roles are %v", role, Roles())
	}
	parsed, err := parseStyle(style)
	if err != nil {
		return t, err
	}
	styles := map[Role]lipgloss.Style{}
	maps.Copy(styles, t.styles)
	styles[role] = parsed
	return Theme{styles}, nil
}

// Style returns the style of a role.
func (t Theme) Style(role Role) lipgloss.Style { return t.styles[role] }
