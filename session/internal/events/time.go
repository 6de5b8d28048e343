package events

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ttd/ttd/engine"
)

// Time is a time as the user gives it: from the start of a recording, or of day.
type Time struct {
	fromStart time.Duration
	ofDay     *time.Time // if set, its clock counts
}

// ParseTime reads a duration such as 1.5s, or a time of day such as 14:03:22.5.
func ParseTime(text string) (Time, error) {
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			return Time{ofDay: &clock}, nil
		}
	}
	d, ok := parseDuration(text)
	if !ok {
		return Time{}, fmt.Errorf("needs a time from the start such as 1.5s, or of day such as 14:03:22.5, not %q", text)
	}
	return Time{fromStart: d}, nil
}

// parseDuration takes a bare number for seconds, as JSON gives them.
func parseDuration(text string) (time.Duration, bool) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(strings.ToLower(text))
	return d, err == nil && d >= 0
}

// within returns the time from a run's start. A time of day is local, and on the day that puts it nearest to the run.
func (t Time) within(started time.Time, length time.Duration) time.Duration {
	if t.ofDay == nil {
		return t.fromStart
	}
	year, month, day := started.Local().Date()
	hour, minute, second := t.ofDay.Clock()
	outside := func(d time.Duration) time.Duration { return max(-d, d-length, 0) }
	var best time.Duration
	for days := -1; days <= 1; days++ {
		d := time.Date(year, month, day+days, hour, minute, second, t.ofDay.Nanosecond(), time.Local).Sub(started)
		if days == -1 || outside(d) < outside(best) {
			best = d
		}
	}
	return best
}

func (r *Recording) fromStart(t Time) time.Duration {
	info := r.File.Info()
	return t.within(info.Started, info.Duration)
}

func timeKey(test func(event, limit time.Duration) bool) func(string) (func(*candidate) bool, error) {
	return func(value string) (func(*candidate) bool, error) {
		limit, err := ParseTime(value)
		return func(c *candidate) bool { return test(c.Time(), c.recording.fromStart(limit)) }, err
	}
}

var durationTests = map[string]func(took, limit time.Duration) bool{
	">":  func(took, limit time.Duration) bool { return took > limit },
	">=": func(took, limit time.Duration) bool { return took >= limit },
	"<":  func(took, limit time.Duration) bool { return took < limit },
	"<=": func(took, limit time.Duration) bool { return took <= limit },
}

func tookKey(value string) (func(*candidate) bool, error) {
	amount := strings.TrimLeft(value, "<>=")
	test := durationTests[strings.TrimSuffix(value, amount)]
	limit, ok := parseDuration(amount)
	if test == nil || !ok {
		return nil, fmt.Errorf("needs > or < and a duration, such as >200ms, not %q", value)
	}
	return func(c *candidate) bool { return c.Kind == engine.SyscallEvent && test(c.Duration(), limit) }, nil
}

// MomentAt returns the moment at a time, as engine.Recording.MomentAt does. It is in the process of the given image if
// that is alive then, and otherwise in the youngest that is.
func (r *Recording) MomentAt(ctx context.Context, t Time, current engine.ImageID) (moment engine.Position, byTick bool, err error) {
	info, at := r.File.Info(), r.fromStart(t)
	if at < 0 || at > info.Duration {
		const clock = "15:04:05.000"
		started := info.Started.Local()
		return moment, false, fmt.Errorf("that time is outside the run, which took %v, from %s to %s",
			info.Duration.Truncate(time.Millisecond), started.Format(clock), started.Add(info.Duration).Format(clock))
	}
	// Where none is alive, as at the very start or before what a trimmed recording keeps, the nearest will do.
	nearest, gap := current, info.Duration
	for _, p := range slices.Backward(append(slices.Clip(r.Processes), r.ProcessOf(current))) {
		if err := ctx.Err(); err != nil {
			return moment, false, err
		}
		image, distance, err := r.imageAt(p, at)
		if err != nil {
			return moment, false, err
		}
		if distance < gap {
			nearest, gap = image, distance
		}
		if gap == 0 {
			break
		}
	}
	return r.File.MomentAt(nearest, at)
}

// imageAt returns the image that a process is in at a time, and how far that time is outside the process's life.
func (r *Recording) imageAt(p Process, at time.Duration) (id engine.ImageID, distance time.Duration, err error) {
	for n, image := range p.Images {
		from, to, err := r.File.Lifetime(image.ID)
		switch {
		case err != nil:
			return 0, 0, err
		case n == 0 && at < from:
			return image.ID, from - at, nil
		case at <= to:
			return image.ID, 0, nil
		}
		id, distance = image.ID, at-to
	}
	return id, distance, nil
}
