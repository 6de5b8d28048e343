package api

// Effects is what the functions that an expression called tried to do outside their copy of the program.
type Effects struct {
	Output    Text     `json:"output,omitempty"`
	OutputCut bool     `json:"output_cut,omitempty"`
	Refused   []string `json:"refused,omitempty"`
}
