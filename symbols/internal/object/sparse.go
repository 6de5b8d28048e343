package object

import (
	"io"
	"strings"
	"sync"
)

// Sparse returns a section's bytes, of which only the ranges that have been given to fill can be used.
// The rest takes no time to read, and being untouched no memory. A compressed section is read whole.
func (f *File) Sparse(name string) (data []byte, fill func(start, end uint64)) {
	s := f.header(name)
	if s == nil || s.ReaderAt == nil || strings.HasPrefix(s.Name, ".zdebug_") || s.Size > f.size {
		return f.Section(name), func(uint64, uint64) {}
	}
	pages := &sparse{file: f, name: name, from: s, data: make([]byte, s.Size), filled: make([]bool, s.Size/pageSize+1)}
	return pages.data, pages.fill
}

const pageSize = 4096

type sparse struct {
	file *File
	name string
	from io.ReaderAt

	mu     sync.Mutex
	data   []byte
	filled []bool // by page
}

func (s *sparse) fill(start, end uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := uint64(len(s.data))
	end = min(end, size)
	for page := start / pageSize; page*pageSize < end; page++ {
		first := page
		for ; page*pageSize < end && !s.filled[page]; page++ {
			s.filled[page] = true
		}
		if page == first {
			continue
		}
		if _, err := s.from.ReadAt(s.data[first*pageSize:min(page*pageSize, size)], int64(first*pageSize)); err != nil {
			s.file.Warn("damaged %s: %v", s.name, err)
		}
	}
}
