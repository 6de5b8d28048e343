package x86

// Timestamp reads the processor's time-stamp counter.
func Timestamp() uint64 { return rdtsc() }
