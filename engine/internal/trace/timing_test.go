package trace

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

func TestEachFrameHasItsOwnTimes(t *testing.T) {
	const last = 40
	timing := func(n base.EventNumber) Timing {
		return Timing{time.Duration(n) * time.Hour, time.Duration(n) * time.Microsecond}
	}
	w, dir := create(t, 0)
	s := w.NewStream(ImageInfo{ID: 1})
	for n, kind := base.EventNumber(2), Start; n <= last; n, kind = n+2, Syscall {
		r := record(kind, n).AddTime()
		r.SetTiming(timing(n))
		s.Append(r)
		if n%6 == 0 {
			w.Flush()
		}
	}
	check(w.Close(0))
	for n := base.EventNumber(2); n <= last; n += 2 {
		r := open(t, dir) // so that no other frame has been read
		image := &r.Images()[0]
		if got := r.Timing(image, must(r.Cursor(1, n).Peek())); got != timing(n) {
			t.Errorf("event %d: %v", n, got)
		}
		before, after, err := r.Around(image, timing(n).End+1)
		if err != nil || before.Event() != n || (after == nil) != (n == last) || after != nil && after.Event() != n+2 {
			t.Errorf("the records round the end of event %d are wrong (%v)", n, err)
		}
	}
}

func TestTimesAreEstimatedFromTheMarks(t *testing.T) {
	const ms = time.Millisecond
	w, dir := create(t, 0)
	s := w.NewStream(ImageInfo{ID: 1})
	flush := func(at time.Duration, records ...Record) {
		s.Append(slices.Concat(records...))
		s.submit()
		w.spool.put(job{entry: &markEntry{1, at}})
	}
	flush(300*ms, record(Start, 1), record(Syscall, 2), record(Syscall, 3))
	flush(600 * ms)
	flush(900 * ms)
	flush(1200*ms, record(Syscall, 4), record(Syscall, 5))
	flush(1500*ms, NewRecord(nil, Head{Kind: Syscall, Event: 6, Tick: 1 << 30})) // after computing, not waiting
	abandon(w)
	r := open(t, dir)
	var got []Timing
	for item, err := range r.Records(1, 0, false) {
		check(err)
		got = append(got, r.Timing(item.Image, item.Record))
	}
	if want := []Timing{{100 * ms, 0}, {200 * ms, 0}, {300 * ms, 0}, {1050 * ms, 750 * ms}, {1200 * ms, 0}, {1500 * ms, 0}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyOptionalEntriesAreSkipped(t *testing.T) {
	for tag, want := range map[byte]error{127: ErrDamaged, 128: nil, 255: nil} {
		w, dir := create(t, 0)
		w.spool.put(job{entry: rawEntry{tag, 1, 2, 3}})
		w.Warn("after it")
		check(w.Close(0))
		r, err := Open(dir)
		if !errors.Is(err, want) {
			t.Errorf("tag %d: %v", tag, err)
		} else if err == nil {
			if got := r.Warnings(); !slices.Equal(got, []string{"after it"}) {
				t.Errorf("tag %d: the warnings are %q", tag, got)
			}
			r.Close()
		}
	}
}

func TestOnlyOptionalChunksAreSkipped(t *testing.T) {
	for role, sound := range map[Role]bool{127: false, Time: false, 255: true, 1 << 31: true} {
		r := record(Syscall, 1).Add(role, 0, []byte("odd"))
		r.Set(Simple)
		if _, err := new(scanner).fromDeltas(r, nil); (err == nil) != sound {
			t.Errorf("role %d: %v", role, err)
		}
	}
}
