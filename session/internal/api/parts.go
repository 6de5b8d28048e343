package api

import (
	"github.com/ttd/ttd/engine"
)

// Places in the program and in time.
type (
	Source struct {
		Function Text `json:"function,omitempty"`
		File     Text `json:"file,omitempty"`
		Line     int  `json:"line,omitempty"`
	}
	Location struct {
		Source
		PC Hex `json:"pc"`
	}
	At struct {
		Position string             `json:"position"`
		Image    engine.ImageID     `json:"image"`
		Event    engine.EventNumber `json:"event"`
		Tick     engine.Tick        `json:"tick"`
		PID      engine.TID         `json:"pid"`
		TID      engine.TID         `json:"tid"`
		PC       Hex                `json:"pc"`
		Source
	}
	// Site is a moment, and the innermost frame there in the program's own code.
	Site struct {
		At At `json:"at"`
		Source
	}
	// Who is the place in the program's own code at which something happened, and in Go the goroutine.
	Who struct {
		Own       Site  `json:"own,omitzero"`
		Goroutine int64 `json:"goroutine,omitempty"`
	}
	Frame struct {
		Location
		Inlined bool `json:"inlined,omitempty"`
		Tail    bool `json:"tail,omitempty"`
	}
	NumberedFrame struct {
		Number int `json:"number"`
		Frame
	}
)

// The items of lists.
type (
	Breakpoint struct {
		ID        int        `json:"id"`
		Kind      string     `json:"kind"`
		Text      Text       `json:"text"`
		Condition Text       `json:"condition,omitempty"`
		TID       engine.TID `json:"tid,omitempty"`
		Goroutine int64      `json:"goroutine,omitempty"`
		Locations []Location `json:"locations,omitzero"`
		Address   *Hex       `json:"address,omitempty"`
		Length    uint64     `json:"length,omitempty"`
	}
	Values struct {
		Old Text `json:"old"`
		New Text `json:"new"`
	}
	Change struct {
		*Values
		Syscall Text `json:"syscall,omitempty"`
		Who
	}
	// Read's other fields are those of a Change.
	Read struct {
		Value Text `json:"value"`
	}
	Write struct {
		At At `json:"at"`
		*Change
	}
	Link struct {
		At      At     `json:"at"`
		Text    Text   `json:"text"`
		Syscall Text   `json:"syscall,omitempty"`
		End     string `json:"end,omitempty"`
		Who
		Hop      bool      `json:"hop,omitempty"`
		Leftover Text      `json:"leftover,omitempty"`
		Operands []Operand `json:"operands,omitempty"`
	}
	Operand struct {
		Number int  `json:"number"`
		Place  Text `json:"place"`
		Name   Text `json:"name,omitempty"`
		Value  Text `json:"value"`
	}
	Hit struct {
		At     At     `json:"at"`
		Values []Text `json:"values"`
		Who
	}
	Event struct {
		Event    engine.EventNumber `json:"event"`
		Position string             `json:"position"`
		PID      engine.TID         `json:"pid"`
		TID      engine.TID         `json:"tid"`
		Kind     Text               `json:"kind"`
		Name     Text               `json:"name"`
		Text     Text               `json:"text"`
		Result   Text               `json:"result,omitempty"`
		Error    Text               `json:"error,omitempty"`
		Time     float64            `json:"time"` // in seconds
		Duration *float64           `json:"duration,omitempty"`
	}
	Variable struct {
		Name       Text  `json:"name"`
		Type       Text  `json:"type"`
		Value      Text  `json:"value"`
		Last       *Last `json:"last,omitempty"`
		MayBeStale bool  `json:"may_be_stale,omitempty"`
	}
	// Last is what a variable that is optimised out was last seen to hold in its call.
	Last struct {
		Value Text `json:"value"`
		At    At   `json:"at"`
	}
	Instruction struct {
		PC   Hex  `json:"pc"`
		Text Text `json:"text"`
	}
	Mapping struct {
		Start       Hex    `json:"start"`
		End         Hex    `json:"end"`
		Permissions string `json:"permissions"`
		Offset      Hex    `json:"offset"`
		Name        Text   `json:"name,omitempty"`
	}
	Thread struct {
		TID engine.TID `json:"tid"`
		PID engine.TID `json:"pid"`
		Location
		Name    Text `json:"name"`
		Waits   Text `json:"waits,omitempty"`
		Running bool `json:"running"`
		Current bool `json:"current"`
	}
	Goroutine struct {
		ID    int64 `json:"id"`
		State Text  `json:"state"`
		Location
		TID     int  `json:"tid,omitempty"`
		System  bool `json:"system"`
		Current bool `json:"current"`
	}
	Process struct {
		PID     engine.TID `json:"pid"`
		Parent  engine.TID `json:"parent,omitempty"`
		Program Text       `json:"program"`
		Command []Text     `json:"command"`
		Title   Text       `json:"title,omitempty"`
		Outcome string     `json:"outcome"`
		Start   string     `json:"start"`
		End     string     `json:"end"`
		Current bool       `json:"current"`
	}
	Bookmark struct {
		Name Text `json:"name"`
		At   At   `json:"at,omitzero"`
	}
	Command struct {
		Name    string `json:"name"`
		Short   []Text `json:"short"`
		Usage   string `json:"usage"`
		Summary string `json:"summary"`
	}
)
