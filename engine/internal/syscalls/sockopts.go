package syscalls

import "golang.org/x/sys/unix"

var optionNames = map[uint32]constants{
	unix.SOL_SOCKET: values("SO_", `DEBUG=1 REUSEADDR TYPE ERROR DONTROUTE BROADCAST SNDBUF RCVBUF KEEPALIVE OOBINLINE NO_CHECK
		PRIORITY LINGER BSDCOMPAT REUSEPORT PASSCRED PEERCRED RCVLOWAT SNDLOWAT RCVTIMEO SNDTIMEO BINDTODEVICE=25
		ATTACH_FILTER DETACH_FILTER PEERNAME TIMESTAMP ACCEPTCONN PEERSEC PASSSEC=34 TIMESTAMPNS MARK TIMESTAMPING
		PROTOCOL DOMAIN PEERGROUPS=59 ZEROCOPY`),
	unix.SOL_TCP: values("TCP_", `NODELAY=1 MAXSEG CORK KEEPIDLE KEEPINTVL KEEPCNT SYNCNT LINGER2 DEFER_ACCEPT WINDOW_CLAMP INFO
		QUICKACK CONGESTION USER_TIMEOUT=18 FASTOPEN=23 NOTSENT_LOWAT=25`),
	unix.SOL_IP: values("IP_", `TOS=1 TTL HDRINCL OPTIONS PKTINFO=8 MTU_DISCOVER=10 RECVERR RECVTTL RECVTOS MTU MULTICAST_IF=32
		MULTICAST_TTL MULTICAST_LOOP ADD_MEMBERSHIP DROP_MEMBERSHIP`),
	unix.SOL_IPV6: values("IPV6_", `UNICAST_HOPS=16 MULTICAST_IF MULTICAST_HOPS MULTICAST_LOOP ADD_MEMBERSHIP DROP_MEMBERSHIP
		RECVERR=25 V6ONLY RECVPKTINFO=49 TCLASS=67`),
}

var optionName = arg{show: func(p *printer, v uint64) { optionNames[uint32(p.args[1])].showOne(p, v) }}

func (p *printer) optionValue(addr, n uint64) {
	switch n {
	case 0:
		showPointer(p, addr)
	case 4:
		intBox.at(p, addr)
	default:
		p.data(addr, n, n)
	}
}

func option(level, name uint32) []Guard { return []Guard{equal(1, level), equal(2, name)} }

const followsPointers = "the kernel would write through pointers inside the value"

func setsockopt() *Row {
	// A few options answer in their value: IPV6_FLOWLABEL_MGR stores the label that it chose.
	value := outCompared(func(p *planner, at int) uint64 { return min(count(p.args[at+1]), 1<<16) }).
		shown(func(p *printer, addr uint64) { p.optionValue(addr, count(p.next())) }).
		noted(func(n *noter, at int) { n.add(n.args[at], min(count(n.args[at+1]), NoteLimit)) })
	const no = unix.ENOPROTOOPT
	return call(54, "setsockopt", fd, socketLevel, optionName, value, integer).
		except("PACKET_RX_RING", no, writesLater, option(unix.SOL_PACKET, unix.PACKET_RX_RING)...).
		except("PACKET_TX_RING", no, writesLater, option(unix.SOL_PACKET, unix.PACKET_TX_RING)...).
		except("SOL_XDP", no, writesLater, equal(1, unix.SOL_XDP)).
		except("SOL_RDS", no, writesLater, equal(1, unix.SOL_RDS)).
		except("IPT_SO_SET_REPLACE", no, followsPointers, option(unix.SOL_IP, 64)...).
		except("ARPT_SO_SET_REPLACE", no, followsPointers, option(unix.SOL_IP, 96)...).
		except("EBT_SO_SET_ENTRIES", no, followsPointers, option(unix.SOL_IP, 128)...).
		except("IP6T_SO_SET_REPLACE", no, followsPointers, option(unix.SOL_IPV6, 64)...)
}

func getsockopt() *Row {
	show := func(p *printer, addr uint64) { p.optionValue(addr, p.storedLength(p.next())) }
	// Many options store the length that they need when they fail for want of room.
	storesLength := func(result int64) bool {
		return result != -int64(unix.EBADF) && result != -int64(unix.ENOTSOCK) && result != -int64(unix.ENOPROTOOPT)
	}
	value := func(writes string, unit uint64) arg {
		return custom(writes, func(p *planner, at int) { p.withLength(at, maxIO, storesLength, unit) }).shown(show)
	}
	// These size their output by a count inside the value, or store a length that leaves out a header.
	irregular := func(r *Row) {
		r.args[3] = custom("the bytes that change, and the length", func(p *planner, at int) {
			length := p.arg(at+1, 4, Buffer{In: true, wrote: whole(storesLength)})
			p.compared(p.arg(at, min(max(count(p.field(length, 0, 4)), 1<<16), maxCompared), Buffer{}))
		})
	}
	const no, solSCTP, mptcpFullInfo = unix.ENOPROTOOPT, 132, 4
	return call(55, "getsockopt", fd, socketLevel, optionName, value("the value and its length", 1), arg{show: intBox.atIf(succeeded)}).
		when("SO_GET_FILTER", func(r *Row) {
			r.args[3] = value("8 bytes for each instruction, and their number", 8).shown(showPointer)
		},
			option(unix.SOL_SOCKET, unix.SO_GET_FILTER)...).
		when("IP_MSFILTER", irregular, option(unix.SOL_IP, unix.IP_MSFILTER)...).
		when("MCAST_MSFILTER of IPv4", irregular, option(unix.SOL_IP, unix.MCAST_MSFILTER)...).
		when("MCAST_MSFILTER of IPv6", irregular, option(unix.SOL_IPV6, unix.MCAST_MSFILTER)...).
		when("SOL_SCTP", irregular, equal(1, solSCTP)).
		except("TCP_ZEROCOPY_RECEIVE", no, changesSpace, option(unix.SOL_TCP, unix.TCP_ZEROCOPY_RECEIVE)...).
		except("MPTCP_FULL_INFO", unix.EOPNOTSUPP, followsPointers, option(unix.SOL_MPTCP, mptcpFullInfo)...).
		except("EBT_SO_GET_ENTRIES", no, followsPointers, option(unix.SOL_IP, 129)...).
		except("EBT_SO_GET_INIT_ENTRIES", no, followsPointers, option(unix.SOL_IP, 131)...)
}
