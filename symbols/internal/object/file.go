// Package object reads what an ELF file says without DWARF: segments, sections, symbols, and where its debug files are.
// Addresses here are the file's own; the caller adds the load bias.
package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/symbols/internal/debuginfod"
	"github.com/ttd/ttd/symbols/internal/pclntab"
)

// ErrNotELF is the error for a file that does not claim to be an x86-64 program or library.
var ErrNotELF = errors.New("not an x86-64 ELF file")

// Host is how a file reaches the world outside it.
type Host struct {
	// Locate turns the path of a separate debug file into the path to open.
	Locate func(path string) string
	// Warn reports damage.
	Warn func(message string)
	// Servers have the debug files that this machine lacks. It may be nil.
	Servers *debuginfod.Client
}

// File is an open ELF file. It is safe for concurrent use.
type File struct {
	Path     string // as recorded, or for a debug file as looked for
	Copy     string // what was opened
	Entry    uint64
	Fixed    bool // loads only at its own addresses
	Segments []elf.ProgHeader
	TLS      *elf.ProgHeader

	host Host
	os   *os.File
	elf  *elf.File
	size uint64
	isGo bool

	warned   atomic.Bool
	mu       sync.Mutex
	sections map[string]func() []byte
	helpers  []*File // the debug files opened on its behalf

	debug, localDebug, supplement func() *File
	symbols                       func() *symbolTable
	relocations                   func() []Relocation
	goTable                       func() *goTable
	pclntab                       func() *pclntab.Table
	derived                       func() map[string][]byte
}

// Open reads the headers of the file at copy.
func Open(copy, path string, host Host) (*File, error) {
	info, err := os.Stat(copy)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, ErrNotELF
	}
	handle, err := os.Open(copy)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Copy: copy, host: host, os: handle, size: uint64(info.Size()), sections: map[string]func() []byte{}}
	if err := f.readHeaders(); err != nil {
		handle.Close()
		return nil, err
	}
	f.isGo = f.Has(".go.buildinfo") || f.Has(".gopclntab")
	f.debug = sync.OnceValue(f.findDebug)
	f.localDebug = sync.OnceValue(f.findLocalDebug)
	f.supplement = sync.OnceValue(f.findSupplement)
	f.symbols = sync.OnceValue(f.readSymbols)
	f.relocations = sync.OnceValue(f.readRelocations)
	f.goTable = sync.OnceValue(f.readGoTable)
	f.pclntab = sync.OnceValue(func() *pclntab.Table { return pclntab.Open(f) })
	f.derived = sync.OnceValue(f.deriveDWARF)
	return f, nil
}

func (f *File) readHeaders() (err error) {
	header := make([]byte, 64)
	if _, err := f.os.ReadAt(header, 0); err != nil || !strings.HasPrefix(string(header), elf.ELFMAG+"\x02\x01") {
		return ErrNotELF
	}
	if f.elf, err = elf.NewFile(f.os); err != nil {
		// The loader needs no sections, so a program with a ruined section table still runs.
		var again error
		if f.elf, again = elf.NewFile(withoutSections{f.os}); again != nil {
			return fmt.Errorf("damaged ELF headers: %w", err)
		}
		f.Warn("damaged section table: %v", err)
	}
	if f.elf.Machine != elf.EM_X86_64 {
		return ErrNotELF
	}
	f.Entry, f.Fixed = f.elf.Entry, f.elf.Type == elf.ET_EXEC
	for _, p := range f.elf.Progs {
		switch p.Type {
		case elf.PT_LOAD:
			f.Segments = append(f.Segments, p.ProgHeader)
		case elf.PT_TLS:
			f.TLS = &p.ProgHeader
		}
	}
	return nil
}

// withoutSections reads a file as if its header named no sections.
type withoutSections struct{ file *os.File }

func (w withoutSections) ReadAt(p []byte, offset int64) (int, error) {
	const tableOffset, countAndNames = 0x28, 0x3c
	n, err := w.file.ReadAt(p, offset)
	for _, field := range [][2]int64{{tableOffset, 8}, {countAndNames, 4}} {
		for at := max(field[0], offset); at < min(field[0]+field[1], offset+int64(n)); at++ {
			p[at-offset] = 0
		}
	}
	return n, err
}

// Close closes the file and its debug files.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.os.Close()
	for _, helper := range f.helpers {
		helper.Close()
	}
}

// Warn reports a problem with this file.
func (f *File) Warn(format string, args ...any) {
	f.warned.Store(true)
	f.host.Warn(f.Path + ": " + fmt.Sprintf(format, args...))
}

func (f *File) header(name string) *elf.Section {
	s := f.elf.Section(name)
	if rest, ok := strings.CutPrefix(name, ".debug_"); ok && s == nil {
		s = f.elf.Section(".zdebug_" + rest)
	}
	if s == nil || s.Type == elf.SHT_NOBITS {
		return nil
	}
	return s
}

// Has reports whether the file holds the content of a section.
func (f *File) Has(name string) bool { return f.header(name) != nil }

// Section returns a section's bytes, decompressed, or nil. A stripped Go program has debug sections all the same.
func (f *File) Section(name string) []byte {
	f.mu.Lock()
	load := f.sections[name]
	if load == nil {
		load = sync.OnceValue(func() []byte { return f.readSection(name) })
		f.sections[name] = load
	}
	f.mu.Unlock()
	return load()
}

func (f *File) readSection(name string) []byte {
	s := f.header(name)
	if s == nil && strings.HasPrefix(name, ".debug_") {
		return f.derived()[name]
	} else if s == nil {
		return nil
	}
	data, err := f.appendSection(nil, s)
	// In a .dwo file GCC gives each type unit a section of its own.
	for _, other := range f.elf.Sections {
		if other != s && other.Name == s.Name && err == nil && (name == ".debug_info.dwo" || name == ".debug_types.dwo") {
			data, err = f.appendSection(data, other)
		}
	}
	if err != nil {
		f.Warn("damaged %s: %v", name, err)
		return nil
	}
	return data
}

func (f *File) appendSection(data []byte, s *elf.Section) ([]byte, error) {
	// A size is believed as far as usual compression would explain it, and is refused past what zlib can do.
	const usualRatio, maxRatio, slack = 16, 1032, 1 << 20
	content := s.Open() // this is what finds the size of a .zdebug section
	if s.Size > f.size*maxRatio+slack || uint64(len(data)) > f.size*maxRatio+slack-s.Size {
		return nil, errors.New("its size is wrong")
	}
	// Section.Data stops at the stated size, just short of the checksum of a compressed section.
	buffer := bytes.NewBuffer(slices.Grow(data, int(min(s.Size, f.size*usualRatio))+bytes.MinRead))
	n, err := buffer.ReadFrom(io.LimitReader(content, int64(s.Size)+1))
	if err == nil && uint64(n) != s.Size {
		err = errors.New("its size is wrong")
	}
	return buffer.Bytes(), err
}

// Sound reports whether all the debug sections can be read, and nothing has been found wrong with the file.
func (f *File) Sound() bool {
	for _, s := range f.elf.Sections {
		if strings.Contains(s.Name, "debug_") {
			f.Section(s.Name)
		}
	}
	return !f.warned.Load()
}

// SectionAddress returns where a section is loaded.
func (f *File) SectionAddress(name string) uint64 {
	if s := f.header(name); s != nil {
		return s.Addr
	}
	return 0
}

// SectionInFile returns where a section is stored. Its size is zero if there is none.
func (f *File) SectionInFile(name string) (offset, size uint64) {
	if s := f.header(name); s != nil {
		return s.Offset, s.FileSize
	}
	return 0, 0
}

// IsProgram reports whether the file is a main program rather than a library.
func (f *File) IsProgram() bool {
	if f.Fixed {
		return true
	}
	flags, _ := f.elf.DynValue(elf.DT_FLAGS_1)
	if len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0 {
		return true
	}
	debug, _ := f.elf.DynValue(elf.DT_DEBUG)
	return len(debug) > 0
}

// IsCode reports whether an address holds instructions.
// Debug information about code that the linker dropped points elsewhere, usually near zero.
func (f *File) IsCode(address uint64) bool {
	for _, s := range f.elf.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && address-s.Addr < s.Size {
			return true
		}
	}
	if len(f.elf.Sections) > 0 {
		return false
	}
	s := f.segmentAt(address)
	return s != nil && s.Flags&elf.PF_X != 0
}

func (f *File) segmentAt(address uint64) *elf.ProgHeader {
	for i := range f.Segments {
		if s := &f.Segments[i]; address-s.Vaddr < s.Filesz {
			return s
		}
	}
	return nil
}

// Offset returns where in the file an address is stored.
func (f *File) Offset(address uint64) (uint64, bool) {
	if s := f.segmentAt(address); s != nil {
		return address - s.Vaddr + s.Off, true
	}
	return 0, false
}

// Read returns up to size bytes of the file's image at an address.
func (f *File) Read(address, size uint64) []byte {
	const limit = 1 << 28
	s := f.segmentAt(address)
	if s == nil {
		return nil
	}
	data := make([]byte, min(size, s.Vaddr+s.Filesz-address, limit))
	n, _ := f.os.ReadAt(data, int64(address-s.Vaddr+s.Off))
	return data[:n]
}
