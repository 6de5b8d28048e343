package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/lazy"
)

var (
	sanitizerHeadline = lazy.Regexp(`(?:ERROR|WARNING): \w+Sanitizer`)
	sanitizerAccess   = lazy.Regexp(`of size (\d+) at (0x[[:xdigit:]]+)`)
	sanitizerAddress  = lazy.Regexp(`^.*(?: on|address|\(\)-ed:) (0x[[:xdigit:]]+)`)
)

// ReportedPlace returns the bytes that a sanitizer's last report in an image is about, as "0xADDRESS:LENGTH", or "".
func ReportedPlace(ctx context.Context, recording *events.Recording, image engine.ImageID) (string, error) {
	const window, enough = 1 << 12, 1 << 10 // events from the end, and bytes of a report
	var text []byte
	seen := 0
	for event, err := range recording.Events(ctx, engine.EventRange{Image: image, Backward: true}) {
		seen++
		if err != nil || seen > window {
			return "", err
		}
		data, _ := event.Written()
		if len(data) == 0 || !slices.Contains(event.Descriptors(), 2) {
			continue
		}
		text = slices.Concat(data, text[:min(len(text), enough)])
		if at := sanitizerHeadline().FindIndex(text); at != nil {
			return placeIn(string(text[at[0]:])), nil
		}
	}
	return "", nil
}

func placeIn(report string) string {
	address, length := "", "1"
	if m := sanitizerAddress().FindStringSubmatch(report); m != nil {
		address = m[1]
	}
	if m := sanitizerAccess().FindStringSubmatch(report); m != nil && m[1] != "0" {
		address, length = cmp.Or(address, m[2]), m[1]
	}
	if address == "" {
		return ""
	}
	return address + ":" + length
}
