package app

import "testing"

// The tutorial's way to a wrong result.
func TestWalkingDownCalls(t *testing.T) {
	const invoice = "bugs/invoice.c"
	d := drive(t, recordSource(t, invoice)).shows("×501")
	d.press(")").shows("total(lines = ", "printf(", "2 calls")
	d.press("l").shows("price(line = {cents = 100, count = 1}) → 150", "500 calls by total")
	d.press(":").enter("calls price if $result < 0").shows("{cents = 90000, count = 30000}) → -1435470567", "1 call")
	d.press("l").shows("discount(count = 30000) → 10", "2 calls by price")
	d.press("enter").heads("price").shows(at(t, "▶", invoice, "overflow"), "×0")
	d.press("[ 1").shows(at(t, "▷", invoice, "sum"), "×500")
	d.press(".").heads("total", "pass 319 of 500").press(", ,").heads("pass 317 of 500").shows("i = 316")
}
