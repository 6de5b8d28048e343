package session

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/ttd/ttd/testdata/fixture"
)

func (d driver) matching(format string, args ...any) []Event {
	d.Helper()
	return must(d.Events(d.Context(), must(ParseQuery(fmt.Sprintf(format, args...))), 0, Forward, 1000))
}

func TestTimes(t *testing.T) {
	program := fixture.Build(t, "engine/times.c")
	d := open(t, record(t, "", "sh", "-c", program+"; "+program+"; exit"), "engine/times.c")
	waits := d.matching("name:poll took:>39ms")
	if len(waits) != 2 {
		t.Fatalf("the slow polls are %v", waits)
	}
	first, second := waits[0], waits[1]
	equal(t, "quick polls", len(d.matching("name:poll took:<39ms")), 0)
	equal(t, "quick events that are no calls", len(d.matching("-kind:syscall took:<1h")), 0)
	equal(t, "before", fmt.Sprint(d.matching("name:poll before:%v", second.Time)), fmt.Sprint(waits[:1]))
	equal(t, "after", fmt.Sprint(d.matching("name:poll after:%v", second.Time)), fmt.Sprint(waits[1:]))

	var fields struct{ Time, Duration *float64 }
	equal(t, "JSON", json.Unmarshal(first.JSON(), &fields), nil)
	equal(t, "time in JSON", must(time.ParseDuration(fmt.Sprint(*fields.Time, "s"))).Round(time.Microsecond), first.Time)
	equal(t, "duration in JSON", must(time.ParseDuration(fmt.Sprint(*fields.Duration, "s"))).Round(time.Microsecond), first.Duration)
	fields.Duration = nil
	equal(t, "JSON", json.Unmarshal(d.matching("kind:exec")[0].JSON(), &fields), nil)
	equal(t, "an exec's duration", fields.Duration, nil)

	shell, during := d.ask("goto start").At.PID, first.Time+first.Duration/2
	equal(t, "a process that is alive", d.ask("goto time %v", during).At.PID, shell)
	d.ask("goto event %d", second.Number)
	equal(t, "from one that is not", d.ask("goto time %v", during).At.Position, first.Position.String())
	ofDay := d.Info().Started.Add(second.Time + second.Duration/2).Local().Format("15:04:05.000")
	equal(t, "a time of day", d.ask("goto time %s", ofDay).At.Position, second.Position.String())
	equal(t, "the start", d.ask("goto time 0").At.Position, d.ask("goto start").At.Position)

	d.refuses("goto time 5h", "outside the run")
	d.refuses("goto time soon", "such as 1.5s")
	d.refuses("search after:soon", "such as 1.5s")
	d.refuses("search took:5ms", "such as >200ms")
}
