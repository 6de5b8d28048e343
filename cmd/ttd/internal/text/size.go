package text

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Size is a number of bytes. It serves as a flag.
type Size uint64

const prefixes = "KMGT"

// Set parses a positive number with an optional K, M, G or T, each 1024 times the last. A final B or iB is allowed.
func (s *Size) Set(text string) error {
	number, scale := strings.TrimSuffix(strings.ToUpper(text), "B"), 1.0
	for i, prefix := range prefixes {
		for _, suffix := range []string{string(prefix), string(prefix) + "I"} {
			if rest, ok := strings.CutSuffix(number, suffix); ok && scale == 1 {
				number, scale = rest, float64(uint64(1024)<<(10*i))
			}
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	value *= scale
	if err != nil || !(value >= 1 && value < 1<<63) {
		return errors.New("expected a size such as 500M or 2G")
	}
	*s = Size(value)
	return nil
}

// Type names the kind of flag.
func (s *Size) Type() string { return "size" }

// String rounds the size for reading.
func (s Size) String() string {
	if s == 0 {
		return "0" // which the help knows as a flag with no default
	}
	if s < 1024 {
		return fmt.Sprintf("%d B", uint64(s))
	}
	value, i := float64(s)/1024, 0
	for ; value >= 1024 && i < len(prefixes)-1; i++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, prefixes[i])
}
