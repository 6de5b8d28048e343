package trace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	// pieceSize aligns pieces, so that memory which stays as it is gives the same files again.
	pieceSize = 2 << 20
	// A small piece is cheaper to keep in the snapshot's own file, up to a total.
	maxInlinePiece = 64 << 10
	maxInline      = 8 << 20
)

// Changes are the pages of one region that may differ from what it started with.
type Changes struct {
	Spans []base.Span // in order
	Zeros bool        // it started with zeros
}

// Total returns how many bytes some changes cover.
func Total(changes []Changes) (bytes uint64) {
	for _, c := range changes {
		for _, span := range c.Spans {
			bytes += span.Len
		}
	}
	return bytes
}

// split cuts changes into what goes into each piece. Where the rest is zeros, one piece can have gaps.
func split(changes []Changes) (parts []Changes) {
	for _, c := range changes {
		first := len(parts)
		for _, span := range c.Spans {
			for span.Len > 0 {
				window := base.Span{Addr: span.Addr &^ (pieceSize - 1), Len: pieceSize}
				part := span.Intersect(window)
				if last := len(parts) - 1; c.Zeros && last >= first && window.Overlaps(parts[last].Spans[0]) {
					parts[last].Spans = append(parts[last].Spans, part)
				} else {
					parts = append(parts, Changes{[]base.Span{part}, c.Zeros})
				}
				span = base.Between(part.End(), span.End())
			}
		}
	}
	return parts
}

// Save fills in a snapshot's Pieces from an image's memory, and writes it. A failure leaves nothing behind.
func (s *SnapshotStore) Save(snapshot *Snapshot, changes []Changes, mem base.Memory, cores int) error {
	s.changing.RLock()
	defer s.changing.RUnlock()
	s.Size()
	path := s.path(snapshot.Position)
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	draft, err := createNew(path + draftSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	snapshot.recording = s.recording
	var data []byte
	if snapshot.Pieces, err = s.savePieces(split(changes), mem, cores); err == nil {
		data = envelop(snapshotMagic, marshal(nil, snapshot))
		err = writeSnapshot(draft, path, data)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, again := s.known[snapshot.Position]; err == nil && !again {
		s.count(snapshot, uint64(len(data)))
	}
	for _, piece := range snapshot.Pieces {
		if piece.File != (BlobID{}) && s.users[piece.File] == 0 {
			os.Remove(s.FilePath(piece.File))
			delete(s.sound, piece.File)
		}
	}
	return err
}

func writeSnapshot(draft *os.File, path string, data []byte) error {
	if len(data) > maxSmallFile {
		return fmt.Errorf("it has too many threads and mappings: they take over %d bytes", maxSmallFile)
	}
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

var pieceBuffers = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// ErrMemoryGone is for a snapshot whose process has died under it.
var ErrMemoryGone = errors.New("the process was killed meanwhile")

// savePieces returns what it has written even if it fails.
func (s *SnapshotStore) savePieces(parts []Changes, mem base.Memory, cores int) ([]Piece, error) {
	pieces := make([]Piece, len(parts))
	var next, inline atomic.Int64
	var workers errgroup.Group
	for range cores {
		workers.Go(func() (err error) {
			buffer := pieceBuffers.Get().(*[pieceSize]byte)
			defer pieceBuffers.Put(buffer)
			defer next.Store(int64(len(parts))) // a failure stops the others too
			for i := next.Add(1) - 1; i < int64(len(parts)) && err == nil; i = next.Add(1) - 1 {
				piece := &pieces[i]
				*piece, err = readPiece(parts[i], mem, buffer[:])
				if piece.Len <= maxInlinePiece && inline.Add(int64(piece.Len)) <= maxInline {
					piece.Data = bytes.Clone(piece.Data)
				} else if piece.Len > 0 {
					err = s.writePiece(piece)
				}
			}
			return err
		})
	}
	err := workers.Wait()
	pieces = slices.DeleteFunc(pieces, func(p Piece) bool { return p.Len == 0 })
	if err == nil && len(pieces) > 0 { // a short read passes for the end of a file only if the memory is still there
		if _, err := mem.ReadMemory(pieces[0].Addr, make([]byte, 1)); err != nil {
			return pieces, ErrMemoryGone
		}
	}
	return pieces, err
}

// readPiece returns a piece whose Data lies in buffer.
func readPiece(part Changes, mem base.Memory, buffer []byte) (Piece, error) {
	start, end := part.Spans[0].Addr, part.Spans[0].Addr
	for _, span := range part.Spans {
		clear(buffer[end-start : span.Addr-start])
		n, err := mem.ReadMemory(span.Addr, buffer[span.Addr-start:][:span.Len])
		if err != nil && part.Zeros {
			return Piece{}, ErrMemoryGone
		}
		end = span.Addr + base.Addr(n).PageDown()
	}
	data := buffer[:end-start]
	for part.Zeros && bytes.HasPrefix(data, zeroPage[:]) {
		start, data = start+base.PageSize, data[base.PageSize:]
	}
	for part.Zeros && bytes.HasSuffix(data, zeroPage[:]) {
		data = data[:len(data)-base.PageSize]
	}
	return Piece{Span: base.Span{Addr: start, Len: uint64(len(data))}, Data: data}, nil
}

// writePiece moves a piece's Data to a file, unless there is one with that content.
func (s *SnapshotStore) writePiece(piece *Piece) error {
	var hash blobHash
	data := piece.Data
	_ = withoutZeros(func(offset uint64, run []byte) error { // hashing cannot fail
		piece.stored += uint64(len(run))
		return hash.add(offset, run)
	})(0, data)
	piece.File, piece.Data = hash.sum(piece.Len), nil
	if s.isSound(piece.File) {
		return nil
	}
	if s.lender != nil && s.lender.isSound(piece.File) && os.Link(s.lender.FilePath(piece.File), s.FilePath(piece.File)) == nil {
		s.setSound(piece.File, true)
		return nil
	}
	f, err := os.CreateTemp(s.dir, ".new-")
	if err != nil {
		return err
	}
	err = withoutZeros(func(offset uint64, run []byte) error {
		_, err := f.WriteAt(run, int64(offset))
		return err
	})(0, data)
	if err = cmp.Or(err, f.Truncate(int64(piece.Len)), f.Close()); err == nil {
		err = os.Rename(f.Name(), s.FilePath(piece.File))
	}
	if err != nil {
		os.Remove(f.Name())
	}
	s.setSound(piece.File, err == nil)
	return err
}
