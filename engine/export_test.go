package engine

// WithSnapshots returns options that take a snapshot every so many stops, so that a short program has some.
func (o RecordOptions) WithSnapshots(every int) RecordOptions {
	o.snapshotEvery = every
	return o
}
