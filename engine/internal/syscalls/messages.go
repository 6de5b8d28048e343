package syscalls

import (
	"iter"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// The layout of struct msghdr, and of struct mmsghdr, which adds a length.
const (
	msgName       = 0
	msgNameLen    = 8
	msgIov        = 16
	msgIovLen     = 24
	msgControl    = 32
	msgControlLen = 40
	msgFlags      = 48
	msgLen        = 56
	msghdrSize    = 56
	mmsghdrSize   = 64

	cmsghdrSize     = 16
	maxControlShown = 1100    // enough for the most descriptors that one message can carry
	maxMessages     = 1 << 16 // recvmmsg has no limit of its own
	maxMessagesText = 4
)

type msghdr struct {
	name, control base.Span
	iov, iovLen   uint64
	flags         uint64
}

func (r reader) msghdr(addr uint64) (m msghdr, ok bool) {
	b := r.bytes(addr, msghdrSize)
	if b == nil {
		return m, false
	}
	return msghdr{
		name:    span(le.Uint64(b[msgName:]), count(number(b[msgNameLen:]))),
		control: span(le.Uint64(b[msgControl:]), le.Uint64(b[msgControlLen:])),
		iov:     le.Uint64(b[msgIov:]), iovLen: le.Uint64(b[msgIovLen:]), flags: uint64(le.Uint32(b[msgFlags:])),
	}, true
}

var (
	sentMessage = arg{
		show: func(p *printer, addr uint64) { p.message(addr, amount(p.result), true) },
		note: func(n *noter, at int) { n.addMessage(n.args[at], true) },
		sent: func(r reader, args [6]uint64, at int, result uint64) []base.Span { return r.sentIn(args[at], result) },
		path: messageAddress,
	}
	receivedMessage = arg{
		show: func(p *printer, addr uint64) { p.message(addr, amount(p.result), p.succeeded()) },
		note: func(n *noter, at int) { n.addMessage(n.args[at], false) },
		data: messageData, path: messageAddress,
		plan: planMessage, writes: "*result* bytes of data; the address; the control data; their lengths and the flags",
	}
	sentMessages = arg{
		show: showMessages, note: noteMessages(true), sent: sentInEach,
		plan: planSentLengths, writes: "msg_len of *result* messages",
	}
	receivedMessages = arg{
		show: showMessages, note: noteMessages(false), data: messagesData,
		plan: planMessages, writes: "for *result* messages, what recvmsg writes and msg_len",
	}
)

func (r reader) sentIn(header, n uint64) []base.Span {
	m, _ := r.msghdr(header)
	return FirstBytes(r.iovecs(m.iov, m.iovLen), n)
}

func sentInEach(r reader, args [6]uint64, at int, result uint64) []base.Span {
	var spans []base.Span
	for n := range min(result, maxIovecs) {
		header := args[at] + n*mmsghdrSize
		spans = append(spans, r.sentIn(header, r.word(header+msgLen, 4))...)
	}
	return spans
}

func planSentLengths(p *planner, at int) {
	n := min(uint64(uint32(p.args[at+1])), maxIovecs)
	p.arg(at, n*mmsghdrSize, Buffer{In: true, wrote: func(r *report, i int) {
		for m := range min(n, r.amount()) {
			r.add(i, m*mmsghdrSize+msgLen, 4)
		}
	}})
}

func planMessage(p *planner, at int) {
	m, _ := p.msghdr(p.args[at])
	received := func(r *report) bool { return r.result >= 0 }
	header := p.arg(at, msghdrSize, Buffer{In: true, wrote: func(r *report, i int) {
		if received(r) {
			r.headerFields(i, 0, m)
		}
	}})
	p.messageParts(header, 0, m, received, (*report).amount)
}

func planMessages(p *planner, at int) {
	var headers []msghdr
	for n := range min(uint64(uint32(p.args[at+1])), maxMessages) {
		m, ok := p.msghdr(p.args[at] + n*mmsghdrSize)
		if !ok {
			break
		}
		headers = append(headers, m)
	}
	total := uint64(len(headers))
	vector := p.arg(at, min(uint64(uint32(p.args[at+1])), maxMessages)*mmsghdrSize, Buffer{In: true, wrote: func(r *report, i int) {
		for n := range min(total, r.amount()) {
			r.headerFields(i, n*mmsghdrSize, headers[n])
			r.add(i, n*mmsghdrSize+msgLen, 4)
		}
	}})
	for n := range total {
		offset := n * mmsghdrSize
		received := func(r *report) bool { return n < r.amount() }
		p.messageParts(vector, offset, headers[n], received, func(r *report) uint64 {
			if !received(r) {
				return 0
			}
			return r.field(vector, offset+msgLen, 4)
		})
	}
}

func (r *report) headerFields(i int, offset uint64, m msghdr) {
	if m.name.Addr != 0 {
		r.add(i, offset+msgNameLen, 4)
	}
	r.add(i, offset+msgControlLen, 8+4) // with the flags
}

// messageParts plans what the msghdr at an offset in a buffer points to.
func (p *planner) messageParts(header int, offset uint64, m msghdr, received func(*report) bool, length func(*report) uint64) {
	if header == absent {
		return
	}
	upToField := func(at, size uint64) Buffer {
		return Buffer{In: true, wrote: func(r *report, i int) {
			if received(r) {
				r.add(i, 0, r.field(header, offset+at, size))
			}
		}}
	}
	p.child(header, offset+msgName, min(m.name.Len, maxSockaddr), upToField(msgNameLen, 4))
	p.child(header, offset+msgControl, min(m.control.Len, maxIO), upToField(msgControlLen, 8))
	if m.iovLen <= maxIovecs {
		// TCP discards what it counts under MSG_TRUNC.
		discards := p.args[p.flagsAt()]&unix.MSG_TRUNC != 0
		p.scatter(p.child(header, offset+msgIov, m.iovLen*iovecSize, Buffer{In: true}), discards, length)
	}
}

// flagsAt is where recvmsg and recvmmsg have their flags.
func (p *planner) flagsAt() int {
	if p.number == unix.SYS_RECVMMSG {
		return 3
	}
	return 2
}

// addMessage leaves the address and control data of a received message to Written.
func (n *noter) addMessage(addr uint64, sending bool) {
	m, ok := n.msghdr(addr)
	if !ok {
		return
	}
	n.add(addr, msghdrSize)
	n.addIovecs(m.iov, m.iovLen)
	if sending {
		n.add(uint64(m.name.Addr), min(m.name.Len, maxSockaddr))
		n.add(uint64(m.control.Addr), min(m.control.Len, maxControlShown))
	}
}

func noteMessages(sending bool) func(*noter, int) {
	return func(n *noter, at int) {
		for i := range min(amount(n.result), maxMessagesText) {
			n.addMessage(n.args[at]+i*mmsghdrSize, sending)
		}
	}
}

func showMessages(p *printer, addr uint64) {
	if p.result <= 0 {
		showPointer(p, addr)
		return
	}
	p.put("[")
	for i := range min(amount(p.result), maxMessagesText) {
		header := addr + i*mmsghdrSize
		length := p.word(header+msgLen, 4)
		p.comma(int(i))
		p.put("{msg_hdr=")
		p.message(header, length, true)
		p.put(", msg_len=")
		showSize(p, length)
		p.put("}")
	}
	p.endList(p.result > maxMessagesText)
}

func (p *printer) message(addr, moved uint64, filled bool) {
	m, ok := p.msghdr(addr)
	if !ok || !filled {
		showPointer(p, addr)
		return
	}
	p.put("{msg_name=")
	p.sockaddr(uint64(m.name.Addr), m.name.Len)
	p.put(", msg_iov=")
	p.vector(m.iov, m.iovLen, moved)
	if m.control.Len > 0 {
		p.put(", msg_control=")
		p.control(m.control)
	}
	p.put(", msg_flags=")
	messageFlags.show(p, m.flags)
	p.put("}")
}

type cmsg struct {
	level, kind uint64
	data        []byte
}

func (c cmsg) hasRights() bool { return c.level == unix.SOL_SOCKET && c.kind == unix.SCM_RIGHTS }

func (r reader) controlMessages(control base.Span) iter.Seq[cmsg] {
	return func(yield func(cmsg) bool) {
		b := r.some(uint64(control.Addr), make([]byte, min(control.Len, maxControlShown)))
		for len(b) >= cmsghdrSize {
			n := min(le.Uint64(b), uint64(len(b)))
			if n < cmsghdrSize || !yield(cmsg{number(b[8:12]), number(b[12:16]), b[cmsghdrSize:n]}) {
				return
			}
			b = b[min((n+7)&^7, uint64(len(b))):]
		}
	}
}

var (
	socketControlKinds = values("SCM_", "RIGHTS=1 CREDENTIALS TIMESTAMP=29 TIMESTAMPNS=35")
	credentials        = record(12, field{"pid", 0, i32}, field{"uid", 4, u32}, field{"gid", 8, u32})
)

func (p *printer) control(control base.Span) {
	p.put("[")
	i := 0
	for c := range p.controlMessages(control) {
		p.comma(i)
		i++
		p.put("{cmsg_level=")
		socketLevel.show(p, c.level)
		p.put(", cmsg_type=")
		if c.level == unix.SOL_SOCKET {
			socketControlKinds.showOne(p, c.kind)
		} else {
			optionNames[uint32(c.level)].showOne(p, c.kind)
		}
		p.put(", cmsg_data=")
		p.controlData(c)
		p.put("}")
	}
	p.put("]")
}

func (p *printer) controlData(c cmsg) {
	switch n := len(c.data); {
	case c.hasRights():
		p.elements(i32, c.data[:min(n/4, maxElements)*4], n/4 > maxElements)
	case c.level == unix.SOL_SOCKET && c.kind == unix.SCM_CREDENTIALS && n == int(credentials.size):
		credentials.show(p, c.data)
	default:
		p.quote(c.data[:min(n, NoteLimit)], n > NoteLimit)
	}
}

func oneMessage(int64) uint64          { return 1 }
func manyMessages(result int64) uint64 { return min(amount(result), maxMessagesText) }

func receivesRights(messages func(result int64) uint64) effectFunc {
	return func(p *printer) []Effect {
		var effects []Effect
		for i := range messages(p.result) {
			m, _ := p.msghdr(p.args[1] + i*mmsghdrSize)
			for c := range p.controlMessages(m.control) {
				for b := c.data; c.hasRights() && len(b) >= 4; b = b[4:] {
					effects = append(effects, named(number(b[:4]), "received"))
				}
			}
		}
		return effects
	}
}

// SentDescriptors returns those that a call is about to pass over a socket, if it is sendmsg.
func SentDescriptors(c Call, mem base.Memory) (fds []int32) {
	if c.Number != unix.SYS_SENDMSG {
		return nil
	}
	m, _ := reader{mem}.msghdr(c.Args[1])
	for c := range (reader{mem}).controlMessages(m.control) {
		for b := c.data; c.hasRights() && len(b) >= 4; b = b[4:] {
			fds = append(fds, int32(le.Uint32(b)))
		}
	}
	return fds
}
