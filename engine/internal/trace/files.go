package trace

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// An envelope is a magic string, the version, a body and a checksum of all three. It never changes between versions,
// so that a flipped bit in the version is not taken for a newer format.
const (
	headerMagic   = "ttd\x00head"
	extrasMagic   = "ttd\x00more"
	noteMagic     = "ttd\x00note"
	snapshotMagic = "ttd\x00snap"
	packMagic     = "ttd\x00pack"

	magicSize    = 8
	envelopeHead = magicSize + 4
	checksumSize = 4
)

var errIrregular = errors.New("not a regular file")

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func startEnvelope(magic string, version int) []byte {
	return le.AppendUint32([]byte(magic), uint32(version))
}

func envelop(magic string, body []byte) []byte { return envelopAs(Version, magic, body) }

func envelopAs(version int, magic string, body []byte) []byte {
	data := append(startEnvelope(magic, version), body...)
	return le.AppendUint32(data, checksum(data))
}

// checkEnvelope reads all of f and returns a reader of its body, and its version.
func checkEnvelope(f *os.File, size int64, magic string) (*io.SectionReader, int, error) {
	path := f.Name()
	if size < envelopeHead+checksumSize {
		return nil, 0, unreadable(path, io.EOF)
	}
	var head [envelopeHead]byte
	var tail [checksumSize]byte
	hash := crc32.New(castagnoli)
	_, headErr := f.ReadAt(head[:], 0)
	_, tailErr := f.ReadAt(tail[:], size-checksumSize)
	_, bodyErr := io.Copy(hash, io.NewSectionReader(f, 0, size-checksumSize))
	if err := errors.Join(headErr, tailErr, bodyErr); err != nil {
		return nil, 0, unreadable(path, err)
	}
	version := int(le.Uint32(head[magicSize:]))
	switch {
	case hash.Sum32() != le.Uint32(tail[:]):
		return nil, 0, damaged(path, "its checksum does not match")
	case string(head[:magicSize]) != magic || version == 0:
		return nil, 0, damaged(path, "it is another kind of file")
	case version > Version:
		return nil, 0, Errorf(ErrUnsupported, "%s needs a newer ttd: it has format version %d, and this ttd reads up to %d",
			path, version, Version)
	}
	return io.NewSectionReader(f, envelopeHead, size-envelopeHead-checksumSize), version, nil
}

// readEnvelope returns the body and version of a small file. If there is none, the error matches fs.ErrNotExist.
func readEnvelope(path, magic string) ([]byte, int, error) {
	f, size, err := openRegular(path)
	if err != nil {
		return nil, 0, classified{err, unreadable(path, err)}
	}
	defer f.Close()
	if size > maxSmallFile {
		return nil, 0, damaged(path, "it is over the limit of %d bytes", maxSmallFile)
	}
	body, version, err := checkEnvelope(f, size, magic)
	if err != nil {
		return nil, 0, err
	}
	data := make([]byte, body.Size())
	if _, err := io.ReadFull(body, data); err != nil {
		return nil, 0, unreadable(path, err)
	}
	return data, version, nil
}

func readMessage(path, magic string, m message) error {
	body, _, err := readEnvelope(path, magic)
	if err != nil {
		return err
	}
	return decodeBody(path, body, m)
}

func decodeBody(path string, body []byte, m message) error {
	if err := unmarshal(body, m); err != nil {
		return damaged(path, "%v", err)
	}
	return nil
}

// openRegular opens a file for reading. It never waits, as opening a FIFO would.
func openRegular(path string) (*os.File, int64, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errIrregular
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, info.Size(), nil
}

func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// replaceFile gives path new content in one step.
func replaceFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	closeErr := f.Close()
	if err == nil {
		err = closeErr
	}
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}

func hasMagic(path, magic string) bool {
	f, _, err := openRegular(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var head [magicSize]byte
	_, err = io.ReadFull(f, head[:])
	return err == nil && string(head[:]) == magic
}

// IsRecording reports whether path is a pack, or a directory in which any of the three main files is ttd's.
// So a damaged recording still counts, and no other directory does.
func IsRecording(path string) bool {
	return hasMagic(path, packMagic) ||
		hasMagic(filepath.Join(path, headerFile), headerMagic) ||
		hasMagic(filepath.Join(path, indexFile), indexMagic) ||
		hasMagic(filepath.Join(path, eventsFile), eventsMagic)
}
