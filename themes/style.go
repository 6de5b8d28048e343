package themes

import (
	"fmt"
	"image/color"
	"slices"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
)

var colorNames = [...]string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}

var attributes = map[string]func(lipgloss.Style, bool) lipgloss.Style{
	"bold":      lipgloss.Style.Bold,
	"faint":     lipgloss.Style.Faint,
	"italic":    lipgloss.Style.Italic,
	"underline": lipgloss.Style.Underline,
	"reverse":   lipgloss.Style.Reverse,
}

// parseStyle reads attributes, a foreground colour, and "on" with a background colour, in any order.
func parseStyle(text string) (lipgloss.Style, error) {
	style := lipgloss.NewStyle()
	words := strings.Fields(strings.ToLower(text))
	for i := 0; i < len(words); i++ {
		if set, ok := attributes[words[i]]; ok {
			style = set(style, true)
			continue
		}
		paint := lipgloss.Style.Foreground
		if words[i] == "on" {
			i++
			if i == len(words) {
				return style, fmt.Errorf("%q has no colour after \"on\"", text)
			}
			paint = lipgloss.Style.Background
		}
		c, err := parseColor(words[i])
		if err != nil {
			return style, err
		}
		style = paint(style, c)
	}
	return style, nil
}

func parseColor(word string) (color.Color, error) {
	name, bright := strings.CutPrefix(word, "bright-")
	if n := slices.Index(colorNames[:], name); n >= 0 {
		if bright {
			n += len(colorNames)
		}
		return lipgloss.Color(strconv.Itoa(n)), nil
	}
	if _, err := strconv.ParseUint(word, 10, 8); err == nil {
		return lipgloss.Color(word), nil
	}
	if digits, ok := strings.CutPrefix(word, "#"); ok && len(digits) == 6 {
		if _, err := strconv.ParseUint(digits, 16, 24); err == nil {
			return lipgloss.Color(word), nil
		}
	}
	return nil, fmt.Errorf("%q is no colour (#rrggbb, 0 to 255, red, bright-red) and no attribute (bold, faint, italic, underline, reverse)", word)
}
