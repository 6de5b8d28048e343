package syscalls

import (
	"bytes"
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
)

var le = binary.LittleEndian

// reader reads memory that may be missing, at addresses that may be nonsense.
type reader struct{ mem base.Memory }

// some fills as much of p as it can and returns that part.
func (r reader) some(addr uint64, p []byte) []byte {
	if r.mem == nil || addr == 0 || len(p) == 0 || addr+uint64(len(p)) < addr {
		return nil
	}
	n, _ := r.mem.ReadMemory(base.Addr(addr), p)
	return p[:max(0, min(n, len(p)))]
}

// bytes returns exactly n bytes, or nil.
func (r reader) bytes(addr, n uint64) []byte {
	if p := r.some(addr, make([]byte, n)); uint64(len(p)) == n {
		return p
	}
	return nil
}

// word returns an unsigned number of up to 8 bytes, or 0 if it cannot be read.
func (r reader) word(addr, size uint64) uint64 { return number(r.bytes(addr, size)) }

func number(p []byte) uint64 {
	var b [8]byte
	copy(b[:], p)
	return le.Uint64(b[:])
}

// cString returns at most limit bytes of a string, and whether its NUL was among them.
func (r reader) cString(addr uint64, limit int) (s []byte, ended bool) {
	for len(s) < limit {
		at := addr + uint64(len(s))
		p := r.some(at, make([]byte, min(limit-len(s), 128, int(toPageEnd(at)))))
		if len(p) == 0 {
			break
		}
		if end := bytes.IndexByte(p, 0); end >= 0 {
			return append(s, p[:end]...), true
		}
		s = append(s, p...)
	}
	return s, false
}

// readable returns how many of the n bytes at addr come before the first page that cannot be read.
func (r reader) readable(addr, n uint64) uint64 {
	var probe [1]byte
	for done := uint64(0); done < n; done += toPageEnd(addr + done) {
		if len(r.some(addr+done, probe[:])) == 0 {
			return done
		}
	}
	return n
}

func toPageEnd(addr uint64) uint64 { return base.PageSize - addr%base.PageSize }

const (
	iovecSize = 16
	maxIovecs = 1024       // UIO_MAXIOV
	maxIO     = 0x7ffff000 // MAX_RW_COUNT
)

// iovecs returns the elements of an array of struct iovec, or nothing if the kernel would reject it.
func (r reader) iovecs(addr, count uint64) []base.Span {
	if count > maxIovecs {
		return nil
	}
	p := r.bytes(addr, count*iovecSize)
	spans := make([]base.Span, len(p)/iovecSize)
	for i := range spans {
		spans[i] = span(le.Uint64(p[i*iovecSize:]), le.Uint64(p[i*iovecSize+8:]))
	}
	return spans
}

// FirstBytes cuts spans down to their first n bytes and drops the empty ones.
func FirstBytes(spans []base.Span, n uint64) []base.Span {
	var kept []base.Span
	for _, s := range spans {
		s.Len = min(s.Len, n)
		if s.Len > 0 {
			kept = append(kept, s)
			n -= s.Len
		}
	}
	return kept
}

func span(addr, n uint64) base.Span { return base.Span{Addr: base.Addr(addr), Len: n} }

// count is a C int as a count: negative values, which the kernel rejects, become 0.
func count(v uint64) uint64 { return uint64(max(0, int32(v))) }

// amount is a result as a count: errors become 0.
func amount(result int64) uint64 { return uint64(max(0, result)) }
