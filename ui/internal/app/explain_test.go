package app

import "testing"

func TestTwoKeysLeadFromACrashToItsCause(t *testing.T) {
	const source = "explain/stale.c"
	d := drive(t, recordSource(t, source)).shows("SIGSEGV", "X explain")
	d.press("X").shows("stale", "freed")
	d.press("enter").shows(at(t, "▶", source, "stale"))
	d.press("down").press("down").shows(at(t, "▷", source, "free"))
}
