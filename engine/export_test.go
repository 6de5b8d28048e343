package engine

import "time"

// WithSnapshots returns options that take a snapshot every so many stops, so that a short program has some.
func (o RecordOptions) WithSnapshots(every int) RecordOptions {
	o.snapshotEvery = every
	return o
}

// CountingCompared returns options that count the bytes of shared memory that are searched for changes.
func (o RecordOptions) CountingCompared(bytes *uint64) RecordOptions {
	o.compared = bytes
	return o
}

// WithCacheGap returns options that keep the index of a short run too.
func (o ReplayOptions) WithCacheGap(gap time.Duration) ReplayOptions {
	o.cacheGap = gap
	return o
}
