package api

// The answers of calls, callees and lines.
type (
	Calls struct {
		Count uint64 `json:"count"`
		Note  Text   `json:"note,omitempty"`
		Calls []Call `json:"calls"`
	}
	Call struct {
		At        At         `json:"at"`
		End       At         `json:"end,omitzero"`
		Function  Text       `json:"function"`
		Arguments []Variable `json:"arguments"`
		Result    Text       `json:"result,omitempty"`
		Inlined   bool       `json:"inlined,omitempty"`
		Caller    Source     `json:"caller,omitzero"`
		Goroutine int64      `json:"goroutine,omitempty"`
	}
	Lines struct {
		Function Text        `json:"function"`
		File     Text        `json:"file"`
		Note     Text        `json:"note,omitempty"`
		Lines    []LineCount `json:"lines"`
	}
	LineCount struct {
		Line  int    `json:"line"`
		Count uint64 `json:"count"`
	}
)
