package api

// The answer to explain.
type (
	Explanation struct {
		Kind    string `json:"kind"`
		Summary Text   `json:"summary"`
		Proven  bool   `json:"proven"`
		Steps   []Step `json:"steps"`
	}
	Step struct {
		Site
		Goroutine int64  `json:"goroutine,omitempty"`
		Role      string `json:"role"`
		Text      Text   `json:"text"`
		Code      Text   `json:"source,omitempty"`
		Values    []Text `json:"values,omitempty"`
		Caller    Text   `json:"caller,omitempty"`
	}
)
