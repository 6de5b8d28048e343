package syscalls

import "golang.org/x/sys/unix"

func prctlRequests() []*Row {
	// The kernel reads no more of a name than this, so it need not end.
	const nameLen = 15
	name := arg{
		show: func(p *printer, addr uint64) { p.cString(addr, nameLen+1) },
		note: func(n *noter, at int) { n.addString(n.args[at], nameLen+1) },
	}
	return []*Row{
		on(1, "PR_SET_PDEATHSIG", signal),
		on(2, "PR_GET_PDEATHSIG", out(boxed(4, signal))),
		on(3, "PR_GET_DUMPABLE").as(Dumpable),
		on(4, "PR_SET_DUMPABLE", long).as(Dumpable),
		on(7, "PR_GET_KEEPCAPS"),
		on(8, "PR_SET_KEEPCAPS", long),
		on(13, "PR_GET_TIMING"),
		on(14, "PR_SET_TIMING", long),
		on(15, "PR_SET_NAME", name),
		on(16, "PR_GET_NAME", out(chars(nameLen+1))),
		on(21, "PR_GET_SECCOMP").as(Confinement),
		on(22, "PR_SET_SECCOMP", enum("SECCOMP_MODE_", "DISABLED STRICT FILTER"), pointer).as(Seccomp).with(livesInRecorder),
		on(23, "PR_CAPBSET_READ", long),
		on(24, "PR_CAPBSET_DROP", long),
		on(25, "PR_GET_TSC", out(intBox)),
		on(26, "PR_SET_TSC", long).refuse(unix.EINVAL, changesCPU),
		on(27, "PR_GET_SECUREBITS"),
		on(28, "PR_SET_SECUREBITS", hex),
		on(29, "PR_SET_TIMERSLACK", size),
		on(30, "PR_GET_TIMERSLACK"),
		on(31, "PR_TASK_PERF_EVENTS_DISABLE"),
		on(32, "PR_TASK_PERF_EVENTS_ENABLE"),
		on(33, "PR_MCE_KILL", long, long),
		on(34, "PR_MCE_KILL_GET"),
		on(35, "PR_SET_MM", long, hex, hex).refuse(unix.EINVAL, changesSpace),
		on(36, "PR_SET_CHILD_SUBREAPER", long),
		on(37, "PR_GET_CHILD_SUBREAPER", out(intBox)),
		on(38, "PR_SET_NO_NEW_PRIVS", long).as(Confinement),
		on(39, "PR_GET_NO_NEW_PRIVS").as(Confinement),
		on(40, "PR_GET_TID_ADDRESS", out(addressBox)),
		on(41, "PR_SET_THP_DISABLE", long),
		on(42, "PR_GET_THP_DISABLE"),
		on(47, "PR_CAP_AMBIENT", long, long),
		on(52, "PR_GET_SPECULATION_CTRL", long),
		on(53, "PR_SET_SPECULATION_CTRL", long, hex),
		on(55, "PR_SET_TAGGED_ADDR_CTRL", hex).refuse(unix.EINVAL, changesCPU).quietly(),
		on(56, "PR_GET_TAGGED_ADDR_CTRL").refuse(unix.EINVAL, changesCPU).quietly(),
		on(57, "PR_SET_IO_FLUSHER", long),
		on(58, "PR_GET_IO_FLUSHER"),
		on(59, "PR_SET_SYSCALL_USER_DISPATCH", long, hex, hex, pointer).refuse(unix.EINVAL, breaksTracer),
		on(62, "PR_SCHED_CORE", long, integer, long, outCompared(upTo(8))),
		on(65, "PR_SET_MDWE", hex).refuse(unix.EINVAL, breaksTracer),
		on(66, "PR_GET_MDWE"),
		on(67, "PR_SET_MEMORY_MERGE", long),
		on(68, "PR_GET_MEMORY_MERGE"),
		on(74, "PR_GET_SHADOW_STACK_STATUS", pointer).refuse(unix.EINVAL, changesCPU).quietly(),
		on(75, "PR_SET_SHADOW_STACK_STATUS", hex).refuse(unix.EINVAL, changesCPU).quietly(),
		on(76, "PR_LOCK_SHADOW_STACK_STATUS", hex).refuse(unix.EINVAL, changesCPU).quietly(),
		on(77, "PR_TIMER_CREATE_RESTORE_IDS", long),
		on(78, "PR_FUTEX_HASH", long, long),
		on(79, "PR_RSEQ_SLICE_EXTENSION", long, hex).refuse(unix.EINVAL, writesLater).quietly(),
		on(0x41555856, "PR_GET_AUXV", outBytes(2).shown(showPointer), size),
		on(0x53564d41, "PR_SET_VMA", long, pointer, size, plainStr),
		on(0x59616d61, "PR_SET_PTRACER", long),
	}
}

func seccompRequests() []*Row {
	how := flags("SECCOMP_FILTER_FLAG_", "TSYNC LOG SPEC_ALLOW NEW_LISTENER TSYNC_ESRCH WAIT_KILLABLE_RECV")
	filter := record(16, field{"len", 0, scalar(2, unsigned)}, field{"filter", 8, address})
	return []*Row{
		on(0, "SECCOMP_SET_MODE_STRICT", hex, pointer).as(Seccomp).with(livesInRecorder),
		on(1, "SECCOMP_SET_MODE_FILTER", how, in(filter)).as(Seccomp).with(livesInRecorder),
		on(2, "SECCOMP_GET_ACTION_AVAIL", hex, in(boxed(4, hex))),
		on(3, "SECCOMP_GET_NOTIF_SIZES", hex, outCompared(upTo(6))),
	}
}

func archRequests() []*Row {
	probed := func(value uint32, name string) *Row {
		return on(value, name, hex).refuse(unix.EINVAL, changesCPU).quietly()
	}
	return []*Row{
		on(0x1001, "ARCH_SET_GS", hex).as(SetSegment),
		on(0x1002, "ARCH_SET_FS", hex).as(SetSegment),
		on(0x1003, "ARCH_GET_FS", out(addressBox)),
		on(0x1004, "ARCH_GET_GS", out(addressBox)),
		on(0x1011, "ARCH_GET_CPUID"),
		on(0x1012, "ARCH_SET_CPUID", long).refuse(unix.ENODEV, changesCPU),
		probed(0x1021, "ARCH_GET_XCOMP_SUPP"),
		probed(0x1022, "ARCH_GET_XCOMP_PERM"),
		probed(0x1023, "ARCH_REQ_XCOMP_PERM"),
		probed(0x1024, "ARCH_GET_XCOMP_GUEST_PERM"),
		probed(0x1025, "ARCH_REQ_XCOMP_GUEST_PERM"),
		on(0x2001, "ARCH_MAP_VDSO_X32", hex).refuse(unix.EINVAL, changesSpace),
		on(0x2002, "ARCH_MAP_VDSO_32", hex).refuse(unix.EINVAL, changesSpace),
		on(0x2003, "ARCH_MAP_VDSO_64", hex).refuse(unix.EINVAL, changesSpace),
		probed(0x3001, "ARCH_CET_STATUS"), // never in a released kernel, but glibc before 2.39 asks
		probed(0x4001, "ARCH_GET_UNTAG_MASK"),
		probed(0x4002, "ARCH_ENABLE_TAGGED_ADDR"),
		probed(0x4003, "ARCH_GET_MAX_TAG_BITS"),
		probed(0x4004, "ARCH_FORCE_TAGGED_SVA"),
		probed(0x5001, "ARCH_SHSTK_ENABLE"),
		probed(0x5002, "ARCH_SHSTK_DISABLE"),
		probed(0x5003, "ARCH_SHSTK_LOCK"),
		probed(0x5004, "ARCH_SHSTK_UNLOCK"),
		probed(0x5005, "ARCH_SHSTK_STATUS"),
	}
}
