package syscalls

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

var (
	pollEvents = scalar(2, flags("POLL", "IN PRI OUT ERR HUP NVAL RDNORM RDBAND WRNORM WRBAND MSG RDHUP=0x2000"))
	pollFD     = record(8, field{"fd", 0, scalar(4, fd)}, field{"events", 4, pollEvents}, field{"revents", 6, pollEvents})
	epollEvent = record(12,
		field{"events", 0, scalar(4, flags("EPOLL", `IN PRI OUT ERR HUP RDNORM=0x40 RDBAND WRNORM WRBAND MSG RDHUP=0x2000
			EXCLUSIVE=0x10000000 WAKEUP ONESHOT ET`))},
		field{"data", 4, scalar(8, hex)})
)

func waitCalls() []*Row {
	polled := inArray(pollFD)
	polled.plan, polled.writes = planPoll, "each revents, also when interrupted"
	ready := outArray(epollEvent, 2)
	fds := custom("the set", planFDSet).shown(showFDSet)
	watchMask := flags("IN_", `ACCESS MODIFY ATTRIB CLOSE_WRITE CLOSE_NOWRITE OPEN MOVED_FROM MOVED_TO CREATE DELETE DELETE_SELF
		MOVE_SELF ONLYDIR=0x1000000 DONT_FOLLOW EXCL_UNLINK MASK_CREATE=0x10000000 MASK_ADD ISDIR ONESHOT`)
	return []*Row{
		call(7, "poll", polled, unsigned, millis).waits(Usually).unless("timeout 0", equal(2, 0)),
		call(23, "select", integer, fds, fds, fds, timeLeft(timeval).limiting(time.Microsecond)).waits(Usually),
		call(202, "futex", pointer, request.shown(showFutexOp), unsigned, pointer, pointer, hex).
			requests(allBits&^(futexPrivate|futexRealtime), unix.ENOSYS, futexRequests()...),
		call(213, "epoll_create", integer).causes(creates("epoll")).fast(),
		call(232, "epoll_wait", fd, ready, integer, millis).waits(Usually).fast().unless("timeout 0", equal(3, 0)),
		call(233, "epoll_ctl", fd, enum("EPOLL_CTL_", "ADD=1 DEL MOD"), fd, in(epollEvent)).fast().
			when("EPOLL_CTL_DEL", func(r *Row) { r.args[3] = pointer }, equal(1, unix.EPOLL_CTL_DEL)),
		call(253, "inotify_init").causes(creates("inotify")),
		call(254, "inotify_add_watch", fd, str, watchMask).fast(),
		call(255, "inotify_rm_watch", fd, integer).fast(),
		call(270, "pselect6", integer, fds, fds, fds, timeLeft(timespec).limiting(time.Nanosecond), pointer.is(isMask)).waits(Usually),
		call(271, "ppoll", polled, unsigned, timeLeft(timespec).limiting(time.Nanosecond), waitMask, size).waits(Usually),
		call(281, "epoll_pwait", fd, ready, integer, millis, waitMask, size).waits(Usually).fast(null(4)).
			unless("timeout 0", equal(3, 0)),
		call(284, "eventfd", unsigned).causes(creates("eventfd")).fast(),
		call(290, "eventfd2", unsigned, flags("EFD_", "SEMAPHORE CLOEXEC=0x80000 NONBLOCK=0x800")).causes(creates("eventfd")).fast(),
		call(291, "epoll_create1", flags("EPOLL_", "CLOEXEC=0x80000")).causes(creates("epoll")).fast(),
		call(294, "inotify_init1", descriptorFlags("IN_")).causes(creates("inotify")),
		call(300, "fanotify_init", hex, accessFlags).causes(creates("fanotify")),
		call(301, "fanotify_mark", fd, hex, hex, dirFD, str),
		call(441, "epoll_pwait2", fd, ready, integer, timeout, waitMask, size).waits(Usually),
		call(449, "futex_waitv", futexList(func(p *planner) uint64 { return count(p.args[1]) }), unsigned, hex, in(timespec), integer).
			waits(Usually),
		call(454, "futex_wake", futexWithNode(3), hex, integer, hex),
		call(455, "futex_wait", futexWithNode(3), size, hex, hex, in(timespec), integer).waits(Usually),
		call(456, "futex_requeue", futexList(func(*planner) uint64 { return 2 }), hex, integer, integer),
	}
}

const (
	maxPolled      = 1 << 24
	maxPolledApart = 64 // beyond this, one part costs much less to log than one for each entry
)

func planPoll(p *planner, at int) {
	const reventsAt = 6
	n := min(uint64(uint32(p.args[at+1])), maxPolled)
	p.arg(at, n*pollFD.size, Buffer{In: true, wrote: func(r *report, i int) {
		switch {
		case r.result < 0 && !Interrupted(r.result):
		case n > maxPolledApart:
			r.add(i, reventsAt, n*pollFD.size)
		default:
			for entry := range n {
				r.add(i, entry*pollFD.size+reventsAt, 2)
			}
		}
	}})
}

const usualFDSet = 128 // sizeof(fd_set)

func fdSetSize(nfds uint64) uint64 { return (min(count(nfds), maxPolled) + 63) / 64 * 8 }

// planFDSet allows for programs that pass a huge count with an ordinary fd_set. They get away with it
// because the kernel stops at the size of the descriptor table, which is not known here.
func planFDSet(p *planner, at int) {
	size := fdSetSize(p.args[0])
	if size <= usualFDSet {
		p.arg(at, size, Buffer{In: true, wrote: whole(succeeded)})
		return
	}
	before := p.bytes(p.args[at], p.readable(p.args[at], size))
	p.arg(at, uint64(len(before)), Buffer{In: true, Before: before, wrote: onlyChanges})
}

// showFDSet shows the descriptors that were ready: the kernel has overwritten the ones asked for.
func showFDSet(p *printer, addr uint64) {
	if size := fdSetSize(p.args[0]); p.succeeded() && size <= usualFDSet {
		if set := p.bytes(addr, size); set != nil {
			p.put("=> ")
			p.bitSet(set, showFD)
			return
		}
	}
	showPointer(p, addr)
}

// timeLeft is a timeout that, unless it is zero, the kernel replaces with what is left of it.
func timeLeft(s shape) arg {
	a := in(s.after())
	a.writes = "the time left, whatever the result"
	a.plan = func(p *planner, at int) {
		b := Buffer{In: true}
		if slices.ContainsFunc(p.bytes(p.args[at], s.size), func(c byte) bool { return c != 0 }) {
			b.wrote = whole(always)
		}
		p.arg(at, s.size, b)
	}
	return a
}
