package api

import "testing"

func TestEncode(t *testing.T) {
	for want, parts := range map[string][]any{
		`{"ok":false,"error":"<a> \\x1b \"é\""}`:      {Status{Error: "<a> \x1b \"é\""}, (*Stop)(nil), nil},
		`{"stop":"done","old":"","new":"1","id":2}`:   {Stop{Stop: "done", Change: &Change{Values: &Values{New: "1"}}}, Added{2}},
		`{"address":"0xffffffffffffffff","bytes":""}`: {Memory{Address: 1<<64 - 1}},
		`{"registers":{"rsp":"0x1","rax":"0x2"}}`:     {RegisterValues{Registers{{"rsp", "0x1"}, {"rax", "0x2"}}}},
	} {
		if got := string(Encode(parts...)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
