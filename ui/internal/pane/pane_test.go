package pane

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/syntax"
)

func rowsOf(p Pane) []string {
	var rows []string
	for _, line := range p.View(false) {
		rows = append(rows, strings.TrimSpace(line.String()))
	}
	return rows
}

func moment(tick int) *snapshot.Snapshot {
	s := &snapshot.Snapshot{}
	s.State.Position = session.Position{Image: 1, Tick: session.Tick(tick)}
	return s
}

func TestSourceHoldsStillUntilTheLineNearsAnEdge(t *testing.T) {
	var p Source
	p.Resize(40, 11)
	file := &snapshot.Source{File: "a.c", Text: syntax.Colour("a.c", make([]string, 100))}
	for tick, c := range []struct{ line, top int }{{50, 45}, {53, 45}, {47, 45}, {54, 49}, {1, 1}, {100, 90}} {
		s := moment(tick)
		s.Source, s.State.Frame.File, s.State.Frame.Line = file, "a.c", c.line
		p.Show(s)
		if strings.TrimLeft(rowsOf(&p)[0], "▶ ") != fmt.Sprint(c.top) {
			t.Errorf("at line %d the view is %q", c.line, rowsOf(&p))
		}
	}
}

func TestDisassemblyHoldsStillThoughItsWindowMoves(t *testing.T) {
	var p Disassembly
	p.Resize(40, 9)
	for _, c := range []struct{ pc, top session.Addr }{{0x100, 0xfc}, {0x102, 0xfc}, {0xfe, 0xfc}, {0x110, 0x10c}, {0x900, 0x8fc}} {
		s := moment(int(c.pc))
		s.State.PC, s.Code.Focus = c.pc, c.pc
		for pc := c.pc - 30; pc < c.pc+30; pc++ {
			s.Code.Instructions = append(s.Code.Instructions, session.Instruction{PC: pc, Text: "nop"})
		}
		p.Show(s)
		if rowsOf(&p)[0] != fmt.Sprintf("%x nop", c.top) {
			t.Errorf("at %x the view is %q", c.pc, rowsOf(&p))
		}
	}
}

func TestVariableOfAnotherCallIsNotChanged(t *testing.T) {
	var p Variables
	p.Resize(40, 5)
	for _, c := range []struct {
		tick, depth int
		value, want string
	}{{1, 1, "1", "n  1"}, {2, 1, "2", "*  n  2  was 1"}, {2, 1, "2", "*  n  2  was 1"}, {3, 2, "3", "n  3"}} {
		s := moment(c.tick)
		s.Frames = make([]session.Frame, c.depth)
		s.Variables = []snapshot.Variable{{Variable: session.Variable{Name: "n", Value: c.value}, ID: "n", Section: snapshot.Local}}
		p.Show(s)
		if rowsOf(&p)[0] != c.want {
			t.Errorf("%+v: %q", c, rowsOf(&p))
		}
	}
}

func TestMemorySelection(t *testing.T) {
	var p Memory
	p.Resize(50, 4)
	s := moment(1)
	s.Memory.Memory = session.Memory{Bytes: []byte(strings.Repeat("abcdefgh", 512)), Mapped: slices.Repeat([]bool{true}, 4096)}
	s.Memory.Target = session.Span{Addr: 8, Len: 8}
	p.Show(s)
	for _, a := range []action.Action{action.Up, action.Up, action.Select, action.Select, action.Select, action.Right, action.Down} {
		p.Act(a)
	}
	if got := p.Selection(); got.Place != "0xa:2" || got.Text != "0x6463" {
		t.Errorf("%+v", got)
	}
	p.Click(len(" 000000 61 62 63 64 65 66 67 68  abc"), 2)
	if p.Selection().Place != "0x13:2" {
		t.Errorf("a click on the text selects %s", p.Selection().Place)
	}
}

func TestSparklineKeepsAStrayValue(t *testing.T) {
	var p History
	p.Resize(30, 5)
	history := session.History{Place: "n", Count: 5000}
	for i := range 5000 {
		history.Writes = append(history.Writes, session.Write{At: moment(i).State.At, New: "7"})
	}
	history.Writes[1234].New = "900"
	p.End(history)
	if strings.Count(rowsOf(&p)[0], "█") != 1 || !strings.HasSuffix(rowsOf(&p)[0], "7 to 900") {
		t.Errorf("%q", rowsOf(&p)[0])
	}
	p.Click(sparkIndent+slices.Index([]rune(rowsOf(&p)[0]), '█'), 0)
	if got := p.Selection().Text; got != "900" {
		t.Errorf("a click on the spike selects %s", got)
	}
}

func TestTimelineZoomsToSingleTicks(t *testing.T) {
	var p Timeline
	p.Resize(116, 3)
	p.SetProcess(1e10, nil)
	p.SetCursor(0.25)
	p.Zoom(100)
	w := p.Window()
	if ticks := (w.To - w.From) * 1e10; ticks > float64(w.Columns) || ticks < 2 || w.column(0.25) < 0 {
		t.Errorf("%+v holds %v ticks", w, ticks)
	}
	p.SetCursor(0.75)
	if p.Window().column(0.75) < 0 {
		t.Errorf("the view stayed at %+v", p.Window())
	}
}

func TestPercentInvertsGoto(t *testing.T) {
	for _, image := range []session.Image{{End: session.Position{Tick: 13_027}}, {Start: session.Position{Tick: 9_000}, End: session.Position{Tick: 9_333}}} {
		for n := range session.Tick(101) {
			tick := image.Start.Tick + (image.End.Tick-image.Start.Tick)*n/100
			if got, before := Percent(tick, image), Percent(tick-min(tick, 1), image); got != int(n) || before != max(int(n)-1, 0) {
				t.Errorf("%d%% of ticks %d to %d shows as %d%%, and a tick earlier as %d%%", n, image.Start.Tick, image.End.Tick, got, before)
			}
		}
	}
}
