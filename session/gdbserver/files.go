package gdbserver

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"syscall"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/internal/inspect"
)

// The replies that carry the protocol's own error numbers.
const (
	noSuchFile    = "F-1,2"
	badDescriptor = "F-1,9"
	tooManyFiles  = "F-1,18"
	readOnlyFiles = "F-1,1e"
)

const maxOpenFiles = 2 * maxLibraries

// An openFile is a copy in the recording, or text made up on the spot.
type openFile struct {
	io.ReaderAt
	stat fileStat
}

// fileStat is struct stat as the protocol sends it.
type fileStat struct {
	Device, Inode, Mode, Links, User, Group, Special uint32
	Size, BlockSize, Blocks                          uint64
	Accessed, Modified, Changed                      uint32
}

const regularFile = 0o100444

// fileServer answers gdb's requests for files.
type fileServer struct {
	session *session.Session
	files   map[uint64]openFile // by the descriptors that gdb knows them by
}

func (f *fileServer) close(fd uint64) {
	if closer, ok := f.files[fd].ReaderAt.(io.Closer); ok {
		closer.Close()
	}
	delete(f.files, fd)
}

func (f *fileServer) closeAll() {
	for fd := range f.files {
		f.close(fd)
	}
}

// copyOf returns the recording's copy of a file that gdb names, or "".
func (f *fileServer) copyOf(l loader, name string) string {
	if name == l.program.Path {
		return l.program.Copy
	}
	if interpreter, copy := l.interpreter(); name == interpreter {
		return copy
	}
	for _, lib := range l.libraries() {
		if name == session.Escape(lib.name) {
			return lib.copy
		}
	}
	for _, m := range l.mappings {
		if name == m.Name && m.Copy != "" {
			return m.Copy
		}
	}
	extras, _ := f.session.Extras()
	for _, file := range extras {
		if path.Clean(name) == file.Name {
			return file.Copy
		}
	}
	return ""
}

func (f *fileServer) open(l loader, name string) (openFile, error) {
	if strings.HasPrefix(name, "/proc/") && path.Base(name) == "maps" {
		text := strings.NewReader(formatMappings(l.mappings))
		return openFile{text, fileStat{Mode: regularFile, Links: 1, Size: uint64(text.Size())}}, nil
	}
	file, err := os.Open(f.copyOf(l, name))
	if err != nil {
		return openFile{}, err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
		file.Close()
		return openFile{}, err
	}
	// gdb takes a file to be one that it has read before if these and the name are the same.
	return openFile{file, fileStat{Mode: regularFile, Links: 1, Inode: uint32(stat.Ino), Size: uint64(stat.Size),
		Modified: uint32(stat.Mtim.Sec)}}, nil
}

// formatMappings writes /proc/PID/maps, for "info proc mappings" and gcore.
func formatMappings(mappings []session.Mapping) string {
	var text strings.Builder
	for _, m := range mappings {
		inode := 0
		if path.IsAbs(m.Name) {
			inode = 1 // any but 0 has gcore name the file
		}
		fmt.Fprintf(&text, "%08x-%08x %s %08x 00:00 %d %s\n", m.Start, m.End, inspect.Permissions(m), m.Offset, inode, session.Escape(m.Name))
	}
	return text.String()
}

// openFile answers NAME,FLAGS,MODE.
func (f *fileServer) openFile(ctx context.Context, args string) (string, error) {
	var flags, mode uint64
	digits, rest, _ := strings.Cut(args, ",")
	name, err := parseHexText(digits)
	switch {
	case err != nil || parseNumbers(rest, &flags, &mode) != nil:
		return "", errMalformed
	case flags != 0:
		return readOnlyFiles, nil
	case len(f.files) >= maxOpenFiles:
		return tooManyFiles, nil
	}
	l, err := readLoader(ctx, f.session)
	if err != nil {
		return "", err
	}
	file, err := f.open(l, name)
	if err != nil {
		return noSuchFile, nil
	}
	fd := uint64(1)
	for f.files[fd].ReaderAt != nil {
		fd++
	}
	f.files[fd] = file
	return "F" + hexNumber(fd), nil
}

func (f *fileServer) readFile(_ context.Context, args string) (string, error) {
	var fd, count, offset uint64
	if err := parseNumbers(args, &fd, &count, &offset); err != nil {
		return "", err
	}
	file, ok := f.files[fd]
	if !ok {
		return badDescriptor, nil
	}
	data := make([]byte, min(count, maxData))
	n, err := file.ReadAt(data, int64(offset))
	if err != nil && err != io.EOF {
		return "", err
	}
	return fileData(data[:n]), nil
}

func (f *fileServer) statFile(_ context.Context, args string) (string, error) {
	var fd uint64
	if err := parseNumbers(args, &fd); err != nil {
		return "", err
	}
	file, ok := f.files[fd]
	if !ok {
		return badDescriptor, nil
	}
	data, err := binary.Append(nil, binary.BigEndian, file.stat)
	return fileData(data), err
}

func (f *fileServer) closeFile(_ context.Context, args string) (string, error) {
	var fd uint64
	if err := parseNumbers(args, &fd); err != nil {
		return "", err
	}
	if _, ok := f.files[fd]; !ok {
		return badDescriptor, nil
	}
	f.close(fd)
	return "F0", nil
}

func fileData(data []byte) string { return "F" + hexNumber(len(data)) + ";" + escapeBinary(data) }
