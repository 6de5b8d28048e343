package trace

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

const (
	// minShared is the size from which a link is cheaper than a copy.
	minShared = 16 << 10
	// maxSiblings bounds the listing of a crowded folder.
	maxSiblings = 1 << 14
)

// siblings finds blobs in the other recordings of a folder. A blob is shared by a hard link, so no recording depends on
// another, and none has to know who shares with it.
type siblings struct {
	own    string // this recording
	listed bool
	dirs   []string // the one that last had a blob is first
}

// exist reports whether the folder has another directory.
func (s *siblings) exist() bool {
	if !s.listed {
		s.listed, s.dirs = true, listSiblings(s.own)
	}
	return len(s.dirs) > 0
}

func listSiblings(own string) (dirs []string) {
	parent, err := os.Open(own + "/..") // not cleaned, for the path may go through a symbolic link
	if err != nil {
		return nil
	}
	defer parent.Close()
	entries, _ := parent.ReadDir(maxSiblings) // whatever is missed is only copied
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != filepath.Base(own) {
			dirs = append(dirs, parent.Name()+"/"+entry.Name())
		}
	}
	return dirs
}

// link gives this recording a sibling's copy of a blob, and reports whether there was a sound one.
// original is the file that the content came from.
func (s *siblings) link(id BlobID, length uint64, original *os.File) bool {
	// Only the linked file is judged, so it does not matter what happens to the sibling meanwhile.
	trial := filepath.Join(s.own, blobsDir, ".link")
	var refused []os.FileInfo
	// What a program maps may change in place. Only a file that is itself a blob will not.
	if info, err := original.Stat(); err == nil && info.Name() != id.String() {
		refused = append(refused, info)
	}
	// Looking costs less than copying would.
	for i, dir := range s.dirs[:min(uint64(len(s.dirs)), 16+length/minShared)] {
		if os.Link(dir+"/"+blobsDir+"/"+id.String(), trial) != nil {
			continue
		}
		info, err := os.Lstat(trial)
		if err == nil && !slices.ContainsFunc(refused, func(old os.FileInfo) bool { return os.SameFile(old, info) }) {
			if isPrivate(info) && uint64(info.Size()) == length && verifyBlob(trial, id) == nil &&
				os.Rename(trial, filepath.Join(s.own, blobsDir, id.String())) == nil {
				s.dirs[0], s.dirs[i] = dir, s.dirs[0]
				return true
			}
			refused = append(refused, info)
		}
		os.Remove(trial)
	}
	return false
}

// isPrivate reports whether a file is a regular one that no other user can change.
func isPrivate(info os.FileInfo) bool {
	return info.Mode().IsRegular() && info.Mode().Perm()&0o077 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// share stores a range of a file as a link to a sibling's copy, if there is one.
func (w *Writer) share(f *os.File, offset, length uint64) (id BlobID, ok bool) {
	if length < minShared || w.Err() != nil || !w.blobs.siblings.exist() {
		return id, false
	}
	var hash blobHash
	var stored uint64
	err := readSparse(f, offset, length, func(at uint64, data []byte) error {
		stored += uint64(len(data))
		return hash.add(at, data)
	})
	if err != nil {
		return id, false
	}
	id = hash.sum(length)
	if w.reuse(id) {
		return id, true
	}
	// A shared blob counts towards the size limit, since the recording may be the last to have it.
	if w.spool.reserve(stored) != nil {
		return id, false
	}
	if !w.blobs.siblings.link(id, length, f) {
		w.spool.release(stored)
		return id, false
	}
	w.listBlob(id, stored)
	return id, true
}
