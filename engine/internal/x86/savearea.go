package x86

// SaveArea is what the bytes that xsave stores depend on, besides the program's state.
// The zero value stands for a recording that leaves them to the processor.
type SaveArea struct {
	MXCSRMask uint32
	Offsets   [stateZMMMore + 1]uint32 // by component; zero for those in the legacy region, or not shown
}
