package app

import "testing"

func TestAHangOpensOnItsWaits(t *testing.T) {
	const asleep = "hangs/asleep.go"
	d := drive(t, recordSource(t, asleep)).shows("deadlock", "↻ goroutine 1", "held by goroutine 1 itself")
	d.press("enter").shows(at(t, "▷", asleep, "holds"))
	d.press("B").shows("Nothing is blocked")
}
