package record

import (
	"bytes"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/seccomp"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// sandbox is the confinement that a thread has asked for. Its children inherit it, and exec keeps it.
type sandbox struct {
	noNewPrivs bool
	filters    *seccomp.Filters
}

// confinement hides the seccomp filter that ttd has added, and the no_new_privs that it took. What ttd itself is under shows.
func confinement(t *thread, c *call) {
	t.perform(c)
	switch request := int(uint32(c.Args[0])); {
	case c.failed():
	case request == unix.PR_SET_NO_NEW_PRIVS:
		t.noNewPrivs = true
	case request == unix.PR_GET_SECCOMP && t.filters == nil, request == unix.PR_GET_NO_NEW_PRIVS && !t.noNewPrivs:
		c.result = inherited(request)
	}
	t.beginCall(c).commit()
}

// inherited asks prctl what the program would have natively: what ttd has.
func inherited(request int) int64 {
	own, _ := unix.PrctlRetInt(request, 0, 0, 0, 0) // a failure counts as none
	return int64(own)
}

// setSeccomp records the requests of seccomp and prctl that confine the thread.
func setSeccomp(t *thread, c *call) {
	operation, flags, program := uint32(c.Args[0]), uint32(c.Args[1]), base.Addr(c.Args[2])
	if c.Number == unix.SYS_PRCTL {
		operation, flags = uint32(min(c.Args[1]-unix.SECCOMP_MODE_STRICT, unix.SECCOMP_GET_ACTION_AVAIL)), 0
		if operation == unix.SECCOMP_SET_MODE_STRICT {
			program = 0
		}
	}
	unconfined := t.filters == nil && inherited(unix.PR_GET_SECCOMP) == unix.SECCOMP_MODE_DISABLED
	switch {
	case operation == unix.SECCOMP_SET_MODE_FILTER:
		t.answer(c, addFilter(t, flags, program))
	case operation == unix.SECCOMP_SET_MODE_STRICT && flags == 0 && program == 0 && unconfined:
		t.filters = seccomp.Strict
		t.answer(c, 0)
	default:
		t.refuse(c, unix.EINVAL)
	}
}

// addFilter returns the result of SECCOMP_SET_MODE_FILTER.
func addFilter(t *thread, flags uint32, program base.Addr) int64 {
	const known = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH |
		unix.SECCOMP_FILTER_FLAG_LOG | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if flags&unix.SECCOMP_FILTER_FLAG_NEW_LISTENER != 0 && program != 0 { // libseccomp probes for each flag with no program
		t.rec.warn("seccomp with a listener is not supported (ttd evaluates the filter, so the kernel has none to listen to); the program got EINVAL")
	}
	if flags&^known != 0 {
		return -int64(unix.EINVAL)
	}
	privileged := t.noNewPrivs || inherited(unix.PR_GET_NO_NEW_PRIVS) != 0 || readStatus(t.ID).set("CapEff")&(1<<unix.CAP_SYS_ADMIN) != 0
	added, errno := t.filters.Add(readable{t.image}, program, privileged)
	if errno != 0 {
		return -int64(errno)
	}
	bound := []*thread{t}
	if flags&unix.SECCOMP_FILTER_FLAG_TSYNC != 0 {
		bound = t.siblings()
	}
	if i := slices.IndexFunc(bound, func(other *thread) bool { return !t.filters.Extends(other.filters) }); i >= 0 {
		if flags&unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH != 0 {
			return -int64(unix.ESRCH)
		}
		ids := readStatus(bound[i].ID).ids()
		return int64(ids[len(ids)-1])
	}
	for _, other := range bound {
		other.sandbox = sandbox{other.noNewPrivs || t.noNewPrivs, added}
	}
	return 0
}

// siblings returns the threads of the process, this one included.
func (t *thread) siblings() []*thread {
	return slices.DeleteFunc(slices.Clone(t.image.threads), func(other *thread) bool { return other.process != t.process })
}

// ids returns the thread's id in each PID namespace, from ttd's inwards. A dead thread has the one id 0.
func (s procStatus) ids() (ids []int) {
	for field := range bytes.SplitSeq(s.field("NSpid"), []byte("\t")) {
		id, _ := strconv.Atoi(string(field))
		ids = append(ids, id)
	}
	return ids
}

// readable is the memory that the kernel could read for the program.
type readable struct{ img *image }

func (r readable) ReadMemory(addr base.Addr, p []byte) (int, error) {
	n, err := r.img.Mem.ReadMemory(addr, p[:r.img.accessible(base.Span{Addr: addr, Len: min(uint64(len(p)), ^uint64(addr))}, forReading)])
	if err == nil && n < len(p) {
		err = os.ErrPermission
	}
	return n, err
}

// bindFastPath makes the fast path leave to ttd each call that the filters have a say in, that might send foreign memory,
// or that it knows too little for.
func (t *thread) bindFastPath() {
	img, judged := t.image, t.filters.Judged()
	if !t.ownsDescriptors() { // the child of posix_spawn makes over a hundred of these
		judged.AddAllBut(unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK)
	}
	if len(img.foreign) > 0 {
		judged.Add(unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_SENDTO)
	}
	if !img.remapsFast() {
		judged.Add(remapCalls...)
	}
	if judged != img.judged {
		img.Mem.Store(layout.Judged, judged[:])
		img.judged = judged
	}
}

// enforce applies the thread's filters to the call that it stands before, and reports whether that is to be made.
func enforce(t *thread, c *call) bool {
	if t.filters == nil || t.image.vdsoAt.Contains(base.Addr(t.regs.Rip)) && vdsoAnswers(c.Call) {
		return true
	}
	const maxErrno = 4095
	verdict := t.filters.Judge(c.Call, base.Addr(t.regs.Rip+2))
	switch action := verdict.Action(); {
	case verdict.Permits():
		return true
	case action == seccomp.Fail:
		t.refuse(c, unix.Errno(min(verdict.Data(), maxErrno)))
	case action == seccomp.Notify || action == seccomp.Trace: // the program has neither a listener nor a tracer
		t.refuse(c, unix.ENOSYS)
	case action == seccomp.Trap && t.disposition(unix.SIGSYS) == handled && !t.Mask().Has(unix.SIGSYS):
		t.unlogged = nil
		t.Raise(int(t.process.pid), tracee.BadCall(c.Number, base.Addr(t.regs.Rip+2), verdict.Data()))
		t.deliver(unix.SIGSYS, tracee.NoCall, trappedCall)
	default:
		killFor(t, c, action == seccomp.KillThread)
	}
	return false
}

// killFor ends a process, or only a thread, at a forbidden call.
func killFor(t *thread, c *call, onlyThread bool) {
	signal := unix.SIGSYS
	if t.filters == seccomp.Strict {
		signal = unix.SIGKILL
	}
	t.unlogged = nil
	if onlyThread && len(t.siblings()) > 1 {
		head := trace.Head{Kind: trace.Exit, Number: uint16(min(c.Number, 0xffff)), Args: c.Args, Result: int64(signal)}
		c.Number, c.actual = unix.SYS_EXIT, [6]uint64{}
		t.exitAlone(c, head)
	}
	info := tracee.BadCall(c.Number, 0, 0)
	head := signalHead(&info, &t.regs)
	head.Number, head.Flags = uint16(signal), trace.Fatal
	t.commitEnd(t.begin(head), true)
	if signal == unix.SIGSYS {
		t.DieAtCall(t.image.Mem, &t.regs)
	}
	t.kill()
	t.Next()
}
