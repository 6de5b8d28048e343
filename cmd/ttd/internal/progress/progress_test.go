package progress

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestTheLineKeepsOutOfOtherOutput(t *testing.T) {
	var screen strings.Builder
	l := &Line{out: &screen, timer: time.NewTimer(time.Hour)}
	draw := func(done float64) { l.draw(Percent("working", func() float64 { return done })) }
	write := func(text string) { _, _ = io.WriteString(around{l, &screen}, text) }
	draw(0.1)
	write("half a ")
	draw(0.2)
	write("line\n")
	draw(0.3)
	l.End()
	draw(0.4)
	if want := erase + "ttd: working, 10%" + erase + "half a line\n" + erase + "ttd: working, 30%" + erase; screen.String() != want {
		t.Errorf("the terminal got %q, not %q", &screen, want)
	}
}
