package syscalls

import (
	"net/netip"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

var (
	addressFamilies = values("AF_", "UNSPEC UNIX INET INET6=10 KEY=15 NETLINK PACKET RDS=21 CAN=29 TIPC BLUETOOTH ALG=38 VSOCK=40 XDP=44")
	socketBits      = bits("SOCK_", "CLOEXEC=0x80000 NONBLOCK=0x800")
	socketType      = mixed(0xf, enum("SOCK_", "STREAM=1 DGRAM RAW RDM SEQPACKET DCCP PACKET=10"), socketBits)
	socketLevel     = enum("SOL_", "IP SOCKET TCP=6 UDP=17 IPV6=41 ICMPV6=58 RAW=255 PACKET=263 NETLINK=270 ALG=279 TLS=282")
	messageFlags    = flags("MSG_", `OOB PEEK DONTROUTE CTRUNC PROXY TRUNC DONTWAIT EOR WAITALL FIN SYN CONFIRM RST ERRQUEUE
		NOSIGNAL MORE WAITFORONE ZEROCOPY=0x4000000 FASTOPEN=0x20000000 CMSG_CLOEXEC`)
)

const maxSockaddr = 128 // sizeof(struct sockaddr_storage)

// onSocket completes a row that sends or receives.
func onSocket(flow Flow, l layout, r *Row) *Row {
	return r.moves(flow, l).waits(Maybe).unless("MSG_DONTWAIT", set(l.flagsAt, unix.MSG_DONTWAIT))
}

func socketCalls() []*Row {
	domain := arg{show: addressFamilies.showOne}
	inAddress := arg{
		show: func(p *printer, addr uint64) { p.sockaddr(addr, count(p.next())) },
		note: func(n *noter, at int) { n.add(n.args[at], min(count(n.args[at+1]), maxSockaddr)) },
		path: givenAddress,
	}
	outAddress := custom("the address, cut to the room for it, and its length", planAddress).
		shown(func(p *printer, addr uint64) { p.sockaddr(addr, p.storedLength(p.next())) }).naming(storedAddress)
	// With a null address and no room, these calls still store the length.
	ownAddress := outAddress
	ownAddress.plan = func(p *planner, at int) { p.withLength(at, maxSockaddr, succeeded, 1) }
	length := arg{show: intBox.atIf(succeeded)}
	// TCP discards what it counts under MSG_TRUNC.
	received := countedBytes(2, func(p *planner) bool { return p.args[3]&unix.MSG_TRUNC != 0 })
	return []*Row{
		call(41, "socket", domain, socketType, integer).causes(creates("socket")).fast(),
		call(42, "connect", streamFD, inAddress, integer).moves(Connects, layout{}).waits(Maybe).causes(addresses(calledEnd, givenAddress)),
		call(43, "accept", streamFD, outAddress, length).moves(Receives, layout{}).waits(Maybe).causes(accepts).fast(null(1)),
		onSocket(Sends, addressed(), call(44, "sendto", sinkFD, sentData, size, messageFlags, inAddress, integer).fast(null(4))),
		onSocket(Receives, addressed(), call(45, "recvfrom", streamFD, received, size, messageFlags, outAddress, length).
			fast(null(4), Guard{Arg: 3, Mask: unix.MSG_TRUNC})),
		onSocket(Sends, oneHeader, call(46, "sendmsg", sinkFD, sentMessage, messageFlags)),
		onSocket(Receives, oneHeader, call(47, "recvmsg", streamFD, receivedMessage, messageFlags).causes(receivesRights(oneMessage))),
		call(48, "shutdown", fd, enum("SHUT_", "RD WR RDWR")).fast(),
		call(49, "bind", fd, inAddress, integer).causes(addresses(ownEnd, givenAddress)),
		call(50, "listen", fd, integer).fast(),
		call(51, "getsockname", fd, ownAddress, length).causes(addresses(ownEnd, storedAddress)),
		call(52, "getpeername", fd, ownAddress, length).causes(addresses(otherEnd, storedAddress)),
		call(53, "socketpair", domain, socketType, integer, changed(fdPair, Buffer{In: true, wrote: whole(reservedPair)}).
			shown(fdPair.atIf(succeeded)).noted(nil)).causes(createsPair("socketpair", 3)),
		setsockopt(),
		getsockopt(),
		call(288, "accept4", streamFD, outAddress, length, arg{show: socketBits.showSet}).
			moves(Receives, layout{}).waits(Maybe).causes(accepts).fast(null(1)),
		onSocket(ReceivesMany, manyHeaders, call(299, "recvmmsg", streamFD, receivedMessages, unsigned, messageFlags,
			inOut(positive, timespec.after()).limiting(time.Nanosecond)).
			causes(receivesRights(manyMessages))),
		onSocket(Sends, manyHeaders, call(307, "sendmmsg", sinkFD, sentMessages, unsigned, messageFlags)),
	}
}

// reservedPair holds once socketpair has picked its numbers, which it stores before it makes the sockets.
func reservedPair(result int64) bool { return result != -int64(unix.EMFILE) }

func planAddress(p *planner, at int) {
	if p.args[at] != 0 {
		p.withLength(at, maxSockaddr, succeeded, 1)
	}
}

// withLength plans a buffer followed by a pointer to its length in units. The kernel replaces the length
// with the one it needed, which may be larger.
func (p *planner) withLength(at int, limit uint64, storesLength condition, unit uint64) {
	length := p.arg(at+1, 4, Buffer{In: true, wrote: whole(storesLength)})
	room := p.field(length, 0, 4)
	p.doubtful = p.doubtful || length == absent || int32(room) < 0
	p.arg(at, min(count(room)*unit, limit), Buffer{In: true, wrote: func(r *report, i int) {
		if r.result >= 0 {
			r.add(i, 0, count(r.field(length, 0, 4))*unit)
		}
	}})
}

// storedLength reads a length that the call stored.
func (p *printer) storedLength(addr uint64) uint64 {
	if !p.succeeded() {
		return 0
	}
	return count(p.word(addr, 4))
}

func (p *printer) sockaddrBytes(addr, n uint64) []byte {
	if b := p.some(addr, make([]byte, min(n, maxSockaddr))); len(b) >= 2 {
		return b
	}
	return nil
}

func (p *printer) sockaddr(addr, n uint64) {
	b := p.sockaddrBytes(addr, n)
	if b == nil {
		showPointer(p, addr)
		return
	}
	p.put("{sa_family=")
	addressFamilies.showOne(p, number(b[:2]))
	if ip, ok := ipAddress(b); ok {
		prefix := ", sin6_"
		if ip.Addr().Is4() {
			prefix = ", sin_"
		}
		p.put(prefix + "port=htons(" + strconv.Itoa(int(ip.Port())) + ")" + prefix + `addr="` + ip.Addr().String() + `"`)
	} else if mark, path, ok := unixAddress(b); ok {
		p.put(", sun_path=" + mark)
		p.quote(path, false)
	} else if len(b) > 2 {
		p.put(", ...")
	}
	p.put("}")
}

func ipAddress(b []byte) (netip.AddrPort, bool) {
	var raw []byte
	switch family := le.Uint16(b); {
	case family == unix.AF_INET && len(b) >= 8:
		raw = b[4:8]
	case family == unix.AF_INET6 && len(b) >= 24:
		raw = b[8:24]
	default:
		return netip.AddrPort{}, false
	}
	ip, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(ip, uint16(b[2])<<8|uint16(b[3])), true
}

// unixAddress marks a name in the abstract namespace with "@".
func unixAddress(b []byte) (mark string, path []byte, ok bool) {
	if le.Uint16(b) != unix.AF_UNIX || len(b) == 2 {
		return "", nil, false
	}
	if b[2] == 0 {
		return "@", b[3:], true
	}
	return "", untilNUL(b[2:]), true
}

// addressText shows an address, if it is of a kind that people know by sight.
func addressText(b []byte) string {
	if b == nil {
		return ""
	}
	if ip, ok := ipAddress(b); ok {
		return ip.String()
	}
	if mark, path, ok := unixAddress(b); ok {
		return mark + Escape(path)
	}
	return ""
}

func socketAt(fd uint64, relation, address string) Effect {
	if address == "" {
		return named(fd, "socket")
	}
	return named(fd, "socket:"+relation+" "+address)
}

// addresses is for a call that tells one end of the socket in its first argument.
func addresses(relation string, read func(*printer) Path) effectFunc {
	return func(p *printer) []Effect {
		p.at = 1
		address := read(p).Name
		if address == "" {
			return nil
		}
		e := socketAt(p.args[0], relation, address)
		e.Kept = true
		if relation == ownEnd {
			e.Local = address
		} else {
			e.Peer, e.Connects = address, relation == calledEnd
		}
		return []Effect{e}
	}
}

// How a socket stands to an address.
const (
	ownEnd    = "at"
	calledEnd = "to"
	callerEnd = "from"
	otherEnd  = "with"
)

func accepts(p *printer) []Effect {
	p.at = 1
	address := storedAddress(p).Name
	e := socketAt(uint64(p.result), callerEnd, address)
	e.Accepted, e.Peer = true, address
	return []Effect{e}
}
