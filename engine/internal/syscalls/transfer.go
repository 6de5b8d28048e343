package syscalls

import (
	"math"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Flow says which way a call moves data, or waits for a socket.
type Flow uint8

// The flows. All but Generates and Copies have their descriptor in the first argument.
const (
	Sends        Flow = iota + 1
	Connects          // it moves nothing, and waits as sending does
	Reads             // from any kind of file
	Receives          // from a socket
	ReceivesMany      // recvmmsg
	Generates         // getrandom
	Copies            // from Row.Source to Row.Target
)

// A layout says where the data of a transfer is, so that the part which is left can be described.
type layout struct {
	flagsAt int // the argument with MSG_ flags, or 0
	short   func(t *Transfer) bool
	rest    func(t *Transfer, work Workspace, awaited uint64) (Piece, bool)
}

func (r *Row) moves(flow Flow, l layout) *Row { r.Flow, r.layout = flow, l; return r }

// Transfer is a call that has returned a positive count, with the arguments that the kernel got.
type Transfer struct {
	Call
	Done uint64 // bytes, or messages
	Plan []Buffer

	reader
	row *Row
}

// Workspace is memory of the caller's process.
type Workspace interface {
	Store(addr base.Addr, p []byte)
	// Put stores bytes where they will stay until the piece has returned.
	Put(p []byte) base.Addr
}

// Piece is a call that carries a transfer on.
type Piece struct {
	Call
	// Merge takes the piece's result, if positive. It returns the transfer's, and leaves memory as one call would have.
	// more says that the piece is complete and is only a part of what was left.
	Merge func(moved uint64) (done uint64, more bool)
}

// Everything, as a number of bytes to wait for, is as many as the call asks for.
const Everything = math.MaxUint64

// Unfinished returns the transfer that a call has begun, if a signal may have cut it short.
func (r *Row) Unfinished(c Call, plan []Buffer, result int64, mem base.Memory) *Transfer {
	if result <= 0 || r.layout.short == nil || r.traits&shortcut != 0 {
		return nil
	}
	t := &Transfer{Call: c, Done: uint64(result), Plan: plan, reader: reader{mem}, row: r}
	if t.has(unix.MSG_OOB|unix.MSG_ERRQUEUE) && r.Flow != Sends || !r.layout.short(t) {
		return nil
	}
	return t
}

// FillsMessages reports whether a call waits to fill each of several messages. If a signal cuts one of them short,
// the kernel goes on to the next, and no later piece could put the bytes where they belong.
func (r *Row) FillsMessages(c Call) bool {
	return r.Flow == ReceivesMany && uint32(c.Args[2]) > 1 && c.Args[r.layout.flagsAt]&unix.MSG_WAITALL != 0
}

// WaitsForAll reports whether the call has MSG_WAITALL.
func (t *Transfer) WaitsForAll() bool { return t.has(unix.MSG_WAITALL) }

func (t *Transfer) has(flags uint64) bool { return t.flags()&flags != 0 }

func (t *Transfer) flags() uint64 {
	if at := t.row.layout.flagsAt; at != 0 {
		return t.Args[at]
	}
	return 0
}

// Rest returns the next piece of a call that natively waits until it has moved so many bytes, if there is one.
func (t *Transfer) Rest(work Workspace, awaited uint64) (Piece, bool) {
	return t.row.layout.rest(t, work, awaited)
}

// kept is how many of the bytes moved need not be moved again. A peek starts from the beginning.
func (t *Transfer) kept(done uint64) uint64 {
	if t.has(unix.MSG_PEEK) && t.row.Flow != Sends {
		return 0
	}
	return done
}

// laterFlags are those for a piece. A call that has sent something raises no SIGPIPE.
func (t *Transfer) laterFlags() uint64 {
	if t.row.Flow == Sends {
		return t.flags()&^unix.MSG_FASTOPEN | unix.MSG_NOSIGNAL
	}
	return t.flags()
}

func (t *Transfer) following(kept uint64) Piece {
	return Piece{t.Call, func(moved uint64) (uint64, bool) { return kept + moved, false }}
}

// counted is a length with no buffer, in a call that keeps its own place.
func counted(lengthAt int) layout {
	return layout{
		short: func(t *Transfer) bool { return t.Done < min(t.Args[lengthAt], maxIO) },
		rest: func(t *Transfer, _ Workspace, awaited uint64) (Piece, bool) {
			kept := t.kept(t.Done)
			p := t.following(kept)
			p.Args[lengthAt] = min(t.Args[lengthAt], maxIO, awaited) - kept
			return p, t.Done < awaited
		},
	}
}

// flat is a buffer followed by its length.
func flat(at int) layout {
	l := counted(at + 1)
	return l.then(func(t *Transfer, p *Piece) { p.Args[at] += t.kept(t.Done) })
}

// then adds a change to each piece.
func (l layout) then(edit func(*Transfer, *Piece)) layout {
	rest := l.rest
	l.rest = func(t *Transfer, work Workspace, awaited uint64) (Piece, bool) {
		p, ok := rest(t, work, awaited)
		edit(t, &p)
		return p, ok
	}
	return l
}

// positioned adds a file offset in the fourth argument, for which -1 is the descriptor's own.
func (l layout) positioned() layout {
	return l.then(func(t *Transfer, p *Piece) {
		if int64(p.Args[3]) >= 0 {
			p.Args[3] += t.Done
		}
	})
}

// addressed is the layout of sendto and recvfrom. The first part has dealt with the address.
func addressed() layout {
	l := flat(1).then(func(t *Transfer, p *Piece) { p.Args[3], p.Args[4], p.Args[5] = t.laterFlags(), 0, 0 })
	l.flagsAt = 3
	return l
}

func totalLen(spans []base.Span) (n uint64) {
	for _, s := range spans {
		n += min(s.Len, maxIO-n)
	}
	return n
}

// putIovecs stores an array for the bytes of another from start up to end.
func putIovecs(work Workspace, spans []base.Span, start, end uint64) (addr, count uint64) {
	var b []byte
	for _, s := range FirstBytes(spans, min(end, maxIO)) {
		skipped := min(s.Len, start)
		start -= skipped
		if skipped < s.Len {
			b = append(b, words(uint64(s.Addr)+skipped, s.Len-skipped)...)
		}
	}
	return uint64(work.Put(b)), uint64(len(b) / iovecSize)
}

func (t *Transfer) vector() []base.Span { return t.iovecs(t.Args[1], uint64(uint32(t.Args[2]))) }

var vectored = layout{
	short: func(t *Transfer) bool { return t.Done < totalLen(t.vector()) },
	rest: func(t *Transfer, work Workspace, awaited uint64) (Piece, bool) {
		p := t.following(t.Done)
		p.Args[1], p.Args[2] = putIovecs(work, t.vector(), t.Done, awaited)
		return p, t.Done < awaited
	},
}

var oneHeader = layout{
	flagsAt: 2,
	short:   func(t *Transfer) bool { return t.messageIsShort(t.Args[1], t.Done) },
	rest: func(t *Transfer, work Workspace, awaited uint64) (Piece, bool) {
		return t.restOfMessage(work, t.Args[1], t.Done, awaited)
	},
}

func (t *Transfer) messageIsShort(header, done uint64) bool {
	m, _ := t.msghdr(header)
	return done < totalLen(t.iovecs(m.iov, m.iovLen))
}

func (t *Transfer) restOfMessage(work Workspace, header, done, awaited uint64) (Piece, bool) {
	m, _ := t.msghdr(header)
	number, control := uint64(unix.SYS_SENDMSG), base.Span{} // control data is sent with the first byte
	if t.row.Flow != Sends {
		for c := range t.controlMessages(m.control) {
			if c.hasRights() { // descriptors end a read from a stream
				return Piece{}, false
			}
		}
		number, control = unix.SYS_RECVMSG, t.planned(m.control.Addr)
	}
	kept := t.kept(done)
	iov, iovLen := putIovecs(work, t.iovecs(m.iov, m.iovLen), kept, awaited)
	later := uint64(work.Put(words(0, 0, iov, iovLen, uint64(control.Addr), control.Len, 0)))
	merge := func(moved uint64) (uint64, bool) {
		if number == unix.SYS_RECVMSG {
			got, _ := t.msghdr(later)
			if got.control.Len > 0 {
				work.Store(base.Addr(header+msgControlLen), words(got.control.Len))
			}
			work.Store(base.Addr(header+msgFlags), le.AppendUint32(nil, uint32(m.flags|got.flags)))
		}
		return kept + moved, false
	}
	return Piece{Call{number, [6]uint64{t.Args[0], later, t.laterFlags()}}, merge}, done < awaited
}

// planned returns the buffer at an address, at the length that it had before the call.
func (t *Transfer) planned(addr base.Addr) base.Span {
	for _, b := range t.Plan {
		if b.Addr == addr {
			return b.Span
		}
	}
	return base.Span{}
}

// lastMessage returns the header of the last message counted, how much of it was moved, and whether more is wanted.
func (t *Transfer) lastMessage() (header, done uint64, short bool) {
	header = t.Args[1] + (t.Done-1)*mmsghdrSize
	done = t.word(header+msgLen, 4)
	return header, done, (t.row.Flow == Sends || t.WaitsForAll()) && t.messageIsShort(header, done)
}

func (t *Transfer) messagesLeft() uint64 {
	switch n := uint64(uint32(t.Args[2])); {
	case t.row.Flow == Sends:
		return min(n, maxIovecs) - t.Done
	case t.has(unix.MSG_WAITFORONE):
		return 0
	default:
		return n - t.Done
	}
}

var manyHeaders = layout{
	flagsAt: 3,
	short: func(t *Transfer) bool {
		_, _, short := t.lastMessage()
		return short || t.messagesLeft() > 0
	},
	rest: func(t *Transfer, work Workspace, awaited uint64) (Piece, bool) {
		if header, done, short := t.lastMessage(); short && done < awaited {
			if p, ok := t.restOfMessage(work, header, done, awaited); ok {
				return Piece{p.Call, func(moved uint64) (uint64, bool) {
					length, _ := p.Merge(moved)
					work.Store(base.Addr(header+msgLen), le.AppendUint32(nil, uint32(length)))
					return t.Done, !t.messageIsShort(header, length)
				}}, true
			}
		}
		p := t.following(t.Done)
		p.Args[1], p.Args[2] = t.Args[1]+t.Done*mmsghdrSize, t.messagesLeft()
		return p, p.Args[2] > 0
	},
}
