package object

import (
	"bytes"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"

	"github.com/ttd/ttd/symbols/internal/debuginfod"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/wire"
)

const debugRoot = "/usr/lib/debug"

// Debug returns the file that holds this one's DWARF: itself, a separate debug file, or nil. It may download it.
func (f *File) Debug() *File { return f.debug() }

// Supplement returns the file into which dwz moved the DWARF that this debug file shares with others, or nil.
func (f *File) Supplement() *File { return f.supplement() }

// BuildID returns what the linker wrote to tell this build from others, or nothing.
func (f *File) BuildID() []byte {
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
	if local := f.localDebug(); local != nil {
		return local
	}
	return f.openServed(f.BuildID(), (*File).BuildID, f.host.Servers.Fetch)
}

// debugForSymbols is Debug, but downloads nothing for the system's libraries: every one is asked for its symbols.
func (f *File) debugForSymbols() *File {
	if local := f.localDebug(); local != nil {
		return local
	} else if own.IsSystemModule(f.Path) {
		return f.openServed(f.BuildID(), (*File).BuildID, f.host.Servers.Cached)
	}
	return f.Debug()
}

func (f *File) findLocalDebug() *File {
	if f.Has(".debug_info") {
		return f
	}
	id := f.BuildID()
	paths := buildIDPaths(id)
	link := wire.At(f.Section(".gnu_debuglink"), 0)
	if name := string(link.CString()); name != "" {
		dir := filepath.Dir(f.Path)
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, dir, name))
	}
	link.Bytes(uint64(-link.Pos & 3))
	sum := uint32(link.Uint(4))
	return f.openHelper(paths, func(other *File) bool {
		if len(id) > 0 && len(other.BuildID()) > 0 {
			return bytes.Equal(id, other.BuildID())
		}
		return !link.Bad && other.checksum() == sum
	})
}

// supplementLink reads DWARF 5's .debug_sup, which a supplement has too, or else GNU's forerunner of it.
func (f *File) supplementLink() (name string, id []byte) {
	if !f.Has(".debug_sup") {
		link := wire.At(f.Section(".gnu_debugaltlink"), 0)
		name = string(link.CString())
		return name, link.Data[link.Pos:]
	}
	link := wire.At(f.Section(".debug_sup"), 0)
	version, isSupplement := link.Uint(2), link.Byte() != 0
	name, id = string(link.CString()), link.Bytes(link.ULEB())
	if link.Bad || version != 5 {
		f.Warn("damaged .debug_sup")
		return "", nil
	}
	if isSupplement {
		return "", id
	}
	return name, id
}

// supplementID returns what a supplement is known by.
func (f *File) supplementID() []byte {
	if name, id := f.supplementLink(); name == "" && len(id) > 0 {
		return id
	}
	return f.BuildID()
}

func (f *File) findSupplement() *File {
	name, id := f.supplementLink()
	if name == "" || !f.Has(".debug_info") { // strip leaves the link behind
		return nil
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(f.Path), name)
	}
	found := f.openHelper(append([]string{name}, buildIDPaths(id)...), func(other *File) bool {
		return bytes.Equal(id, other.supplementID())
	})
	if found == nil {
		found = f.openServed(id, (*File).supplementID, f.host.Servers.Fetch)
	}
	if found == nil {
		f.Warn("part of its debug information is in %s, which is missing", name)
	}
	return found
}

// openServed opens a debug file that comes from a server, if it has the id that was asked for.
func (f *File) openServed(id []byte, idOf func(*File) []byte, get func(debuginfod.File) string) *File {
	path := get(debuginfod.DebugFile(id, f.Path, func(path string) error {
		other, err := Open(path, path, Host{Warn: func(string) {}})
		if err != nil {
			return err
		}
		defer other.Close()
		if !bytes.Equal(id, idOf(other)) {
			return errors.New("what it sent is from another build")
		}
		return nil
	}))
	if path == "" {
		return nil
	}
	return f.openHelper([]string{path}, func(*File) bool { return true })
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
