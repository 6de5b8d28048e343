package syscalls

import "github.com/ttd/ttd/engine/internal/base"

// A dataFunc returns where a call that succeeded has its data, and false if the memory that says so cannot be read.
type dataFunc func(r reader, args [6]uint64, at int, result uint64) ([]base.Span, bool)

// Data returns where the bytes are that a call read or wrote, in order, unless they are Sent. mem is as the call left
// it. known is false if it lacks the iovecs or message headers.
func (r *Row) Data(c Call, result int64, mem base.Memory) (spans []base.Span, known bool) {
	for at := range r.args {
		if data := r.args[at].data; data != nil && result >= 0 {
			return data(reader{mem}, c.Args, at, uint64(result))
		}
	}
	return nil, true
}

// Bypasses reports whether the call moves data from one descriptor to another without passing through memory.
func (r *Row) Bypasses() bool { return r.find(isSource) >= 0 && r.find(isTarget) >= 0 }

func (a arg) holding(data dataFunc) arg { a.data = data; return a }

// resultBytes is a buffer that the result counts the bytes of, after a header. A datagram's count may exceed the room.
func resultBytes(header uint64, sizeAt int) dataFunc {
	return func(_ reader, args [6]uint64, at int, result uint64) ([]base.Span, bool) {
		return FirstBytes([]base.Span{span(args[at]+header, args[sizeAt])}, result), true
	}
}

// allBytes is a buffer that is sent whole or not at all, after a header. Its length follows it.
func allBytes(header uint64) dataFunc {
	return func(_ reader, args [6]uint64, at int, _ uint64) ([]base.Span, bool) {
		return FirstBytes([]base.Span{span(args[at]+header, args[at+1])}, maxIO), true
	}
}

// filled returns the n bytes that went into an array of iovecs. It reads no more of the array than the text does, if it can.
func (r reader) filled(addr, count, n uint64) ([]base.Span, bool) {
	if n == 0 {
		return nil, true
	}
	spans, total := FirstBytes(r.iovecs(addr, min(count, maxElements)), n), uint64(0)
	for _, s := range spans {
		total += s.Len
	}
	if total == n {
		return spans, true
	}
	all := r.iovecs(addr, count)
	return FirstBytes(all, n), len(all) > 0 || count == 0
}

func vectorData(r reader, args [6]uint64, at int, result uint64) ([]base.Span, bool) {
	return r.filled(args[at], uint64(uint32(args[at+1])), result)
}

func (r reader) receivedIn(header, n uint64) ([]base.Span, bool) {
	m, ok := r.msghdr(header)
	if !ok {
		return nil, false
	}
	return r.filled(m.iov, m.iovLen, n)
}

func messageData(r reader, args [6]uint64, at int, result uint64) ([]base.Span, bool) {
	return r.receivedIn(args[at], result)
}

func messagesData(r reader, args [6]uint64, at int, result uint64) (all []base.Span, known bool) {
	for n := range min(result, maxMessages) {
		header := args[at] + n*mmsghdrSize
		spans, known := r.receivedIn(header, r.word(header+msgLen, 4))
		all = append(all, spans...)
		if !known {
			return all, false
		}
	}
	return all, true
}
