package syscalls

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/testdata/fixture"
)

const (
	cwd     = 1<<64 + unix.AT_FDCWD
	forever = 1<<64 - 1
)

func TestFileCalls(t *testing.T) {
	a := onOneThread(t)
	fd, path := a.file("hello, world\n")
	buf := a.room(100)
	a.try(unix.SYS_READ, fd, buf, 100).wrote(t, span(buf, 13))
	a.try(unix.SYS_READ, fd, buf, 100).wrote(t)
	first, second := a.room(5), a.room(100)
	e := a.try(unix.SYS_PREADV, fd, a.words(first, 5, 0, 0, second, 100, buf, 100), 4, 0)
	e.wrote(t, span(first, 5), span(second, 8))
	e.shows(t, `preadv(#, [{iov_base="hello", iov_len=5}, {iov_base=NULL, iov_len=0}, {iov_base=", world\n", iov_len=100}, {iov_base=#, iov_len=100}], 4, 0) = 13`)
	a.try(unix.SYS_STAT, path, a.room(144)).shows(t, `stat("*", {st_mode=S_IFREG|0600, st_size=13, ...}) = 0`)
	a.fails(unix.ENOENT, unix.SYS_LSTAT, a.str("/no/such"), a.room(144)).wrote(t)
	a.ok(unix.SYS_FSTAT, fd, a.room(144))
	a.ok(unix.SYS_NEWFSTATAT, cwd, path, a.room(144), 0)
	a.ok(unix.SYS_STATX, cwd, path, 0, unix.STATX_ALL, a.room(256))
	a.ok(unix.SYS_STATFS, path, a.room(120))
	a.ok(unix.SYS_GETCWD, a.room(4096), 4096)
	a.ok(unix.SYS_READLINK, a.str("/proc/self/exe"), a.room(9), 9)
	a.ok(unix.SYS_UTIMENSAT, fd, 0, a.words(1, 2, 0, unix.UTIME_OMIT), 0)
	for _, number := range []uint64{unix.SYS_GETDENTS, unix.SYS_GETDENTS64} {
		a.ok(number, a.fd(unix.SYS_OPENAT, cwd, a.str("."), unix.O_DIRECTORY), a.room(4096), 4096)
	}
	a.ok(unix.SYS_FCNTL, fd, unix.F_OFD_GETLK, a.words(unix.F_WRLCK, 0, 0, 0))
	a.ok(unix.SYS_FCNTL, fd, unix.F_GETOWN_EX, a.room(8))

	// The rest depends on the file system or the kernel's version: failures are checked too.
	name := a.str("user.ttd")
	a.try(unix.SYS_SETXATTR, path, name, a.str("value"), 5, 0)
	for _, room := range []uint64{0, 2, 100} {
		a.try(unix.SYS_GETXATTR, path, name, a.room(100), room)
		a.try(unix.SYS_FLISTXATTR, fd, a.room(100), room)
		a.try(unix.SYS_GETXATTRAT, cwd, path, 0, name, a.words(a.room(100), room), 16)
		a.try(unix.SYS_NAME_TO_HANDLE_AT, cwd, path, a.put(uint32(room), [132]byte{}), a.room(4), 0)
	}
	a.try(unix.SYS_FCNTL, fd, unix.F_GET_RW_HINT, a.room(8))
	a.try(unix.SYS_CACHESTAT, fd, a.words(0, 0), a.room(40), 0)
	a.try(unix.SYS_FILE_GETATTR, cwd, path, a.room(64), 64, 0)
	a.try(unix.SYS_IOCTL, fd, 0xc020660b, a.put([]uint64{0, forever, 1, 2}, [2 * 56]byte{})) // FS_IOC_FIEMAP
	mounts := a.room(80)
	if a.try(unix.SYS_LISTMOUNT, a.words(24, forever, 0), mounts, 10, 0).result > 0 {
		a.try(unix.SYS_STATMOUNT, a.words(24, le.Uint64(a.at(mounts)), 0x3f), a.room(4096), 4096, 0)
	}
}

func TestCopyingCalls(t *testing.T) {
	a := onOneThread(t)
	from, _ := a.file("0123456789")
	to, _ := a.file("")
	r, w := a.pair(unix.SYS_PIPE)
	offset := a.words(2)
	e := a.try(unix.SYS_SENDFILE, w, from, offset, 4)
	e.shows(t, "sendfile(#, #, => [6], 4) = 4")
	if fd, at, ok := Lookup(e.Call).Source(e.Call); !ok || uint64(fd) != from || uint64(at) != offset {
		t.Errorf("source %d %#x %v", fd, at, ok)
	}
	if fd, ok := Lookup(e.Call).Target(e.Call); !ok || uint64(fd) != w {
		t.Errorf("target %d %v", fd, ok)
	}
	a.ok(unix.SYS_SPLICE, r, 0, to, a.words(0), 4, 0)
	a.ok(unix.SYS_SPLICE, from, a.words(0), w, 0, 4, 0)
	a.try(unix.SYS_COPY_FILE_RANGE, from, a.words(1), to, a.words(1), 5, 0)
	a.try(unix.SYS_COPY_FILE_RANGE, from, 0, to, 0, 5, 0)
}

func TestFaultsHalfWay(t *testing.T) {
	a := onOneThread(t)
	fd, _ := a.file(strings.Repeat("x", 1000))
	a.fails(unix.EFAULT, unix.SYS_FSTAT, fd, a.last(100)).wrote(t, span(a.last(100), 100))
	a.fails(unix.EFAULT, unix.SYS_UNAME, a.last(200)).wrote(t, span(a.last(200), 200))
	a.fails(unix.EFAULT, unix.SYS_UNAME, a.last(0)).wrote(t)
	a.try(unix.SYS_READ, fd, a.last(128), 1000)
	r, w := a.pair(unix.SYS_PIPE)
	a.write(w, strings.Repeat("y", 500))
	a.fails(unix.EFAULT, unix.SYS_READ, r, a.last(128), 500)
}

func TestWaitingCalls(t *testing.T) {
	a := onOneThread(t)
	r, w := a.pair(unix.SYS_PIPE)
	watch := func() uint64 { return a.put(int32(r), int16(unix.POLLIN), int16(-1), int32(-1), int32(-1)) }
	set := func(words int) uint64 { return a.put(uint64(1)<<r, make([]uint64, words)) }
	interrupting(func() {
		fds, long, left := watch(), a.words(100, 0), a.room(16)
		a.fails(unix.EINTR, unix.SYS_POLL, fds, 2, forever).wrote(t, span(fds+6, 2), span(fds+14, 2))
		a.fails(unix.EINTR, unix.SYS_NANOSLEEP, long, left).wrote(t, span(left, 16))
		a.fails(unix.EINTR, unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_MONOTONIC, 0, long, long).
			shows(t, "clock_nanosleep(CLOCK_MONOTONIC, 0, #, {tv_sec=#, tv_nsec=#}) = -1 EINTR (Interrupted system call)")
		a.fails(unix.EINTR, unix.SYS_CLOCK_NANOSLEEP, 0, unix.TIMER_ABSTIME, a.words(1<<33, 0), left).wrote(t)
		a.fails(unix.EINTR, unix.SYS_PSELECT6, r+1, set(0), 0, 0, long, 0).wrote(t, span(long, 16))
		a.fails(unix.EINTR, unix.SYS_SELECT, r+1, set(0), 0, 0, a.words(100, 0))
		a.fails(unix.EINTR, unix.SYS_PPOLL, watch(), 2, a.words(100, 0), 0, 8)
	})
	uninterrupted(t, func() { // even with no time to wait, these fail if a signal comes
		a.try(unix.SYS_NANOSLEEP, a.words(0, 0), a.room(16)).wrote(t)
		a.ok(unix.SYS_SELECT, 1<<20, a.put(uint64(1)<<r, [8192]byte{}), 0, 0, a.words(0, 0))
	})
	a.write(w, "x")
	a.try(unix.SYS_SELECT, r+1, set(15), set(15), 0, a.words(1, 0)).shows(t, "select(#, => [#], => [], NULL, => {tv_sec=#, tv_usec=#}) = 1")
	a.try(unix.SYS_POLL, watch(), 1, 0).shows(t, "poll([{fd=#, events=POLLIN, revents=POLLIN}], 1, 0) = 1")
	a.ok(unix.SYS_POLL, a.put(slices.Repeat([]int32{int32(r), -1}, 100)), 100, 0)

	epoll, events := a.fd(unix.SYS_EPOLL_CREATE1, 0), a.room(120)
	a.ok(unix.SYS_EPOLL_CTL, epoll, unix.EPOLL_CTL_ADD, r, a.put(uint32(unix.EPOLLIN), uint64(0x77)))
	a.try(unix.SYS_EPOLL_WAIT, epoll, events, 10, 0).wrote(t, span(events, 12))
	a.try(unix.SYS_EPOLL_PWAIT, epoll, a.room(120), 10, 5, 0, 8).shows(t, "epoll_pwait(#, [{events=EPOLLIN, data=0x77}], 10, 5, NULL, 8) = 1")
	a.try(unix.SYS_EPOLL_PWAIT2, epoll, a.room(120), 10, 0, a.words(0), 8)
	a.ok(unix.SYS_EPOLL_CTL, epoll, unix.EPOLL_CTL_DEL, r, 1)
}

func TestFutexCalls(t *testing.T) {
	a := onOneThread(t)
	const wait, wakeOp, lock, unlock, tryLock = 0, 5, 6, 7, 8
	word := a.ints(0)
	for _, op := range []uint64{lock, unlock, tryLock | futexPrivate, unlock | futexPrivate} {
		a.try(unix.SYS_FUTEX, word, op, 0, 0).wrote(t, span(word, 4))
	}
	a.try(unix.SYS_FUTEX, a.ints(0), wakeOp, 1, 1, word, 7<<12).wrote(t, span(word, 4))
	a.fails(unix.EAGAIN, unix.SYS_FUTEX, word, wait|futexPrivate, 1, a.words(1, 0)).
		shows(t, "futex(#, FUTEX_WAIT_PRIVATE, 1, {tv_sec=1, tv_nsec=0}) = -1 EAGAIN (Resource temporarily unavailable)")
	const flags = 2 | futexNUMA | futexPrivate
	a.try(unix.SYS_FUTEX_WAKE, a.ints(0, -1), allBits, 1, flags)
	a.try(unix.SYS_FUTEX_WAITV, a.words(1, a.ints(0, -1), flags), 1, 0, 0, 0)
}

func TestProcessCalls(t *testing.T) {
	a := onOneThread(t)
	child := exec.Command(fixture.Need(t, "sh"), "-c", "exit 3")
	must(t, child.Start())
	defer child.Process.Release()
	pid := uint64(child.Process.Pid)
	a.try(unix.SYS_WAITID, unix.P_PID, pid, a.room(128), unix.WEXITED|unix.WNOWAIT, a.room(144)).
		shows(t, "waitid(P_PID, #, SIGCHLD {code=CLD_EXITED, pid=#}, WEXITED|WNOWAIT, #) = 0")
	a.try(unix.SYS_WAIT4, pid, a.room(4), 0, a.room(144)).shows(t, "wait4(#, [{WIFEXITED(s) && WEXITSTATUS(s) == 3}], 0, {ru_utime=*}) = #")
	info := a.room(128)
	a.fails(unix.ECHILD, unix.SYS_WAITID, unix.P_PID, pid, info, unix.WEXITED, a.room(144)).wrote(t, span(info, 12), span(info+16, 12))

	buf := func() uint64 { return a.room(512) }
	for _, c := range [][]uint64{
		{unix.SYS_UNAME, buf()}, {unix.SYS_SYSINFO, buf()}, {unix.SYS_TIMES, buf()}, {unix.SYS_TIME, buf()},
		{unix.SYS_GETTIMEOFDAY, buf(), buf()}, {unix.SYS_CLOCK_GETTIME, 1, buf()}, {unix.SYS_CLOCK_GETRES, 1, buf()},
		{unix.SYS_GETRUSAGE, 0, buf()}, {unix.SYS_GETRLIMIT, 7, buf()}, {unix.SYS_PRLIMIT64, 0, 7, 0, buf()},
		{unix.SYS_GETRESUID, buf(), buf(), buf()}, {unix.SYS_GETRESGID, buf(), buf(), buf()},
		{unix.SYS_GETGROUPS, 0, buf()}, {unix.SYS_GETGROUPS, 128, buf()}, {unix.SYS_GETCPU, buf(), buf(), 0},
		{unix.SYS_SCHED_GETAFFINITY, 0, 512, buf()}, {unix.SYS_SCHED_GETPARAM, 0, buf()},
		{unix.SYS_SCHED_GETATTR, 0, buf(), 100, 0}, {unix.SYS_SCHED_RR_GET_INTERVAL, 0, buf()},
		{unix.SYS_GETRANDOM, buf(), 100, 0}, {unix.SYS_GETITIMER, 0, buf()},
		{unix.SYS_RT_SIGACTION, uint64(unix.SIGURG), 0, buf(), 8}, {unix.SYS_RT_SIGPROCMASK, 0, 0, buf(), 8},
		{unix.SYS_RT_SIGPENDING, buf(), 8}, {unix.SYS_SIGALTSTACK, 0, buf()},
		{unix.SYS_CAPGET, a.ints(unix.LINUX_CAPABILITY_VERSION_3, 0), buf()}, {unix.SYS_CAPGET, a.ints(1, 0), 0},
		{unix.SYS_PRCTL, unix.PR_GET_NAME, buf()}, {unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, buf()},
		{unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, buf()}, {unix.SYS_ARCH_PRCTL, 0x1003, buf()},
		{unix.SYS_MINCORE, a.start, 3*4096 + 1, buf()},
	} {
		a.ok(c[0], c[1:]...)
	}
	// A kernel may be built without these, or a container may forbid them.
	for _, c := range [][]uint64{
		{unix.SYS_GET_ROBUST_LIST, 0, buf(), buf()}, {unix.SYS_GET_MEMPOLICY, buf(), buf(), 1025, 0, 0},
		{unix.SYS_ADJTIMEX, a.put([208]byte{})}, {unix.SYS_CLOCK_ADJTIME, 0, a.put([208]byte{})},
		{unix.SYS_PRCTL, unix.PR_GET_AUXV, buf(), 32}, {unix.SYS_PRCTL, unix.PR_GET_TID_ADDRESS, buf()},
		{unix.SYS_LSM_LIST_MODULES, buf(), a.ints(512), 0}, {unix.SYS_LSM_LIST_MODULES, buf(), a.ints(0), 0},
		{unix.SYS_KEYCTL, unix.KEYCTL_CAPABILITIES, buf(), 16}, {unix.SYS_SYSFS, 2, 0, buf()},
		{unix.SYS_MOVE_PAGES, 0, 1, a.words(a.start), 0, buf(), 0},
		{unix.SYS_PROCESS_VM_READV, uint64(os.Getpid()), a.words(buf(), 2, buf(), 9), 2, a.words(a.str("abcd"), 4), 1, 0},
	} {
		a.try(c[0], c[1:]...)
	}
}

func TestTimerCalls(t *testing.T) {
	a := onOneThread(t)
	id, later := a.room(4), a.words(0, 0, 1000, 0)
	a.ok(unix.SYS_TIMER_CREATE, 1, a.put(uint64(0), int32(0), int32(1), [48]byte{}), id) // SIGEV_NONE
	a.ok(unix.SYS_TIMER_SETTIME, a.int(id), 0, later, a.room(32))
	a.ok(unix.SYS_TIMER_GETTIME, a.int(id), a.room(32))
	a.ok(unix.SYS_TIMER_DELETE, a.int(id))
	timer := a.fd(unix.SYS_TIMERFD_CREATE, 1, 0)
	a.ok(unix.SYS_TIMERFD_SETTIME, timer, 0, later, a.room(32))
	a.ok(unix.SYS_TIMERFD_GETTIME, timer, a.room(32))

	set, old := a.words(1<<(unix.SIGUSR1-1)), a.room(8)
	a.ok(unix.SYS_RT_SIGPROCMASK, unix.SIG_BLOCK, set, old, 8)
	a.ok(unix.SYS_TGKILL, uint64(os.Getpid()), uint64(unix.Gettid()), uint64(unix.SIGUSR1))
	a.try(unix.SYS_RT_SIGTIMEDWAIT, set, a.room(128), 0, 8).shows(t, "rt_sigtimedwait([USR1], SIGUSR1 {code=SI_TKILL, pid=#}, NULL, 8) = 10")
	a.ok(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, old, 0, 8)
}

func TestSystemVCalls(t *testing.T) {
	a := onOneThread(t)
	const getAll = 13
	queue := a.ok(unix.SYS_MSGGET, unix.IPC_PRIVATE, 0o600)
	defer a.ok(unix.SYS_MSGCTL, queue, unix.IPC_RMID, 0)
	set := a.ok(unix.SYS_SEMGET, unix.IPC_PRIVATE, 3, 0o600)
	defer a.ok(unix.SYS_SEMCTL, set, 0, unix.IPC_RMID, 0)
	segment := a.ok(unix.SYS_SHMGET, unix.IPC_PRIVATE, 4096, 0o600)
	defer a.ok(unix.SYS_SHMCTL, segment, unix.IPC_RMID, 0)

	a.ok(unix.SYS_MSGSND, queue, a.put(int64(5), []byte("abc")), 3, 0)
	a.try(unix.SYS_MSGRCV, queue, a.room(108), 100, 0, 0).shows(t, `msgrcv(#, {mtype=5, mtext="abc"}, 100, 0, 0) = 3`)
	a.ok(unix.SYS_SEMOP, set, a.put([]int16{1, 2, 0}), 1)
	all := a.room(6)
	a.try(unix.SYS_SEMCTL, set, 0, getAll, all).wrote(t, span(all, 6))
	for _, cmd := range []uint64{2, 3, 12} {
		a.ok(unix.SYS_MSGCTL, queue, cmd, a.room(200))
	}
	for _, cmd := range []uint64{2, 3, 19} {
		a.ok(unix.SYS_SEMCTL, set, 0, cmd, a.room(200))
	}
	for _, cmd := range []uint64{2, 3, 14} {
		a.ok(unix.SYS_SHMCTL, segment, cmd, a.room(200))
	}
}

// Every request that only asks is made on every kind of descriptor.
func TestQueryingIoctls(t *testing.T) {
	a := onOneThread(t)
	file, _ := a.file("content")
	pipe, _ := a.pair(unix.SYS_PIPE)
	udp := a.fd(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM, 0)
	fds := []uint64{file, pipe, udp, a.fd(unix.SYS_OPEN, a.str("/dev/ptmx"), unix.O_RDWR|unix.O_NOCTTY), a.fd(unix.SYS_EPOLL_CREATE1, 0)}
	answered := 0
	for _, v := range table[unix.SYS_IOCTL].variants {
		takesName := strings.HasPrefix(v.request, "SIOCGIF") && v.request != "SIOCGIFCONF"
		if !takesName && (len(v.args) < 3 || v.args[2].fastOut == nil) && !strings.HasPrefix(v.request, "FS_IOC_GET") {
			continue
		}
		for _, fd := range fds {
			a.reset()
			buf := a.room(512)
			if takesName {
				copy(a.at(buf), "lo\x00")
			}
			if a.try(unix.SYS_IOCTL, fd, uint64(v.guards[0].Value), buf).result >= 0 {
				answered++
			}
		}
	}
	if answered < 30 {
		t.Errorf("only %d requests were answered", answered)
	}
	a.ok(unix.SYS_IOCTL, udp, unix.SIOCGIFCONF, a.words(4000, a.room(4000)))
	a.ok(unix.SYS_IOCTL, udp, unix.SIOCGIFCONF, a.words(0, 0))
	a.try(unix.SYS_IOCTL, udp, unix.SIOCETHTOOL, a.put([16]byte{'l', 'o'}, a.ints(unix.ETHTOOL_GLINK, -1), [16]byte{}))
}
