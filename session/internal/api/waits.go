package api

import "github.com/ttd/ttd/engine"

// The answer to waits.
type (
	Waits struct {
		Waits  []Wait  `json:"waits"`
		Cycles [][]int `json:"cycles,omitempty"` // indices into Waits
		Note   Text    `json:"note,omitempty"`
	}
	// Party is a goroutine, a thread, or with neither a process.
	Party struct {
		PID       engine.TID `json:"pid,omitempty"`
		TID       engine.TID `json:"tid,omitempty"`
		Goroutine int64      `json:"goroutine,omitempty"`
	}
	Wait struct {
		Site
		Party
		Kind    string   `json:"kind"`
		On      Text     `json:"on"`
		Address Hex      `json:"address,omitempty"`
		Timed   bool     `json:"timed,omitempty"`
		Holder  int64    `json:"holder,omitempty"` // this and Taken are those of the first of Holders
		Taken   Site     `json:"taken,omitzero"`
		Holders []Holder `json:"holders,omitempty"`
	}
	Holder struct {
		Party
		Taken  Site `json:"taken,omitzero"`
		Ended  bool `json:"ended,omitempty"`
		Forked bool `json:"forked,omitempty"`
	}
)
