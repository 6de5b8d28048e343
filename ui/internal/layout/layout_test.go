package layout

import (
	"testing"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

func TestSourceAndVariablesGetMostOfTheRoom(t *testing.T) {
	for area, lines := range map[Rect]int{{0, 1, 120, 38}: 22, {0, 1, 80, 22}: 9} {
		boxes := Arrange(area, Needs{Style: ForSource, Lanes: 1})
		source, variables := boxes[Find(boxes, Source)], boxes[Find(boxes, Variables)]
		if source.Inner().Height != lines || 2*(source.Width*source.Height+variables.Width*variables.Height) < area.Width*area.Height {
			t.Errorf("in %v Source has %v and Variables %v", area, source.Rect, variables.Rect)
		}
	}
}

func TestEverySizeIsCoveredAndHoldsEveryPane(t *testing.T) {
	all := []Needs{{Style: ForMachine}, {Style: ForSource}, {Style: ForSource, Latest: History, Depth: 9}}
	for width := 0; width <= 200; width += 1 + width/4 {
		for height := range 70 {
			needs := all[(width+height)%len(all)]
			needs.Lanes = 1 + height%7
			boxes := Arrange(Rect{0, 0, width, height}, needs)
			rows := make([]int, height)
			for _, box := range boxes {
				frame := Frame{Rect: box.Rect, Tabs: box.Panes, Active: box.Panes[0], Title: text.New(themes.Text, "世界.c")}
				for y, line := range frame.Draw(nil) {
					if rows[box.Y+y] != box.X {
						t.Fatalf("%dx%d: %v starts at column %d", width, height, box, rows[box.Y+y])
					}
					rows[box.Y+y] += line.Width()
				}
			}
			for y, filled := range rows {
				if filled != width {
					t.Fatalf("%dx%d: row %d is %d wide", width, height, y, filled)
				}
			}
			for id := range Count {
				if Find(boxes, id) < 0 {
					t.Fatalf("%dx%d has no %v", width, height, id)
				}
			}
		}
	}
}

func TestTabsShortenToFit(t *testing.T) {
	for width, want := range map[int]string{
		62: "╭─2 Variables · Stack · Threads · Breakpoints · 4 Registers ─╮",
		44: "╭─2 Vars · Stack · Threads · Brk · 4 Regs ─╮",
		26: "╭─2 Threads · 4 Regs ────╮",
		14: "╭─2 Threads ─╮",
	} {
		frame := Frame{Rect: Rect{5, 0, width, 3}, Tabs: Numbered(2, 4), Active: Threads}
		if got := frame.Draw(nil)[0].String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		if id, ok := frame.TabAt(5 + width - 7); width != 14 && (id != Registers || !ok) {
			t.Errorf("width %d: the last tab is %v, %v", width, id, ok)
		}
	}
}
