package trace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// blockSize is how much of a file is handled at once. It stays in the processor's cache from reading to writing.
const blockSize = 256 << 10

var (
	zeroPage [base.PageSize]byte
	blocks   = sync.Pool{New: func() any { return new([blockSize]byte) }}
)

// visitor takes bytes of a file at a page-aligned offset. Only the file's last page may be partial.
type visitor func(offset uint64, data []byte) error

// withoutZeros returns a visitor that passes on the runs of pages that are not all zero.
func withoutZeros(visit visitor) visitor {
	return func(offset uint64, data []byte) error {
		start := 0
		for at := 0; at < len(data); at += base.PageSize {
			page := data[at:min(at+base.PageSize, len(data))]
			if !bytes.Equal(page, zeroPage[:len(page)]) {
				continue
			}
			if at > start {
				if err := visit(offset+uint64(start), data[start:at]); err != nil {
					return err
				}
			}
			start = at + len(page)
		}
		if start == len(data) {
			return nil
		}
		return visit(offset+uint64(start), data[start:])
	}
}

// readSparse visits the pages of a range of f that are not all zero, with offsets from the start of the range.
// It does not read holes, and never moves f's offset, which the recorded program may share.
func readSparse(f *os.File, start, length uint64, visit visitor) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	seeker := holeSeeker(f, length)
	if seeker != nil {
		defer seeker.Close()
	}
	visit = withoutZeros(visit)
	for at := uint64(0); at < length; at += blockSize {
		if seeker != nil {
			next, err := seeker.Seek(int64(start+at), unix.SEEK_DATA)
			if errors.Is(err, syscall.ENXIO) || err == nil && uint64(next) >= start+length {
				return nil
			} else if err == nil {
				at = max(at, (uint64(next)-start)&^(base.PageSize-1))
			}
		}
		// Whole pages are asked for, since a file opened with O_DIRECT gives nothing less.
		want := min(length-at, blockSize)
		n, err := f.ReadAt(block[:base.Addr(want).PageUp()], int64(start+at))
		if uint64(n) < want && err != io.EOF {
			return err
		}
		if err := visit(at, block[:min(uint64(n), want)]); err != nil || uint64(n) < want {
			return err
		}
	}
	return nil
}

// holeSeeker opens f afresh if it is worth looking for holes in it, and otherwise returns nil.
func holeSeeker(f *os.File, length uint64) (seeker *os.File) {
	if length <= blockSize {
		return nil
	}
	stat, err := statOf(f)
	if err != nil || stat.Blocks*512 >= stat.Size {
		return nil
	}
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { seeker, _, _ = openRegular(fmt.Sprintf("/proc/self/fd/%d", fd)) })
	}
	return seeker
}

func statOf(f *os.File) (*syscall.Stat_t, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return info.Sys().(*syscall.Stat_t), nil
}

// blobHash works out a BlobID from the pages that are not all zero, so that holes cost nothing and do not change it.
type blobHash struct{ pages xxh3.Hasher }

func (h *blobHash) add(offset uint64, data []byte) error {
	var item [24]byte
	for ; len(data) > 0; offset += base.PageSize {
		page := data[:min(len(data), base.PageSize)]
		data = data[len(page):]
		if len(page) < base.PageSize {
			page = append(bytes.Clone(page), zeroPage[len(page):]...)
		}
		sum := xxh3.Hash128(page).Bytes()
		le.PutUint64(item[:], offset)
		copy(item[8:], sum[:])
		h.pages.Write(item[:])
	}
	return nil
}

func (h *blobHash) sum(length uint64) BlobID {
	h.pages.Write(le.AppendUint64(nil, length))
	return h.pages.Sum128().Bytes()
}

func hashFile(f *os.File, size int64) (BlobID, error) {
	var hash blobHash
	err := readSparse(f, 0, uint64(size), hash.add)
	return hash.sum(uint64(size)), err
}
