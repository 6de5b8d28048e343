package syscalls

import (
	"fmt"
	mathbits "math/bits"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	firstRealtime = 32
	lastSignal    = 64
)

// SignalName returns a name such as SIGSEGV. Real-time signals count from the kernel's first, 32.
func SignalName(n int) string {
	switch {
	case n == firstRealtime:
		return "SIGRTMIN"
	case n > firstRealtime && n <= lastSignal:
		return "SIGRT_" + strconv.Itoa(n-firstRealtime)
	case n > 0 && n < firstRealtime:
		return unix.SignalName(unix.Signal(n))
	}
	return strconv.Itoa(n)
}

var (
	senderCodes   = values("SI_", `USER KERNEL=0x80 ASYNCNL=0xffffffc4 DETHREAD=0xfffffff9 TKILL SIGIO ASYNCIO MESGQ TIMER QUEUE`)
	forbiddenCall = values("SYS_", "SECCOMP=1")
	signalCodes   = map[unix.Signal]constants{
		unix.SIGILL:  values("ILL_", "ILLOPC=1 ILLOPN ILLADR ILLTRP PRVOPC PRVREG COPROC BADSTK"),
		unix.SIGFPE:  values("FPE_", "INTDIV=1 INTOVF FLTDIV FLTOVF FLTUND FLTRES FLTINV FLTSUB"),
		unix.SIGSEGV: values("SEGV_", "MAPERR=1 ACCERR BNDERR PKUERR CPERR=10"),
		unix.SIGBUS:  values("BUS_", "ADRALN=1 ADRERR OBJERR MCEERR_AR MCEERR_AO"),
		unix.SIGTRAP: values("TRAP_", "BRKPT=1 TRACE BRANCH HWBKPT UNK PERF"),
		unix.SIGCHLD: values("CLD_", "EXITED=1 KILLED DUMPED TRAPPED STOPPED CONTINUED"),
		unix.SIGSYS:  forbiddenCall,
		unix.SIGKILL: forbiddenCall, // in strict mode
		unix.SIGIO:   values("POLL_", "IN=1 OUT MSG ERR PRI HUP"),
	}
	faults = map[unix.Signal]bool{
		unix.SIGILL: true, unix.SIGFPE: true, unix.SIGSEGV: true, unix.SIGBUS: true, unix.SIGTRAP: true,
	}
	codesWithSender = map[string]bool{"SI_USER": true, "SI_TKILL": true, "SI_QUEUE": true, "SI_MESGQ": true}
)

func signalCode(n int, code int32) string {
	for _, codes := range []constants{senderCodes, signalCodes[unix.Signal(n)]} {
		if name := codes.name(uint64(uint32(code))); name != "" {
			return name
		}
	}
	return strconv.Itoa(int(code))
}

// SignalText shows a signal with the fields of its siginfo that its code gives a meaning. For a call that seccomp
// forbids, pid is the call's number.
func SignalText(n int, code int32, addr uint64, pid int32) string {
	name, detail := signalCode(n, code), ""
	switch {
	case code > 0 && faults[unix.Signal(n)]:
		detail = fmt.Sprintf(", addr=%#x", addr)
	case name == forbiddenCall[0].name:
		detail = ", syscall=" + Name(uint64(uint32(pid)))
	case codesWithSender[name] || strings.HasPrefix(name, "CLD_"):
		detail = fmt.Sprintf(", pid=%d", pid)
	}
	return SignalName(n) + " {code=" + name + detail + "}"
}

func showSignal(p *printer, v uint64) { p.put(SignalName(int(int32(v)))) }

func showSignalSet(p *printer, set uint64) {
	if mathbits.OnesCount64(set) > lastSignal*2/3 {
		p.put("~")
		set = ^set
	}
	p.put("[")
	for ; set != 0; set &= set - 1 {
		p.put(strings.TrimPrefix(SignalName(mathbits.TrailingZeros64(set)+1), "SIG"))
		if set&(set-1) != 0 {
			p.put(" ")
		}
	}
	p.put("]")
}

func showHandler(p *printer, v uint64) {
	switch v {
	case 0:
		p.put("SIG_DFL")
	case 1:
		p.put("SIG_IGN")
	default:
		showHex(p, v)
	}
}

func showSiginfo(p *printer, b []byte) {
	if le.Uint32(b) == 0 {
		p.put("{}")
		return
	}
	p.put(SignalText(int(int32(le.Uint32(b))), int32(le.Uint32(b[8:])), le.Uint64(b[16:]), int32(le.Uint32(b[16:]))))
}

func showWaitStatus(p *printer, v uint64) {
	switch status := unix.WaitStatus(v); {
	case status.Exited():
		p.put("{WIFEXITED(s) && WEXITSTATUS(s) == " + strconv.Itoa(status.ExitStatus()) + "}")
	case status.Continued():
		p.put("{WIFCONTINUED(s)}")
	case status.Stopped():
		p.put("{WIFSTOPPED(s) && WSTOPSIG(s) == " + SignalName(int(status.StopSignal())) + "}")
	case status.CoreDump():
		p.put("{WIFSIGNALED(s) && WTERMSIG(s) == " + SignalName(int(status.Signal())) + " && WCOREDUMP(s)}")
	case status.Signaled():
		p.put("{WIFSIGNALED(s) && WTERMSIG(s) == " + SignalName(int(status.Signal())) + "}")
	default:
		showHex(p, v)
	}
}

var (
	sigset    = scalar(8, arg{show: showSignalSet})
	waitMask  = in(sigset).is(isMask)
	siginfo   = shape{128, showSiginfo}
	sigaction = record(32,
		field{"sa_handler", 0, scalar(8, arg{show: showHandler})},
		field{"sa_mask", 24, sigset},
		field{"sa_flags", 8, scalar(8, flags("SA_",
			"RESTORER=0x4000000 ONSTACK RESTART NODEFER=0x40000000 RESETHAND SIGINFO=4 NOCLDSTOP=1 NOCLDWAIT"))},
		field{"sa_restorer", 16, address})
	signalStack = record(24,
		field{"ss_sp", 0, address},
		field{"ss_flags", 8, scalar(4, flags("SS_", "ONSTACK DISABLE AUTODISARM=0x80000000"))},
		field{"ss_size", 16, u64})
)

func signalCalls() []*Row {
	return []*Row{
		call(13, "rt_sigaction", signal, in(sigaction), out(sigaction), size).fast(),
		call(14, "rt_sigprocmask", enum("SIG_", "BLOCK UNBLOCK SETMASK"), in(sigset), out(sigset), size).fast(),
		call(15, "rt_sigreturn").as(SigReturn),
		call(34, "pause").waits(Usually),
		call(62, "kill", integer, signal),
		call(127, "rt_sigpending", outSized(1, 8).shown(sigset.at), size),
		call(128, "rt_sigtimedwait", in(sigset), out(siginfo), timeout, size).waits(Usually),
		call(129, "rt_sigqueueinfo", integer, signal, in(siginfo)),
		call(130, "rt_sigsuspend", waitMask, size).waits(Usually),
		call(131, "sigaltstack", in(signalStack), out(signalStack)),
		call(200, "tkill", integer, signal),
		call(219, "restart_syscall", custom("what the interrupted poll or sleep would", planRestart).shown(showNothing)).waits(Usually),
		call(234, "tgkill", integer, integer, signal),
		call(282, "signalfd", fd, in(sigset), size).causes(creates("signalfd")),
		call(289, "signalfd4", fd, in(sigset), size, descriptorFlags("SFD_")).causes(creates("signalfd")),
		call(297, "rt_tgsigqueueinfo", integer, integer, signal, in(siginfo)),
		call(424, "pidfd_send_signal", fd, signal, in(siginfo), hex),
	}
}

// planRestart allows for each call that the kernel restarts in this way, whose arguments are still in the registers.
func planRestart(p *planner, _ int) {
	const mostPolled = 1 << 16
	p.compared(p.arg(1, timespec.size, Buffer{})) // nanosleep
	p.compared(p.arg(3, timespec.size, Buffer{})) // clock_nanosleep
	if n := p.args[1]; uint32(n) <= mostPolled {
		p.compared(p.arg(0, uint64(uint32(n))*pollFD.size, Buffer{}))
	}
}
