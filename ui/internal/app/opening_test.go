package app

import "testing"

func TestOpensAtMainAndGoesFromOutputToItsPrint(t *testing.T) {
	d := drive(t, recordSource(t, "session/prints.c")).heads("in main")
	d.press(">").press("5 5").shows("row 999 of many")
	d.press("up enter").shows("▶  9 ")
	if got := d.session.Execute(t.Context(), "print row").Text(); got != "row = 998" {
		t.Errorf("the line was printed with %s", got)
	}
}
