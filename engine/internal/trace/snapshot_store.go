package trace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ttd/ttd/engine/internal/base"
)

// draftSuffix marks a snapshot that is being written.
const draftSuffix = ".draft"

// SnapshotStore is a directory of one recording's snapshots. It is safe for concurrent use.
//
// A snapshot is a small file that names the files with its memory. Those are named by content and never change, so
// snapshots share what has not changed between them, and any of them can be dropped without touching the others.
type SnapshotStore struct {
	dir       string
	recording RecordingID
	size      atomic.Int64
	lender    *SnapshotStore // or nil

	// changing is held shared while saving and alone while removing, so that no file goes which a new snapshot counts on.
	changing sync.RWMutex
	mu       sync.Mutex
	known    map[base.Position]footprint // nil until something changes the store
	users    map[BlobID]int
	sound    map[BlobID]bool // files whose content has been checked
}

// footprint is what a snapshot has on disk.
type footprint struct {
	own   uint64
	files map[BlobID]uint64
}

// NewSnapshotStore touches no file. The directory is made when a snapshot is saved.
func NewSnapshotStore(dir string, recording RecordingID) *SnapshotStore {
	return &SnapshotStore{dir: dir, recording: recording, sound: map[BlobID]bool{}}
}

// ShareWith makes Save link to the files that another store has checked, where it can, in place of writing them again.
func (s *SnapshotStore) ShareWith(lender *SnapshotStore) { s.lender = lender }

func (s *SnapshotStore) path(at base.Position) string { return filepath.Join(s.dir, nameOf(at)) }

// FilePath returns where a Piece's file is.
func (s *SnapshotStore) FilePath(id BlobID) string { return filepath.Join(s.dir, id.String()) }

// List returns where there are snapshots, by image and then in order, and where one was begun and not finished.
func (s *SnapshotStore) List() (whole, drafts []base.Position) {
	entries, _ := os.ReadDir(s.dir) // most recordings have none
	for _, entry := range entries {
		name, draft := strings.CutSuffix(entry.Name(), draftSuffix)
		if at, ok := positionNamed(name); ok && draft {
			drafts = append(drafts, at)
		} else if ok {
			whole = append(whole, at)
		}
	}
	slices.SortFunc(whole, func(a, b base.Position) int { return cmp.Or(cmp.Compare(a.Image, b.Image), a.Compare(b)) })
	return whole, drafts
}

// read returns a snapshot without looking at the files that it names.
func (s *SnapshotStore) read(at base.Position) (*Snapshot, error) {
	snapshot := new(Snapshot)
	if err := readMessage(s.path(at), snapshotMagic, snapshot); err != nil {
		return nil, err
	}
	if snapshot.Position != at || snapshot.recording != s.recording {
		return nil, damaged(s.path(at), "it belongs to another moment or recording")
	}
	if err := snapshot.validate(); err != nil {
		return nil, damaged(s.path(at), "%v", err)
	}
	return snapshot, nil
}

// Load reads a snapshot, and checks on all cores those of its files that it has not checked before.
func (s *SnapshotStore) Load(at base.Position) (*Snapshot, error) {
	snapshot, err := s.read(at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, classified{ErrDropped, err}
	} else if err != nil {
		return nil, err
	}
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for _, piece := range snapshot.Pieces {
		if piece.File != (BlobID{}) {
			checks.Go(func() error { return s.check(piece) })
		}
	}
	return snapshot, checks.Wait()
}

func (s *SnapshotStore) check(piece Piece) error {
	path := s.FilePath(piece.File)
	if info, err := os.Stat(path); err != nil {
		return unreadable(path, err)
	} else if uint64(info.Size()) != piece.Len {
		return damaged(path, "it has %d bytes, and should have %d", info.Size(), piece.Len)
	}
	if s.isSound(piece.File) {
		return nil
	}
	err := verifyBlob(path, piece.File)
	s.setSound(piece.File, err == nil)
	return err
}

func (s *SnapshotStore) isSound(id BlobID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sound[id]
}

func (s *SnapshotStore) setSound(id BlobID, sound bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sound[id] = sound
}

// survey reads what is already there, the first time. The caller holds mu.
func (s *SnapshotStore) survey() {
	if s.known != nil {
		return
	}
	s.known, s.users = map[base.Position]footprint{}, map[BlobID]int{}
	whole, _ := s.List()
	for _, at := range whole {
		snapshot, readErr := s.read(at)
		if info, err := os.Stat(s.path(at)); err == nil && readErr == nil {
			s.count(snapshot, uint64(info.Size()))
		}
	}
}

// count adds a snapshot to the accounts. The caller holds mu.
func (s *SnapshotStore) count(snapshot *Snapshot, own uint64) {
	f := footprint{own: own, files: map[BlobID]uint64{}}
	for _, piece := range snapshot.Pieces {
		if piece.File != (BlobID{}) {
			f.files[piece.File] = piece.stored
		}
	}
	for id, stored := range f.files {
		s.users[id]++
		if s.users[id] == 1 {
			own += stored
		}
	}
	s.known[snapshot.Position] = f
	s.size.Add(int64(own))
}

// Size returns the bytes that the snapshots take on disk.
func (s *SnapshotStore) Size() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.survey()
	return uint64(s.size.Load())
}

// Remove drops a snapshot, and the files that no other needs.
func (s *SnapshotStore) Remove(at base.Position) {
	s.changing.Lock()
	defer s.changing.Unlock()
	os.Remove(s.path(at))
	for _, id := range s.forget(at) {
		os.Remove(s.FilePath(id))
	}
}

func (s *SnapshotStore) forget(at base.Position) (unused []BlobID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.survey()
	f := s.known[at]
	delete(s.known, at)
	for id, stored := range f.files {
		s.users[id]--
		if s.users[id] == 0 {
			delete(s.users, id)
			delete(s.sound, id)
			unused, f.own = append(unused, id), f.own+stored
		}
	}
	s.size.Add(-int64(f.own))
	return unused
}

// ErrDropped is for a snapshot that was listed, and has been thinned out since.
var ErrDropped = errors.New("the snapshot has been dropped")
