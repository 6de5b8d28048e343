package translate

import (
	"errors"
	"io"
	"os"
	"runtime"
	"unsafe"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A saved module is a savedHead, its savedChunks and its savedSites, then each chunk's marks and code, all as they are
// in memory: only the build that wrote it reads it. Code cannot be moved, so it goes back to the same offsets.
// The head and the two lists are each followed by a hash of the file so far. Each chunk has its own, so that they can be
// read in parallel.
type (
	savedHead struct {
		chunks, sites, steps int
		hot, cold            int // among the chunks
		index                index
	}
	savedChunk struct {
		start, next, end offset
		marks            uint32
		hash             uint64
	}
	savedSite struct {
		key uint32
		end offset
	}
)

func bytesOf[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

// savedFile reads or writes. It does nothing after an error.
type savedFile struct {
	*os.File
	hash xxh3.Hasher
	err  error
}

var errUnusable = errors.New("the saved module is damaged, or its place is taken")

func (f *savedFile) write(parts ...[]byte) {
	for _, part := range parts {
		f.hash.Write(part)
		if f.err == nil {
			_, f.err = f.Write(part)
		}
	}
}

func (f *savedFile) read(parts ...[]byte) {
	for _, part := range parts {
		if f.err == nil {
			_, f.err = io.ReadFull(f, part)
			f.hash.Write(part)
		}
	}
}

func (f *savedFile) seal() { f.write(le.AppendUint64(nil, f.hash.Sum64())) }

func (f *savedFile) sound() bool {
	want, got := f.hash.Sum64(), make([]byte, 8)
	f.read(got)
	return f.err == nil && le.Uint64(got) == want
}

func (m *module) writeTo(file *os.File) error {
	head := savedHead{chunks: len(m.chunks), steps: m.steps, index: m.index}
	var chunks []savedChunk
	for i, ch := range m.chunks {
		chunks = append(chunks, savedChunk{ch.start, ch.next, ch.end, uint32(len(ch.marks)), m.hashOf(ch)})
		if ch == m.hot {
			head.hot = i
		} else if ch == m.cold {
			head.cold = i
		}
	}
	var sites []savedSite
	for key, ends := range m.waiting {
		for _, end := range ends {
			sites = append(sites, savedSite{key, end})
		}
	}
	head.sites = len(sites)

	f := &savedFile{File: file}
	f.write(bytesOf([]savedHead{head}))
	f.seal()
	f.write(bytesOf(chunks), bytesOf(sites))
	f.seal()
	for _, ch := range m.chunks {
		for _, part := range m.partsOf(ch) {
			if f.err == nil {
				_, f.err = f.Write(part)
			}
		}
	}
	return f.err
}

func (m *module) partsOf(ch *chunk) [2][]byte {
	return [2][]byte{bytesOf(ch.marks), m.cache.bytes[ch.start:ch.next]}
}

func (m *module) hashOf(ch *chunk) (hash uint64) {
	for _, part := range m.partsOf(ch) {
		hash = xxh3.HashSeed(part, hash)
	}
	return hash
}

// readChunks fills chunks from the rest of a file. Most of the time goes into getting pages, so it uses all processors.
func (m *module) readChunks(file *os.File, chunks []*chunk, saved []savedChunk) error {
	at, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, page := range hugePagesOf(chunks) {
		readers.Go(func() error { m.cache.makeHuge(page); return nil })
	}
	_ = readers.Wait() // none of those fails
	for i, ch := range chunks {
		size := int64(saved[i].marks)*int64(unsafe.Sizeof(mark{})) + int64(ch.next-ch.start)
		section := io.NewSectionReader(file, at, size)
		at += size
		readers.Go(func() error {
			ch.marks = make([]mark, saved[i].marks)
			_ = unix.Madvise(m.cache.bytes[ch.start:ch.next], unix.MADV_POPULATE_WRITE) // it only spares the faults
			for _, part := range m.partsOf(ch) {
				if _, err := io.ReadFull(section, part); err != nil {
					return err
				}
			}
			if m.hashOf(ch) != saved[i].hash {
				return errUnusable
			}
			return nil
		})
	}
	return readers.Wait()
}

// readFrom leaves the module empty if it fails.
func (m *module) readFrom(file *os.File) error {
	f, heads := &savedFile{File: file}, make([]savedHead, 1)
	f.read(bytesOf(heads))
	if !f.sound() {
		return errUnusable
	}
	head := heads[0]
	saved, sites := make([]savedChunk, head.chunks), make([]savedSite, head.sites)
	f.read(bytesOf(saved), bytesOf(sites))
	if !f.sound() {
		return errUnusable
	}
	chunks, size := make([]*chunk, len(saved)), 0
	for i, s := range saved {
		chunks[i] = &chunk{start: s.start, next: s.next, end: s.end, owner: m}
		size += int(s.end - s.start)
	}
	if !m.cache.claim(chunks) {
		return errUnusable
	}
	if err := m.readChunks(file, chunks, saved); err != nil {
		m.cache.free(chunks...)
		return err
	}
	m.chunks, m.hot, m.cold, m.size, m.steps, m.index = chunks, chunks[head.hot], chunks[head.cold], size, head.steps, head.index
	m.waiting = make(map[uint32][]offset, len(sites))
	for _, site := range sites {
		m.waiting[site.key] = append(m.waiting[site.key], site.end)
	}
	return nil
}
