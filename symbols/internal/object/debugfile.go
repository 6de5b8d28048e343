package object

import (
	"bytes"
	"encoding/hex"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"

	"github.com/ttd/ttd/symbols/internal/wire"
)

const debugRoot = "/usr/lib/debug"

// Debug returns the file that holds this one's DWARF: itself, a separate debug file, or nil.
func (f *File) Debug() *File { return f.debug() }

// Supplement returns the file into which dwz moved the DWARF that this debug file shares with others, or nil.
func (f *File) Supplement() *File { return f.supplement() }

func (f *File) buildID() []byte {
	c := wire.At(f.Section(".note.gnu.build-id"), 0)
	nameSize, size := c.Uint(4), c.Uint(4)
	c.Bytes(4 + (nameSize+3)&^3)
	return c.Bytes(size)
}

func buildIDPaths(id []byte) []string {
	if len(id) < 2 {
		return nil
	}
	text := hex.EncodeToString(id)
	return []string{filepath.Join(debugRoot, ".build-id", text[:2], text[2:]+".debug")}
}

func (f *File) findDebug() *File {
	if f.Has(".debug_info") {
		return f
	}
	id := f.buildID()
	paths := buildIDPaths(id)
	link := wire.At(f.Section(".gnu_debuglink"), 0)
	if name := string(link.CString()); name != "" {
		dir := filepath.Dir(f.Path)
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, dir, name))
	}
	link.Bytes(uint64(-link.Pos & 3))
	sum := uint32(link.Uint(4))
	return f.openHelper(paths, func(other *File) bool {
		if len(id) > 0 && len(other.buildID()) > 0 {
			return bytes.Equal(id, other.buildID())
		}
		return !link.Bad && other.checksum() == sum
	})
}

func (f *File) findSupplement() *File {
	link := wire.At(f.Section(".gnu_debugaltlink"), 0)
	name := string(link.CString())
	if name == "" {
		return nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(f.Path), name)
	}
	id := link.Data[link.Pos:]
	found := f.openHelper(append([]string{name}, buildIDPaths(id)...), func(other *File) bool {
		return bytes.Equal(id, other.buildID())
	})
	if found == nil {
		f.Warn("part of its debug information is in %s, which is missing", name)
	}
	return found
}

// openHelper opens the first of the paths that belongs to this build.
func (f *File) openHelper(paths []string, belongs func(*File) bool) *File {
	for _, path := range paths {
		if path == f.Path {
			continue
		}
		other, err := Open(f.host.Locate(path), path, f.host)
		if err != nil {
			continue
		}
		if belongs(other) {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.helpers = append(f.helpers, other)
			return other
		}
		f.Warn("ignoring %s, which is from another build", path)
		other.Close()
	}
	return nil
}

func (f *File) checksum() uint32 {
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(f.os, 0, math.MaxInt64)); err != nil {
		f.Warn("cannot be read: %v", err)
	}
	return sum.Sum32()
}
