package syscalls

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/testdata/fixture"
)

// matches compares with a pattern in which # is a number and * is anything.
func matches(pattern, text string) bool {
	expr := strings.NewReplacer("#", `(0x[0-9a-f]+|\d+)`, `\*`, ".*").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile("^" + expr + "$").MatchString(text)
}

func TestText(t *testing.T) {
	a := newArena(t)
	names := func(fd int32) string { return map[int32]string{3: "/etc/passwd", 4: "a\nb"}[fd] }
	for _, test := range []struct {
		call   Call
		result int64
		want   string
	}{
		{makeCall(unix.SYS_OPENAT, cwd, a.str("x"), 0, 0o777), -2, `openat(AT_FDCWD, "x", O_RDONLY) = -1 ENOENT (No such file or directory)`},
		{makeCall(unix.SYS_CLOSE, 3), 0, `close(3</etc/passwd>) = 0`},
		{makeCall(unix.SYS_DUP2, 4, 5), 5, `dup2(4<a\nb>, 5) = 5`},
		{makeCall(unix.SYS_WRITE, 1, a.str("é\x1b[0m\x001\xff\u009b\"\\"), 13), 13, `write(1, "é\33[0m\0001\377\302\233\"\\", 13) = 13`},
		{makeCall(unix.SYS_WRITE, 1, a.str("abcdef"), 6), 2, `write(1, "ab"..., 6) = 2`},
		{makeCall(unix.SYS_READ, 0, 0x1000, 9), -restartSys, `read(0, 0x1000, 9) = ? ERESTARTSYS (*)`},
		{makeCall(unix.SYS_READ, 0, 0x1000, 9), 0, `read(0, "", 9) = 0`},
		{makeCall(unix.SYS_UNLINK, 0x1000), -14, `unlink(0x1000) = -1 EFAULT (Bad address)`},
		{makeCall(unix.SYS_MMAP, 0, 8192, 3, 0x22, forever, 0), 0x7000, `mmap(NULL, 8192, PROT_READ|PROT_WRITE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = 0x7000`},
		{makeCall(unix.SYS_MPROTECT, 0x7000, 1, 0), 0, `mprotect(0x7000, 1, PROT_NONE) = 0`},
		{makeCall(unix.SYS_EXECVE, a.str("/bin/ls"), a.words(a.str("ls"), a.str("-l"), 0), 0), 0, `execve("/bin/ls", ["ls", "-l"], NULL) = 0`},
		{makeCall(unix.SYS_CLONE, 0x1200011), 9, `clone(CLONE_CHILD_CLEARTID|CLONE_CHILD_SETTID|SIGCHLD, NULL, NULL, NULL, NULL) = 9`},
		{makeCall(unix.SYS_RT_SIGPROCMASK, 2, a.words(forever&^0x102), 0, 8), 0, `rt_sigprocmask(SIG_SETMASK, ~[INT KILL], NULL, 8) = 0`},
		{makeCall(unix.SYS_IOCTL, 1, 0x1234, 5), -25, `ioctl(1, 0x1234, 0x5) = -1 ENOTTY (Inappropriate ioctl for device)`},
		{makeCall(999, 1), -38, `syscall_0x3e7(0x1, 0, 0, 0, 0, 0) = -1 ENOSYS (Function not implemented)`},
	} {
		row, log := Lookup(test.call), logged{}
		for _, s := range row.Notes(test.call, test.result, a) {
			for addr := s.Addr; addr < s.End(); addr++ {
				log[addr] = a.at(uint64(addr))[0]
			}
		}
		if got := row.Text(test.call, test.result, log, names); !matches(test.want, got) {
			t.Errorf("\n got %s\nwant %s", got, test.want)
		}
	}
}

func TestSmallTexts(t *testing.T) {
	exit := makeCall(unix.SYS_EXIT_GROUP, 1)
	for _, pair := range [][2]string{
		{Lookup(exit).CallText(exit, 0, nil, nil), "exit_group(1)"},
		{Lookup(makeCall(unix.SYS_BRK)).ResultText(4096), "0x1000"},
		{ErrnoName(0) + ErrnoName(-5000), ""},
		{ErrnoName(-11), "EAGAIN"},
		{ErrnoName(-516), "ERESTART_RESTARTBLOCK"},
		{SignalName(34), "SIGRT_2"},
		{SignalText(11, 1, 8, 0), "SIGSEGV {code=SEGV_MAPERR, addr=0x8}"},
		{SignalText(11, 0, 8, 42), "SIGSEGV {code=SI_USER, pid=42}"},
		{SignalText(14, 0x80, 0, 0), "SIGALRM {code=SI_KERNEL}"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestHostileValues(t *testing.T) {
	a, random := newArena(t), rand.New(rand.NewPCG(1, 2))
	value := func() uint64 {
		choices := []uint64{0, random.Uint64N(4), random.Uint64N(300), -random.Uint64N(600), 1 << random.UintN(64), random.Uint64(),
			a.last(random.Uint64N(200)), a.last(8 * random.Uint64N(512)), a.last(8 * random.Uint64N(512))}
		return choices[random.IntN(len(choices))]
	}
	for offset := uint64(8); offset <= 4096; offset += 8 {
		le.PutUint64(a.at(a.last(offset)), value())
	}
	for _, row := range allRows() {
		for range 300 {
			c, result := makeCall(row.number, value(), value(), value(), value(), value(), value()), int64(value())
			plan := row.Plan(c, a)
			for i, b := range plan {
				if b.Parent < -1 || b.Parent >= i || b.Len == 0 || b.End() < b.Addr {
					t.Fatalf("%+v: buffer %+v", c, b)
				}
			}
			for _, part := range row.Written(c, plan, result, a) {
				if part.Len == 0 || part.Offset+part.Len > plan[part.Buffer].Len {
					t.Fatalf("%+v: part %+v", c, part)
				}
			}
			row.Notes(c, result, a)
			text := row.Text(c, result, a, nil)
			for _, e := range row.Effects(c, result, a) {
				text += e.Name
			}
			if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Fatalf("%q", text)
			}
		}
	}
}

// The test runs itself under strace, and looks for its own text of each call in strace's.
func TestTextMatchesStrace(t *testing.T) {
	const underStrace, mark = "TTD_TEST_UNDER_STRACE", "text: "
	if os.Getenv(underStrace) != "" {
		for _, e := range spotCalls(newArena(t)) {
			fmt.Println(mark + e.text())
		}
		return
	}
	self, err := os.Executable()
	must(t, err)
	log := t.TempDir() + "/log"
	strace := exec.Command(fixture.Need(t, "strace"), "-ff", "-a0", "-o", log, self, "-test.run=^"+t.Name()+"$")
	strace.Env = append(os.Environ(), underStrace+"=1")
	out, err := strace.CombinedOutput()
	if err != nil || !strings.Contains(string(out), mark) {
		t.Fatalf("%v\n%s", err, out)
	}
	theirs, err := exec.Command("sh", "-c", `cat "$0".*`, log).Output()
	must(t, err)
	for line := range strings.Lines(string(out)) {
		if ours, ok := strings.CutPrefix(line, mark); ok && !strings.Contains(string(theirs), ours) {
			t.Errorf("strace does not say %s", ours)
		}
	}
}

func spotCalls(a *arena) []event {
	fd, path := a.file("a\tb\x00\x017\n")
	missing := a.str("/no/such")
	return []event{
		a.try(unix.SYS_OPENAT, cwd, missing, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, 0o644),
		a.try(unix.SYS_READ, fd, a.room(99), 99),
		a.try(unix.SYS_WRITEV, fd, a.words(a.str("one"), 3, a.str("two"), 3), 2),
		a.try(unix.SYS_LSEEK, fd, forever, unix.SEEK_END),
		a.try(unix.SYS_NEWFSTATAT, cwd, path, a.room(144), unix.AT_SYMLINK_NOFOLLOW),
		a.try(unix.SYS_ACCESS, missing, unix.R_OK|unix.X_OK),
		a.try(unix.SYS_MKDIR, missing, 0o755),
		a.try(unix.SYS_FCNTL, fd, unix.F_SETFD, unix.FD_CLOEXEC),
		a.try(unix.SYS_FCNTL, fd, unix.F_GETFL),
		a.try(unix.SYS_FCNTL, fd, unix.F_SETLK, a.words(unix.F_WRLCK, 1, 2, 0)),
		a.try(unix.SYS_FLOCK, fd, unix.LOCK_EX|unix.LOCK_NB),
		a.try(unix.SYS_IOCTL, fd, unix.TIOCGWINSZ, a.room(8)),
		a.try(unix.SYS_CLOCK_GETTIME, unix.CLOCK_BOOTTIME, a.room(16)),
		a.try(unix.SYS_FUTEX, a.ints(0), 1|futexPrivate, 1),
		a.try(unix.SYS_RT_SIGACTION, uint64(unix.SIGURG), 0, 0, 8),
		a.try(unix.SYS_GETCWD, a.room(4096), 4096),
		a.try(unix.SYS_MADVISE, a.start, 4096, unix.MADV_WILLNEED),
	}
}

func BenchmarkText(b *testing.B) {
	a := newArena(b)
	c := makeCall(unix.SYS_OPENAT, cwd, a.str("/usr/lib/x86_64-linux-gnu/libc.so.6"), unix.O_CLOEXEC)
	b.ReportAllocs()
	for b.Loop() {
		Lookup(c).Text(c, 3, a, nil)
	}
}
