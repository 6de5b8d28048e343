package syscalls

import "golang.org/x/sys/unix"

// The flags of io_uring_enter that decide how it waits.
const (
	EnterGetEvents = 1
	EnterExtArg    = 8
)

func ringCalls() []*Row {
	setupFlags := flags("IORING_SETUP_", `IOPOLL SQPOLL SQ_AFF CQSIZE CLAMP ATTACH_WQ R_DISABLED SUBMIT_ALL COOP_TASKRUN TASKRUN_FLAG
		SQE128 CQE32 SINGLE_ISSUER DEFER_TASKRUN NO_MMAP REGISTERED_FD_ONLY NO_SQARRAY`)
	params := excerpt(120, field{"sq_entries", 0, u32}, field{"cq_entries", 4, u32}, field{"flags", 8, scalar(4, setupFlags)})
	enterFlags := flags("IORING_ENTER_", "GETEVENTS SQ_WAKEUP SQ_WAIT EXT_ARG REGISTERED_RING")
	waitArgs := in(excerpt(timeoutHolderSize, field{"sigmask", 0, address}, field{"ts", heldTimeoutAt, address})).is(isMask | holdsTimeout)
	return []*Row{
		call(425, "io_uring_setup", unsigned, inOut(succeeded, params)).as(SetupRing).with(livesInRecorder).causes(creates("io_uring")),
		call(426, "io_uring_enter", fd, unsigned, unsigned, enterFlags, waitMask, size).as(EnterRing).with(livesInRecorder).waits(Usually).
			unless("flags that lack IORING_ENTER_GETEVENTS", Guard{Arg: 3, Mask: EnterGetEvents}).
			when("IORING_ENTER_EXT_ARG", func(r *Row) { r.args[4] = waitArgs }, set(3, EnterGetEvents|EnterExtArg)),
		call(427, "io_uring_register", fd, request, pointer, unsigned).requests(allBits, unix.EINVAL, registerRequests()...),
	}
}

func registerRequests() []*Row {
	kept := func(value uint32, name string, argument arg) *Row {
		return on(value, "IORING_"+name, argument, unsigned).as(RegisterInRing).with(livesInRecorder)
	}
	passed := func(value uint32, name string, argument arg) *Row {
		return on(value, "IORING_"+name, argument, unsigned)
	}
	probe := outCompared(func(p *planner, at int) uint64 { return 16 + 8*min(uint64(uint32(p.args[at+1])), 256) })
	return []*Row{
		kept(0, "REGISTER_BUFFERS", inArray(remoteIovec)),
		kept(1, "UNREGISTER_BUFFERS", pointer),
		kept(2, "REGISTER_FILES", inArray(scalar(4, fd))),
		kept(3, "UNREGISTER_FILES", pointer),
		passed(4, "REGISTER_EVENTFD", in(boxed(4, fd))),
		passed(5, "UNREGISTER_EVENTFD", pointer),
		kept(6, "REGISTER_FILES_UPDATE", pointer),
		passed(7, "REGISTER_EVENTFD_ASYNC", in(boxed(4, fd))),
		kept(8, "REGISTER_PROBE", probe),
		passed(9, "REGISTER_PERSONALITY", pointer),
		passed(10, "UNREGISTER_PERSONALITY", pointer),
		passed(12, "REGISTER_ENABLE_RINGS", pointer),
		kept(13, "REGISTER_FILES2", pointer),
		kept(14, "REGISTER_FILES_UPDATE2", pointer),
		kept(15, "REGISTER_BUFFERS2", pointer),
		kept(16, "REGISTER_BUFFERS_UPDATE", pointer),
		passed(17, "REGISTER_IOWQ_AFF", pointer),
		passed(18, "UNREGISTER_IOWQ_AFF", pointer),
		passed(19, "REGISTER_IOWQ_MAX_WORKERS", inOut(succeeded, repeated(2, u32))),
		passed(20, "REGISTER_RING_FDS", pointer).refuse(unix.EINVAL, "ttd knows a ring by its descriptor").quietly(),
		kept(22, "REGISTER_PBUF_RING", pointer),
		kept(23, "UNREGISTER_PBUF_RING", pointer),
		kept(24, "REGISTER_SYNC_CANCEL", pointer),
		passed(25, "REGISTER_FILE_ALLOC_RANGE", pointer),
	}
}
