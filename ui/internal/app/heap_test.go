package app

import "testing"

func TestTheHeapOnTheScreen(t *testing.T) {
	const stale = "ui/stale.c"
	d := drive(t, recordSource(t, stale))
	d.press("M").shows("use-after-free in main", "freed in main", "✗")
	d.press("enter").shows(at(t, "▶", stale, "stale"), "  freed")
	d.press("2 z").shows("24-byte block +8, freed", `"kept"  5-byte block`).press("z")
	d.press("7 z").shows("✗ finding  ▲ signal").press("z")
	d.press(":").enter("examine kept").shows("[6b 65 70 74 00]")
	d.press(":").enter("heap inside").shows("24 B allocated in main")
	d.press("enter").shows(at(t, "▷", stale, "free"))
}
