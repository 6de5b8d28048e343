package api

import "github.com/ttd/ttd/engine"

// The start of an answer.
type (
	Status struct {
		OK    bool `json:"ok"`
		Error Text `json:"error,omitempty"`
		At    At   `json:"at,omitzero"`
	}
	// Stop follows the Status of a command that moves.
	Stop struct {
		Stop Text `json:"stop"`
		ID   int  `json:"id,omitempty"`
		*Change
		*Read
		Signal Text           `json:"signal,omitempty"`
		Frame  *NumberedFrame `json:"frame,omitempty"`
		Note   Text           `json:"note,omitempty"`
	}
)

// The rest of an answer, by command.
type (
	Added struct {
		ID int `json:"id"`
	}
	Breakpoints struct {
		Breakpoints []Breakpoint `json:"breakpoints"`
	}
	History struct {
		Count  uint64  `json:"count"`
		More   bool    `json:"more,omitempty"`
		Note   Text    `json:"note,omitempty"`
		Writes []Write `json:"writes"`
	}
	Origin struct {
		Chain []Link `json:"chain"`
	}
	Log struct {
		Count uint64 `json:"count"`
		Hits  []Hit  `json:"hits"`
		Note  Text   `json:"note,omitempty"`
	}
	Found struct {
		Event Event `json:"event"`
	}
	Data struct {
		Event  engine.EventNumber `json:"event"`
		Size   int64              `json:"size"`
		Offset int64              `json:"offset"`
		Bytes  string             `json:"bytes"`
		Match  *int64             `json:"match,omitempty"`
	}
	Value struct {
		Value      Text  `json:"value"`
		Type       Text  `json:"type"`
		Last       *Last `json:"last,omitempty"`
		MayBeStale bool  `json:"may_be_stale,omitempty"`
	}
	TypeDescription struct {
		Text string `json:"text"` // escaped line by line
	}
	Locals struct {
		Variables []Variable `json:"variables"`
	}
	Backtrace struct {
		Frames []Frame `json:"frames"`
		Note   Text    `json:"note,omitempty"`
	}
	Selected struct {
		Frame *NumberedFrame `json:"frame"`
	}
	Listing struct {
		File  Text   `json:"file"`
		First int    `json:"first"`
		Lines []Text `json:"lines"`
		Note  Text   `json:"note,omitempty"`
	}
	RegisterValues struct {
		Registers Registers `json:"registers"`
	}
	Memory struct {
		Address Hex    `json:"address"`
		Bytes   string `json:"bytes"`
	}
	Disassembly struct {
		Instructions []Instruction `json:"instructions"`
	}
	Mappings struct {
		Mappings []Mapping `json:"mappings"`
	}
	Threads struct {
		Threads []Thread `json:"threads"`
		Title   Text     `json:"title,omitempty"`
	}
	Goroutines struct {
		Goroutines []Goroutine `json:"goroutines"`
	}
	Processes struct {
		Processes []Process `json:"processes"`
	}
	Bookmarks struct {
		Bookmarks []Bookmark `json:"bookmarks"`
	}
	Help struct {
		Commands []Command `json:"commands"`
	}
)
