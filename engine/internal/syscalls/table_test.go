package syscalls

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/testdata/fixture"
)

// allRows returns every row, each call followed by its variants.
func allRows() []*Row {
	var rows []*Row
	for _, f := range families {
		for _, r := range f.rows {
			rows = append(append(rows, r), r.variants...)
		}
	}
	return rows
}

// callOf returns the simplest call that meets a row's guards.
func callOf(r *Row) Call {
	c := Call{Number: r.number}
	for _, g := range r.guards {
		c.Args[g.Arg] |= uint64(g.Value)
	}
	return c
}

func TestEveryNumberHasItsRow(t *testing.T) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	must(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "zsysnum_linux_amd64.go"))
	must(t, err)
	known := regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(source), -1)
	for _, m := range known {
		number, _ := strconv.ParseUint(m[2], 10, 64)
		if got, want := Name(number), strings.ToLower(m[1]); got != want {
			t.Errorf("call %d is %s, want %s", number, got, want)
		}
	}
	if len(known) == 0 {
		t.Error("found no numbers to compare with")
	}
	for _, r := range allRows() {
		if r.guards == nil && table[r.number] != r {
			t.Errorf("%s shares its number with %s", r.Name, Name(r.number))
		}
	}
}

func TestEveryVariantIsReachable(t *testing.T) {
	for _, r := range allRows() {
		if got := Lookup(callOf(r)); r.guards != nil && got != r {
			t.Errorf("%s %s is hidden by %s", r.Name, r.request, got.request)
		}
		if (r.Policy == Refuse) != (r.Errno != 0 && r.reason != "") {
			t.Errorf("%s %s: policy %d, errno %d, reason %q", r.Name, r.request, r.Policy, r.Errno, r.reason)
		}
	}
}

const headers = `sys/types.h sys/socket.h netinet/in.h netinet/tcp.h fcntl.h poll.h sched.h signal.h time.h unistd.h
	sys/epoll.h sys/eventfd.h sys/file.h sys/inotify.h sys/mman.h sys/msg.h sys/prctl.h sys/random.h sys/resource.h
	sys/sem.h sys/shm.h sys/signalfd.h sys/stat.h sys/time.h sys/timerfd.h sys/uio.h sys/wait.h sys/xattr.h sys/mtio.h
	asm/ioctls.h asm/termbits.h asm/prctl.h linux/blkpg.h linux/blkzoned.h linux/cdrom.h linux/close_range.h
	linux/falloc.h linux/fiemap.h linux/fs.h linux/fsverity.h linux/futex.h linux/hdreg.h linux/if_tun.h linux/kd.h
	linux/keyctl.h linux/loop.h linux/nsfs.h linux/openat2.h linux/random.h linux/rtc.h linux/sockios.h linux/vt.h
	linux/serial.h linux/if_arp.h linux/io_uring.h linux/seccomp.h`

// deviceStructs are filled by requests that a test cannot make without hardware or privilege.
var deviceStructs = map[string]string{
	"TIOCGSERIAL": "serial_struct", "TIOCGICOUNT": "serial_icounter_struct", "TIOCGRS485": "serial_rs485",
	"VT_GETMODE": "vt_mode", "FITRIM": "fstrim_range", "FS_IOC_FSGETXATTR": "fsxattr", "SIOCGARP": "arpreq",
	"FS_IOC_GET_ENCRYPTION_POLICY": "fscrypt_policy_v1", "TUNGETIFF": "ifreq", "HDIO_GETGEO": "hd_geometry",
	"LOOP_GET_STATUS64": "loop_info64", "MTIOCGET": "mtget", "RTC_RD_TIME": "rtc_time",
}

func TestNamesMatchTheCHeaders(t *testing.T) {
	var source strings.Builder
	source.WriteString("#define _GNU_SOURCE\n")
	for header := range strings.FieldsSeq(headers) {
		fmt.Fprintf(&source, "#include <%s>\n", header)
	}
	source.WriteString("#undef O_LARGEFILE\n") // the C library's is 0, since the kernel adds its own
	names := everyConstant()
	for _, r := range allRows() {
		if r.guards != nil && r.find(selects) >= 0 && r.guards[0].Mask&requestSizeMask != 0 {
			names = append(names, constant{r.request, uint64(r.guards[0].Value)})
		}
	}
	for _, c := range names {
		fmt.Fprintf(&source, "#ifdef %[1]s\n_Static_assert((unsigned)(%[1]s) == (unsigned)%#[2]x, \"%[1]s\");\n#endif\n", c.name, c.value)
	}
	for _, r := range table[unix.SYS_IOCTL].variants {
		if name, ok := deviceStructs[r.request]; ok {
			size := r.Plan(makeCall(r.number, 0, 0, 8), nil)[0].Len
			fmt.Fprintf(&source, "_Static_assert(sizeof(struct %s) == %d, %q);\n", name, size, r.request)
		}
	}
	cc := exec.Command(fixture.Need(t, "cc"), "-fsyntax-only", "-xc", "-")
	cc.Stdin = strings.NewReader(source.String())
	if out, err := cc.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRefusals(t *testing.T) {
	for want, c := range map[string]Call{
		"syscall_0x3e7 is not supported (*); the program got ENOSYS":                 makeCall(999),
		"syscall_0x40000001 is not supported (*); the program got ENOSYS":            makeCall(0x40000001),
		"ioctl request 0x1234abcd is not supported (*); the program got ENOTTY":      makeCall(unix.SYS_IOCTL, 1, 0x1234abcd),
		"io_setup is not supported (*); the program got ENOSYS":                      makeCall(unix.SYS_IO_SETUP),
		"IORING_OP_SPLICE is not supported (*); the program got EINVAL":              makeCall(Opcode(30).Number()),
		"madvise MADV_FREE is not supported (*); the program got EINVAL":             makeCall(unix.SYS_MADVISE, 0, 0, unix.MADV_FREE),
		"prctl PR_SET_TSC is not supported (*); the program got EINVAL":              makeCall(unix.SYS_PRCTL, unix.PR_SET_TSC),
		"personality READ_IMPLIES_EXEC is not supported (*); the program got EINVAL": makeCall(unix.SYS_PERSONALITY, 0x440000),
	} {
		if row := Lookup(c); row.Policy != Refuse || !matches(want, row.Refusal(c)) {
			t.Errorf("got %q, want %q", row.Refusal(c), want)
		}
	}
	// The kernel ignores the upper half of these, which C libraries fill by sign extension.
	for _, c := range []Call{makeCall(unix.SYS_PERSONALITY, forever), makeCall(unix.SYS_IOCTL, 1, 0xffffffff80045430)} {
		if row := Lookup(c); row.Policy != Emulate {
			t.Error(row.Refusal(c))
		}
	}
}

func TestLookupDoesNotAllocate(t *testing.T) {
	c := makeCall(unix.SYS_IOCTL, 1, unix.TIOCGWINSZ)
	if n := testing.AllocsPerRun(10, func() { Lookup(c) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestDescriptorFacts(t *testing.T) {
	facts := func(c Call) string {
		r := Lookup(c)
		target, _ := r.Target(c)
		timeout, _ := r.Timeout(c, nil)
		return fmt.Sprint(r.Descriptors(c), target, r.Truncates(c), r.ChangesDescriptors(), timeout.Length)
	}
	for want, c := range map[string]Call{
		"[3 4] 3 false false 0s":  makeCall(unix.SYS_IOCTL, 3, unix.FICLONE, 4),
		"[3] -1 false true 0s":    makeCall(unix.SYS_IOCTL, 3, 0x5421), // FIONBIO
		"[3 5] 5 false false 0s":  makeCall(unix.SYS_COPY_FILE_RANGE, 3, 0, 5),
		"[] -1 true false 0s":     makeCall(unix.SYS_OPENAT, cwd, 0, unix.O_TRUNC),
		"[6] -1 false false 0s":   makeCall(unix.SYS_OPENAT, 6, 0, unix.O_RDWR),
		"[7] -1 false false 10ms": makeCall(unix.SYS_EPOLL_WAIT, 7, 0, 1, 10),
	} {
		if got := facts(c); got != want {
			t.Errorf("%s: got %s, want %s", Name(c.Number), got, want)
		}
	}
}

func TestEffects(t *testing.T) {
	a := newArena(t)
	for _, test := range []struct {
		call   Call
		result int64
		want   []Effect
	}{
		{makeCall(unix.SYS_OPENAT, cwd, a.str("a\x1b")), 3, []Effect{{FD: 3, Name: `a\33`, CopyOf: -1, Under: -1, Path: true}}},
		{makeCall(unix.SYS_OPENAT, 4, a.str("a")), 3, []Effect{{FD: 3, Name: "a", CopyOf: -1, Under: 4, Path: true}}},
		{makeCall(unix.SYS_OPENAT, 4, a.str("/a")), 3, []Effect{{FD: 3, Name: "/a", CopyOf: -1, Under: -1, Path: true}}},
		{makeCall(unix.SYS_OPEN, a.str("a")), -int64(unix.ENOENT), nil},
		{makeCall(unix.SYS_PIPE2, a.ints(5, 6)), 0, []Effect{
			{FD: 5, Name: "pipe", CopyOf: -1, Under: -1, Paired: true}, {FD: 6, Name: "pipe", CopyOf: -1, Under: -1, Paired: true},
		}},
		{makeCall(unix.SYS_FCNTL, 1, unix.F_DUPFD_CLOEXEC, 10), 10, []Effect{{FD: 10, CopyOf: 1, Under: -1}}},
		{makeCall(unix.SYS_CLOSE, 3), -int64(unix.EIO), []Effect{closed(3)}},
		{makeCall(unix.SYS_CLOSE, 3), -int64(unix.EBADF), nil},
		{makeCall(unix.SYS_CLOSE_RANGE, 3, 4), 0, []Effect{closed(3), closed(4)}},
		{makeCall(unix.SYS_CONNECT, 3, a.str("\x01\x00/run/x"), 9), -int64(unix.EINPROGRESS),
			[]Effect{{FD: 3, Name: "socket:to /run/x", CopyOf: -1, Under: -1, Kept: true, Connects: true, Peer: "/run/x"}}},
	} {
		if got := Lookup(test.call).Effects(test.call, test.result, a); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %+v, want %+v", Name(test.call.Number), got, test.want)
		}
	}
}

// The programs for the recorder's tests check themselves, so they must pass without it.
func TestProgramsPassNatively(t *testing.T) {
	sources, _ := filepath.Glob(fixture.Path("syscalls/*.c"))
	if len(sources) == 0 {
		t.Fatal("no programs")
	}
	for _, source := range sources {
		t.Run(filepath.Base(source), func(t *testing.T) {
			program := exec.Command(fixture.Build(t, source))
			program.Dir = t.TempDir()
			if out, err := program.CombinedOutput(); err != nil || !matches("witness #\n", string(out)) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
