package syscalls

import "github.com/ttd/ttd/engine/internal/base"

// NoteLimit is how many bytes of sent or received data an event's text shows.
const NoteLimit = 64

const (
	maxPath     = 4096 // PATH_MAX, with the NUL
	maxElements = 16   // of an array in an event's text
	maxArgv     = 64
	maxArgLen   = 256
)

// Notes returns the readable input memory that Text and Effects need. Sent data comes last.
func (r *Row) Notes(c Call, result int64, mem base.Memory) []base.Span {
	n := &noter{reader: reader{mem}, args: c.Args, result: result}
	for at := range r.args {
		if note := r.args[at].note; note != nil {
			note(n, at)
		}
	}
	return append(n.spans, FirstBytes(r.Sent(c, result, mem), NoteLimit)...)
}

// Sent returns the bytes that a call of the write or send family wrote out.
func (r *Row) Sent(c Call, result int64, mem base.Memory) []base.Span {
	for at := range r.args {
		if sent := r.args[at].sent; sent != nil && result > 0 {
			return sent(reader{mem}, c.Args, at, uint64(result))
		}
	}
	return nil
}

type noter struct {
	reader
	args   [6]uint64
	result int64
	spans  []base.Span
}

// add notes a range if all of it can be read, and returns its bytes.
func (n *noter) add(addr, size uint64) []byte {
	p := n.bytes(addr, size)
	if len(p) > 0 {
		n.spans = append(n.spans, span(addr, size))
	}
	return p
}

func (n *noter) addString(addr uint64, limit int) {
	s, ended := n.cString(addr, limit)
	size := uint64(len(s))
	if ended {
		size++
	}
	if size > 0 {
		n.spans = append(n.spans, span(addr, size))
	}
}

func noteArgv(n *noter, at int) {
	pointers, ended := n.pointerList(n.args[at])
	size := uint64(len(pointers)) * 8
	if ended {
		size += 8
	}
	n.add(n.args[at], size)
	for _, addr := range pointers {
		n.addString(addr, maxArgLen)
	}
}

// pointerList returns the start of a null-terminated list, and whether that is all of it.
func (r reader) pointerList(addr uint64) (pointers []uint64, ended bool) {
	for ; len(pointers) < maxArgv; addr += 8 {
		p := r.bytes(addr, 8)
		if p == nil || number(p) == 0 {
			return pointers, p != nil
		}
		pointers = append(pointers, number(p))
	}
	return pointers, false
}

// addIovecs notes the elements that the text shows.
func (n *noter) addIovecs(addr, count uint64) {
	if count <= maxIovecs {
		n.add(addr, min(count, maxElements)*iovecSize)
	}
}
