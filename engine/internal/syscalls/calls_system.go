package syscalls

import (
	"slices"

	"golang.org/x/sys/unix"
)

func systemCalls() []*Row {
	utsname := excerpt(390, field{"sysname", 0, chars(65)}, field{"nodename", 65, chars(65)}, field{"release", 130, chars(65)})
	sysinfo := excerpt(112, field{"uptime", 0, i64}, field{"totalram", 32, u64}, field{"freeram", 40, u64})
	log := custom("*result* bytes", func(p *planner, at int) { p.arg(at, count(p.args[at+1]), Buffer{wrote: perResult(1)}) })
	return slices.Concat([]*Row{
		call(63, "uname", out(utsname)).fast(),
		call(99, "sysinfo", out(sysinfo)).fast(),
		call(103, "syslog", request, pointer, integer).requests(allBits, unix.EINVAL,
			on(0, "SYSLOG_ACTION_CLOSE"), on(1, "SYSLOG_ACTION_OPEN"), on(2, "SYSLOG_ACTION_READ", log, integer).waits(Usually),
			on(3, "SYSLOG_ACTION_READ_ALL", log, integer), on(4, "SYSLOG_ACTION_READ_CLEAR", log, integer),
			on(5, "SYSLOG_ACTION_CLEAR"), on(6, "SYSLOG_ACTION_CONSOLE_OFF"), on(7, "SYSLOG_ACTION_CONSOLE_ON"),
			on(8, "SYSLOG_ACTION_CONSOLE_LEVEL", pointer, integer), on(9, "SYSLOG_ACTION_SIZE_UNREAD"),
			on(10, "SYSLOG_ACTION_SIZE_BUFFER")),
		call(139, "sysfs", integer, hex, pointer).when("2", func(r *Row) { r.args[2] = outCompared(upTo(256)) }, equal(0, 2)),
		call(153, "vhangup"),
		call(163, "acct", str),
		call(167, "swapon", str, hex),
		call(168, "swapoff", str),
		call(169, "reboot", hex, hex, hex, pointer),
		call(170, "sethostname", inData, integer),
		call(171, "setdomainname", inData, integer),
		call(172, "iopl", integer).refuse(unix.EPERM, "input from I/O ports would not be logged"),
		call(173, "ioperm", hex, size, integer).refuse(unix.EPERM, "input from I/O ports would not be logged"),
		call(175, "init_module", pointer, size, plainStr),
		call(176, "delete_module", plainStr, hex),
		call(246, "kexec_load", hex, size, pointer, hex),
		call(298, "perf_event_open", pointer, integer, integer, fd, hex).refuse(unix.ENOSYS, writesLater),
		call(313, "finit_module", fd, plainStr, hex),
		call(318, "getrandom", outBytes(1), size, flags("GRND_", "NONBLOCK RANDOM INSECURE")).moves(Generates, flat(0)).fast(),
		call(320, "kexec_file_load", fd, fd, size, plainStr, hex),
		call(321, "bpf", integer, pointer, unsigned).refuse(unix.ENOSYS, writesLater),
		call(335, "uretprobe").refuse(unix.ENOSYS, breaksTracer),
		call(336, "uprobe").refuse(unix.ENOSYS, breaksTracer),
		call(470, "listns", pointer, outArray(u64, 2), size, hex),
	}, mountCalls(), securityCalls(), removedCalls())
}

func mountCalls() []*Row {
	return []*Row{
		call(155, "pivot_root", str, str),
		call(161, "chroot", str),
		call(165, "mount", str, str, plainStr, hex, pointer),
		call(166, "umount2", str, flags("", "MNT_FORCE MNT_DETACH MNT_EXPIRE UMOUNT_NOFOLLOW")),
		call(179, "quotactl", hex, str, integer, quotaData),
		call(428, "open_tree", dirFD, str, hex).causes(opensAt),
		call(429, "move_mount", dirFD, str, dirFD, str, hex),
		call(430, "fsopen", plainStr, hex).causes(opens("fscontext:", 0)),
		call(431, "fsconfig", fd, unsigned, plainStr, pointer, integer),
		call(432, "fsmount", fd, hex, hex).causes(creates("mount")),
		call(433, "fspick", dirFD, str, hex).causes(creates("fscontext")),
		call(442, "mount_setattr", dirFD, str, atFlags, pointer, size),
		call(443, "quotactl_fd", fd, hex, integer, quotaData),
		call(457, "statmount", pointer, outCompared(nextArg), size, hex),
		call(458, "listmount", pointer, outArray(u64, 2), size, hex),
		call(467, "open_tree_attr", dirFD, str, hex, pointer, size).causes(opensAt),
		call(472, "fchroot", fd, hex),
	}
}

// quotaData has room for the largest structure of any quota command.
var quotaData = outCompared(upTo(256))

func securityCalls() []*Row {
	// These store the size that they need, and then as much as fits.
	sized := outCompared(func(p *planner, at int) uint64 { return p.word(p.args[at+1], 4) })
	needed := inOut(successOr(unix.E2BIG), intBox)
	return []*Row{
		call(248, "add_key", plainStr, plainStr, pointer, size, integer),
		call(249, "request_key", plainStr, plainStr, plainStr, integer).waits(Maybe),
		call(250, "keyctl", request, hex, hex, hex, hex).requests(allBits, unix.EOPNOTSUPP, keyRequests()...),
		call(444, "landlock_create_ruleset", pointer, size, hex),
		call(445, "landlock_add_rule", fd, integer, pointer, hex),
		call(446, "landlock_restrict_self", fd, hex),
		call(459, "lsm_get_self_attr", unsigned, sized, needed, hex),
		call(460, "lsm_set_self_attr", unsigned, pointer, unsigned, hex),
		call(461, "lsm_list_modules", sized, needed, hex),
	}
}

func keyRequests() []*Row {
	key := integer
	// The result is the size of the whole value. Whether one that does not fit is cut or left out depends on the key.
	value := countedBytes(3, func(*planner) bool { return true }).shown(showPointer)
	transformed := outCompared(func(p *planner, _ int) uint64 { return p.word(p.args[1]+8, 4) }) // out_len
	return []*Row{
		on(0, "KEYCTL_GET_KEYRING_ID", key, integer),
		on(1, "KEYCTL_JOIN_SESSION_KEYRING", plainStr),
		on(2, "KEYCTL_UPDATE", key, pointer, size),
		on(3, "KEYCTL_REVOKE", key),
		on(4, "KEYCTL_CHOWN", key, integer, integer),
		on(5, "KEYCTL_SETPERM", key, hex),
		on(6, "KEYCTL_DESCRIBE", key, value, size),
		on(7, "KEYCTL_CLEAR", key),
		on(8, "KEYCTL_LINK", key, key),
		on(9, "KEYCTL_UNLINK", key, key),
		on(10, "KEYCTL_SEARCH", key, plainStr, plainStr, key),
		on(11, "KEYCTL_READ", key, value, size),
		on(12, "KEYCTL_INSTANTIATE", key, pointer, size, key),
		on(13, "KEYCTL_NEGATE", key, unsigned, key),
		on(14, "KEYCTL_SET_REQKEY_KEYRING", integer),
		on(15, "KEYCTL_SET_TIMEOUT", key, unsigned),
		on(16, "KEYCTL_ASSUME_AUTHORITY", key),
		on(17, "KEYCTL_GET_SECURITY", key, value, size),
		on(18, "KEYCTL_SESSION_TO_PARENT"),
		on(19, "KEYCTL_REJECT", key, unsigned, unsigned, key),
		on(20, "KEYCTL_INSTANTIATE_IOV", key, pointer, unsigned, key),
		on(21, "KEYCTL_INVALIDATE", key),
		on(22, "KEYCTL_GET_PERSISTENT", integer, key),
		on(23, "KEYCTL_DH_COMPUTE", pointer, value, size, pointer),
		on(24, "KEYCTL_PKEY_QUERY", key, hex, plainStr, out(opaque(56))),
		on(25, "KEYCTL_PKEY_ENCRYPT", pointer, plainStr, pointer, transformed),
		on(26, "KEYCTL_PKEY_DECRYPT", pointer, plainStr, pointer, transformed),
		on(27, "KEYCTL_PKEY_SIGN", pointer, plainStr, pointer, transformed),
		on(28, "KEYCTL_PKEY_VERIFY", pointer, plainStr, pointer, pointer),
		on(29, "KEYCTL_RESTRICT_KEYRING", key, plainStr, plainStr),
		on(30, "KEYCTL_MOVE", key, key, key, hex),
		on(31, "KEYCTL_CAPABILITIES", outSized(2, maxIO), size),
		on(32, "KEYCTL_WATCH_KEY", key, fd, integer),
	}
}

func removedCalls() []*Row {
	return []*Row{
		removed(134, "uselib"),
		removed(156, "_sysctl"),
		removed(174, "create_module"),
		removed(177, "get_kernel_syms"),
		removed(178, "query_module"),
		removed(180, "nfsservctl"),
		removed(181, "getpmsg"),
		removed(182, "putpmsg"),
		removed(183, "afs_syscall"),
		removed(184, "tuxcall"),
		removed(185, "security"),
		removed(212, "lookup_dcookie"),
		removed(214, "epoll_ctl_old"),
		removed(215, "epoll_wait_old"),
		removed(236, "vserver"),
	}
}
