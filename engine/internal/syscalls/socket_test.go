package syscalls

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// bound returns a socket on the loopback interface, and its address.
func (a *arena) bound(kind uint64) (fd, address uint64) {
	fd, address = a.fd(unix.SYS_SOCKET, unix.AF_INET, kind, 0), a.room(16)
	a.ok(unix.SYS_BIND, fd, a.put([16]byte{unix.AF_INET, 0, 0, 0, 127, 0, 0, 1}), 16)
	a.ok(unix.SYS_GETSOCKNAME, fd, address, a.ints(16))
	return fd, address
}

func (e event) effects() []Effect { return Lookup(e.Call).Effects(e.Call, e.result, e.log) }

func TestDatagrams(t *testing.T) {
	a := onOneThread(t)
	fd, address := a.bound(unix.SOCK_DGRAM)
	send := func() event { return a.try(unix.SYS_SENDTO, fd, a.str("0123456789"), 10, 0, address, 16) }
	send().shows(t, `sendto(#, "0123456789", 10, 0, {sa_family=AF_INET, sin_port=htons(#), sin_addr="127.0.0.1"}, 16) = 10`)
	buf, from, length := a.room(4), a.room(8), a.ints(8)
	a.try(unix.SYS_RECVFROM, fd, buf, 4, unix.MSG_TRUNC, from, length).wrote(t, span(buf, 4), span(length, 4), span(from, 8))
	a.fails(unix.EAGAIN, unix.SYS_RECVFROM, fd, buf, 4, unix.MSG_DONTWAIT, from, length).wrote(t)
	a.ok(unix.SYS_GETSOCKNAME, fd, 0, a.ints(0))

	one, two := a.str("one"), a.str("three")
	sent := a.words(address, 16, a.words(one, 3), 1, 0, 0, 0, forever, address, 16, a.words(two, 5), 1, 0, 0, 0, forever)
	e := a.try(unix.SYS_SENDMMSG, fd, sent, 2, 0)
	e.wrote(t, span(sent+56, 4), span(sent+120, 4))
	if got := Lookup(e.Call).Sent(e.Call, e.result, a); !slices.Equal(got, []base.Span{span(one, 3), span(two, 5)}) {
		t.Errorf("sent %x", got)
	}

	a.ok(unix.SYS_SETSOCKOPT, fd, unix.SOL_IP, unix.IP_PKTINFO, a.ints(1), 4)
	var headers []uint64
	for range 3 {
		headers = append(headers, a.room(128), 128, a.words(a.room(2), 2, a.room(2), 2), 2, a.room(100), 100, forever, forever)
	}
	a.try(unix.SYS_RECVMMSG, fd, a.words(headers...), 3, unix.MSG_WAITFORONE, a.words(9, 0)).
		shows(t, `recvmmsg(#, [{msg_hdr={msg_name={*}, msg_iov=[{iov_base="on", iov_len=2}, {iov_base="e", iov_len=2}], `+
			`msg_control=[{cmsg_level=SOL_IP, cmsg_type=IP_PKTINFO, *}], msg_flags=0}, msg_len=3}, `+
			`{*msg_flags=MSG_TRUNC}, msg_len=4}], 3, MSG_WAITFORONE, => {*}) = 2`)
}

func TestStreams(t *testing.T) {
	a := onOneThread(t)
	listener, address := a.bound(unix.SOCK_STREAM)
	a.ok(unix.SYS_LISTEN, listener, 1)
	client := a.fd(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, 0)
	connected := a.try(unix.SYS_CONNECT, client, address, 16).effects()
	accepted := a.try(unix.SYS_ACCEPT4, listener, a.room(200), a.ints(200), 0).effects()
	if !matches("socket:to 127.0.0.1:#", connected[0].Name) || !matches("socket:from 127.0.0.1:#", accepted[0].Name) {
		t.Errorf("effects %+v, %+v", connected, accepted)
	}
	server := a.closeLater(uint64(accepted[0].FD))
	a.ok(unix.SYS_GETPEERNAME, server, a.room(200), a.ints(200))
	a.write(client, strings.Repeat("z", 100))
	a.ok(unix.SYS_RECVFROM, server, a.room(10), 10, unix.MSG_TRUNC, 0, 0)
	a.ok(unix.SYS_RECVMSG, server, a.words(0, 0, a.words(a.room(10), 10), 1, 0, 0, 0), unix.MSG_TRUNC)
	a.try(unix.SYS_RECVFROM, server, a.room(100), 100, 0, a.room(16), a.ints(16)).
		shows(t, `recvfrom(#, "`+strings.Repeat("z", NoteLimit)+`"..., 100, 0, #, [0]) = 80`)
}

func TestControlMessages(t *testing.T) {
	a := onOneThread(t)
	left, right := a.pair(unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM, 0)
	a.fails(unix.EOPNOTSUPP, unix.SYS_SOCKETPAIR, unix.AF_INET, unix.SOCK_STREAM, 0, a.room(8))
	a.ok(unix.SYS_SETSOCKOPT, right, unix.SOL_SOCKET, unix.SO_PASSCRED, a.ints(1), 4)
	rights := unix.UnixRights(int(left), int(left), int(left))
	for room, wantRights := range map[uint64]int{0: 0, 20: 0, 52: 1, 200: 3} {
		a.try(unix.SYS_SENDMSG, left, a.words(0, 0, a.words(a.str("hi"), 2), 1, a.put(rights), uint64(len(rights)), 0), 0).
			shows(t, `sendmsg(#, {msg_name=NULL, msg_iov=[{iov_base="hi", iov_len=2}], `+
				`msg_control=[{cmsg_level=SOL_SOCKET, cmsg_type=SCM_RIGHTS, cmsg_data=[#, #, #]}], msg_flags=0}, 0) = 2`)
		e := a.try(unix.SYS_RECVMSG, right, a.words(a.room(128), 128, a.words(a.room(9), 9), 1, a.room(200), room, forever), 0)
		if got := e.effects(); len(got) != wantRights {
			t.Errorf("%s: effects %+v", e.text(), got)
		}
		for _, effect := range e.effects() {
			a.closeLater(uint64(effect.FD))
		}
	}
}

// Options do not all keep to the length they are given, so every one that the kernel has is asked for.
func TestEverySocketOption(t *testing.T) {
	a := newArena(t)
	tcp, _ := a.bound(unix.SOCK_STREAM)
	udp, _ := a.bound(unix.SOCK_DGRAM)
	local, _ := a.pair(unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM, 0)
	accept := a.put(uint16(unix.BPF_RET), uint16(0), uint32(0xffff))
	a.ok(unix.SYS_SETSOCKOPT, udp, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, a.words(1, accept), 16)
	levels := [][2]uint64{{local, unix.SOL_SOCKET}, {udp, unix.SOL_SOCKET}, {udp, unix.SOL_IP}, {udp, unix.SOL_UDP}, {tcp, unix.SOL_TCP}}
	if e := a.try(unix.SYS_SOCKET, unix.AF_INET6, unix.SOCK_DGRAM, 0); e.result >= 0 {
		levels = append(levels, [2]uint64{a.closeLater(uint64(e.result)), unix.SOL_IPV6})
	}
	for _, level := range levels {
		for name := range uint64(110) {
			if Lookup(makeCall(unix.SYS_GETSOCKOPT, level[0], level[1], name)).Policy == Refuse {
				continue
			}
			for _, room := range []int32{0, 1, 4, 300} {
				a.reset()
				a.try(unix.SYS_GETSOCKOPT, level[0], level[1], name, a.room(4096), a.ints(room))
			}
		}
	}
}
