package syscalls

import (
	"math"

	"golang.org/x/sys/unix"
)

var (
	cloneBits = bits("CLONE_", `VM=0x100 FS FILES SIGHAND PIDFD PTRACE VFORK PARENT THREAD NEWNS SYSVSEM SETTLS PARENT_SETTID
		CHILD_CLEARTID DETACHED UNTRACED CHILD_SETTID NEWCGROUP NEWUTS NEWIPC NEWUSER NEWPID NEWNET IO CLEAR_SIGHAND
		INTO_CGROUP NEWTIME=0x80`)
	cloneFlags = arg{show: cloneBits.showWideSet}
	cloneArgs  = excerpt(64, field{"flags", 0, scalar(8, cloneFlags)}, field{"exit_signal", 32, scalar(8, signal)},
		field{"stack", 40, address}, field{"stack_size", 48, scalar(8, hex)})
	waitFlags = flags("", "WNOHANG WSTOPPED WEXITED WCONTINUED WNOWAIT=0x1000000 __WNOTHREAD=0x20000000 __WALL __WCLONE")
	resource  = enum("RLIMIT_", "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE RTPRIO RTTIME")
	limit     = scalar(8, arg{show: showLimit})
	rlimit    = record(16, field{"rlim_cur", 0, limit}, field{"rlim_max", 8, limit})
)

func processCalls() []*Row {
	parentTID := custom("the child's id or pidfd", func(p *planner, at int) {
		if p.args[0]&(unix.CLONE_PARENT_SETTID|unix.CLONE_PIDFD) != 0 {
			p.arg(at, 4, Buffer{Pinned: true, wrote: whole(positive)})
		}
	})
	return append([]*Row{
		call(56, "clone", arg{show: showCloneFlags}, pointer, parentTID, pointer, pointer).as(Clone),
		call(57, "fork").as(Clone),
		call(58, "vfork").as(Clone),
		call(59, "execve", str, argv, pointer).as(Exec),
		call(60, "exit", integer).as(Exit),
		call(61, "wait4", integer, outIf(positive, boxed(4, arg{show: showWaitStatus})), waitFlags, outIf(positive, rusage)).
			waits(Usually).unless("WNOHANG", set(2, unix.WNOHANG)),
		call(97, "getrlimit", resource, out(rlimit)),
		call(98, "getrusage", enum("RUSAGE_", "SELF THREAD CHILDREN=0xffffffff"), out(rusage)).fast(),
		call(101, "ptrace", long, integer, pointer, pointer).refuse(unix.EPERM, breaksTracer),
		call(135, "personality", hex).returns(hex).
			when("0xffffffff", func(*Row) {}, equal(0, allBits)).
			except("READ_IMPLIES_EXEC", unix.EINVAL, changesSpace, set(0, 0x400000)),
		call(154, "modify_ldt", integer, pointer, size).refuse(unix.ENOSYS, changesCPU),
		call(157, "prctl", request, hex, hex, hex, hex).requests(allBits, unix.EINVAL, prctlRequests()...),
		call(158, "arch_prctl", request, hex).requests(allBits, unix.EINVAL, archRequests()...),
		call(160, "setrlimit", resource, in(rlimit)),
		call(205, "set_thread_area", pointer).refuse(unix.ENOSYS, changesCPU),
		call(211, "get_thread_area", pointer).refuse(unix.ENOSYS, changesCPU),
		call(218, "set_tid_address", pointer).as(SetTIDAddress),
		call(231, "exit_group", integer).as(ExitGroup),
		call(247, "waitid", enum("P_", "ALL PID PGID PIDFD"), integer,
			custom("six fields of the siginfo whatever the result; the rusage if a child was found", planChildInfo).
				shown(shape{28, showSiginfo}.atIf(succeeded)).noted(in(opaque(28)).note),
			waitFlags, pointer).waits(Usually).unless("WNOHANG", set(3, unix.WNOHANG)),
		call(272, "unshare", cloneFlags).with(changesDescriptors),
		call(273, "set_robust_list", pointer, size).fast(),
		call(274, "get_robust_list", integer, out(addressBox), out(longBox)),
		call(302, "prlimit64", integer, resource, in(rlimit), out(rlimit)).fast(),
		call(308, "setns", fd, arg{show: cloneBits.showSet}),
		call(312, "kcmp", integer, integer, integer, hex, hex),
		call(317, "seccomp", request, hex, pointer).requests(allBits, unix.EINVAL, seccompRequests()...),
		call(322, "execveat", dirFD, str, argv, pointer, atFlags).as(Exec),
		call(334, "rseq", pointer, hex, hex, hex).refuse(unix.ENOSYS, writesLater).quietly(),
		call(434, "pidfd_open", integer, hex).causes(creates("pidfd")),
		call(435, "clone3", custom("the child's id and pidfd", planClone3).shown(cloneArgs.at).noted(in(cloneArgs).note), size).as(Clone),
		call(438, "pidfd_getfd", fd, integer, hex).causes(creates("received")),
		call(471, "rseq_slice_yield").refuse(unix.ENOSYS, writesLater).quietly(),
	}, append(identityCalls(), schedulingCalls()...)...)
}

func identityCalls() []*Row {
	id := out(intBox)
	return []*Row{
		call(39, "getpid").fast(),
		call(102, "getuid").fast(),
		call(104, "getgid").fast(),
		call(105, "setuid", integer),
		call(106, "setgid", integer),
		call(107, "geteuid").fast(),
		call(108, "getegid").fast(),
		call(109, "setpgid", integer, integer),
		call(110, "getppid").fast(),
		call(111, "getpgrp").fast(),
		call(112, "setsid"),
		call(113, "setreuid", integer, integer),
		call(114, "setregid", integer, integer),
		call(115, "getgroups", integer, outArray(u32, 0)),
		call(116, "setgroups", integer, pointer),
		call(117, "setresuid", integer, integer, integer),
		call(118, "getresuid", id, id, id).fast(),
		call(119, "setresgid", integer, integer, integer),
		call(120, "getresgid", id, id, id).fast(),
		call(121, "getpgid", integer).fast(),
		call(122, "setfsuid", integer),
		call(123, "setfsgid", integer),
		call(124, "getsid", integer).fast(),
		// Both answer a version that they do not know by storing their own.
		call(125, "capget", outCompared(upTo(8)), custom("12 or 24 bytes, by version", planCapabilities)),
		call(126, "capset", outCompared(upTo(8)), pointer),
		call(186, "gettid").fast(),
	}
}

func schedulingCalls() []*Row {
	who := enum("PRIO_", "PROCESS PGRP USER")
	policy := mixed(0xff, enum("SCHED_", "OTHER FIFO RR BATCH ISO IDLE DEADLINE EXT"), bits("SCHED_", "RESET_ON_FORK=0x40000000"))
	return []*Row{
		call(24, "sched_yield").yields(),
		call(140, "getpriority", who, integer).fast(),
		call(141, "setpriority", who, integer, integer),
		call(142, "sched_setparam", integer, in(intBox)),
		call(143, "sched_getparam", integer, out(intBox)).fast(),
		call(144, "sched_setscheduler", integer, policy, in(intBox)),
		call(145, "sched_getscheduler", integer).fast(),
		call(146, "sched_get_priority_max", policy).fast(),
		call(147, "sched_get_priority_min", policy).fast(),
		call(148, "sched_rr_get_interval", integer, out(timespec)),
		call(203, "sched_setaffinity", integer, unsigned, pointer),
		call(204, "sched_getaffinity", integer, unsigned, outBytes(1).shown(showCPUs)),
		call(251, "ioprio_set", integer, integer, hex),
		call(252, "ioprio_get", integer, integer),
		call(309, "getcpu", out(intBox), out(intBox), pointer).fast(),
		call(314, "sched_setattr", integer, outCompared(upTo(4)), hex), // E2BIG stores the size that it wants
		call(315, "sched_getattr", integer, outSized(2, 4096), unsigned, hex),
	}
}

func showLimit(p *printer, v uint64) {
	if v == math.MaxUint64 {
		p.put("RLIM64_INFINITY")
		return
	}
	showSize(p, v)
}

func showCloneFlags(p *printer, v uint64) {
	flags, exitSignal := uint64(uint32(v))&^unix.CSIGNAL, v&unix.CSIGNAL
	if flags != 0 {
		cloneBits.showSet(p, flags)
		if exitSignal == 0 {
			return
		}
		p.put("|")
	}
	showSignal(p, exitSignal)
}

func showCPUs(p *printer, addr uint64) {
	mask := p.bytes(addr, min(amount(p.result), 128))
	if len(mask) == 0 {
		showPointer(p, addr)
		return
	}
	p.bitSet(mask, showSize)
}

// bitSet shows the numbers of the first bits that are set.
func (p *printer) bitSet(b []byte, show format) {
	p.put("[")
	shown := 0
	for n := range uint64(len(b)) * 8 {
		if b[n/8]>>(n%8)&1 == 0 {
			continue
		}
		if shown > 0 {
			p.put(" ")
		}
		shown++
		if shown > maxElements {
			p.put("...")
			break
		}
		show(p, n)
	}
	p.put("]")
}

// planClone3 covers what is written in the parent. The child's own id is stored later, by the child.
func planClone3(p *planner, at int) {
	const pidfdAt, parentTIDAt = 8, 24
	args := p.arg(at, cloneArgs.size, Buffer{In: true, Pinned: true})
	id := Buffer{Pinned: true, wrote: whole(positive)}
	flags := p.field(args, 0, 8)
	if flags&unix.CLONE_PIDFD != 0 {
		p.child(args, pidfdAt, 4, id)
	}
	if flags&unix.CLONE_PARENT_SETTID != 0 {
		p.child(args, parentTIDAt, 4, id)
	}
}

func planChildInfo(p *planner, at int) {
	// The kernel checks that a whole siginfo is addressable, and skips the padding after si_code.
	info := p.arg(at, siginfo.size, Buffer{In: true, wrote: ranges(always, 0, 12, 16, 12)})
	p.arg(at+2, rusage.size, Buffer{In: true, wrote: func(r *report, i int) {
		if r.result == 0 && (info == absent || r.field(info, 0, 4) != 0) {
			r.all(i)
		}
	}})
}

func planCapabilities(p *planner, at int) {
	sizes := map[uint64]uint64{
		unix.LINUX_CAPABILITY_VERSION_1: 12, unix.LINUX_CAPABILITY_VERSION_2: 24, unix.LINUX_CAPABILITY_VERSION_3: 24,
	}
	p.arg(at, sizes[p.word(p.args[0], 4)], Buffer{wrote: whole(succeeded)})
}
