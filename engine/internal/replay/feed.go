package replay

import (
	"sync"

	"github.com/ttd/ttd/engine/internal/probe"
)

// feed hands notes to an audit's reader in batches, each on another goroutine while the replay makes the next.
type feed struct {
	reader           probe.AuditReader
	filling, reading []probe.Note
	busy             sync.WaitGroup
}

func (f *feed) add(n *probe.Note) {
	const batch = 16 << 10
	f.filling = append(f.filling, *n)
	if len(f.filling) == batch {
		f.swap()
		f.busy.Go(f.read)
	}
}

func (f *feed) swap() {
	f.busy.Wait()
	f.filling, f.reading = f.reading[:0], f.filling
}

func (f *feed) read() {
	for i := range f.reading {
		f.reader.Read(&f.reading[i])
	}
}

// caughtUp returns the reader once it has read everything.
func (f *feed) caughtUp() probe.AuditReader {
	f.swap()
	f.read()
	return f.reader
}
