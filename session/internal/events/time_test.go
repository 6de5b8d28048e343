package events

import (
	"testing"
	"time"
)

func TestTimesFromTheStartAndOfDay(t *testing.T) {
	started := time.Date(2026, time.January, 15, 23, 59, 50, 0, time.Local)
	for text, want := range map[string]time.Duration{
		"0": 0, "1.5": 1500 * time.Millisecond, "500MS": 500 * time.Millisecond, "1m2s": 62 * time.Second,
		"23:59:52.25": 2250 * time.Millisecond,
		"00:00:05":    15 * time.Second,
		"0:01":        70 * time.Second,
		"23:59:49":    -time.Second,
	} {
		parsed, err := ParseTime(text)
		equal(t, text+": error", err, nil)
		equal(t, text, parsed.within(started, time.Minute), want)
	}
	for _, text := range []string{"", ".", "-1s", "soon", "24:00:00", "1e400", "99999999999999999999"} {
		if _, err := ParseTime(text); err == nil {
			t.Errorf("%q was taken for a time", text)
		}
	}
}
