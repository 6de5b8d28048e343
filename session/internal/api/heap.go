package api

// The heap.
type (
	Block struct {
		Address   Hex    `json:"address"`
		Size      uint64 `json:"size"`
		Allocated Site   `json:"allocated"`
		Freed     *Site  `json:"freed,omitempty"`
	}
	Finding struct {
		Site
		Kind    string `json:"kind"`
		Access  string `json:"access,omitempty"`
		Address Hex    `json:"address"`
		Length  uint64 `json:"length,omitempty"`
		Count   uint64 `json:"count"`
		Text    Text   `json:"text"`
		Block   *Block `json:"block,omitempty"`
	}
	Check struct {
		Findings  []Finding `json:"findings"`
		Unchecked []Text    `json:"unchecked,omitempty"`
	}
	Heap struct {
		Count  uint64  `json:"count"`
		Note   Text    `json:"note,omitempty"`
		Blocks []Block `json:"blocks"`
	}
)
