package syscalls

import "golang.org/x/sys/unix"

var (
	rwFlags     = flags("RWF_", "HIPRI DSYNC SYNC NOWAIT APPEND NOAPPEND ATOMIC DONTCACHE")
	spliceFlags = flags("SPLICE_F_", "MOVE NONBLOCK MORE GIFT")
	whence      = enum("SEEK_", "SET CUR END DATA HOLE")
	fileLock    = record(32,
		field{"l_type", 0, scalar(2, enum("F_", "RDLCK WRLCK UNLCK"))},
		field{"l_whence", 2, scalar(2, whence)},
		field{"l_start", 8, i64},
		field{"l_len", 16, i64})
)

func ioCalls() []*Row {
	offset := inOut(succeeded, longBox.after())
	return []*Row{
		call(0, "read", streamFD, outBytes(2), size).moves(Reads, flat(1)).waits(Maybe).fast(),
		call(1, "write", sinkFD, sentData, size).moves(Sends, flat(1)).waits(Maybe).fast(),
		call(3, "close", fd.is(isClosed)).with(changesDescriptors).causes(closes).fast(),
		call(8, "lseek", fd, long, whence).fast(),
		ioctl(),
		call(17, "pread64", streamFD, outBytes(2), size, long).moves(Reads, flat(1).positioned()).waits(Maybe).fast(),
		call(18, "pwrite64", sinkFD, sentData, size, long).moves(Sends, flat(1).positioned()).waits(Maybe).fast(),
		call(19, "readv", streamFD, outVector, integer).moves(Reads, vectored).waits(Maybe),
		call(20, "writev", sinkFD, sentVector, integer).moves(Sends, vectored).waits(Maybe),
		call(22, "pipe", out(fdPair)).causes(createsPair("pipe", 0)).fast(),
		call(32, "dup", fd).causes(duplicates).fast(),
		call(33, "dup2", fd, fd).with(changesDescriptors).causes(duplicates),
		// sendfile stores the offset back even when it fails.
		call(40, "sendfile", targetFD, sourceFD, inOut(always, longBox.after()).is(isSourceOffset), size).
			moves(Copies, counted(3)).waits(Maybe),
		call(72, "fcntl", fd, request, hex).requests(allBits, unix.EINVAL, fcntlRequests()...),
		call(73, "flock", fd, flags("LOCK_", "SH EX NB UN")).waits(Maybe).fast().
			unless("LOCK_NB", set(1, unix.LOCK_NB)).unless("LOCK_UN", set(1, unix.LOCK_UN)),
		call(74, "fsync", fd).waits(Maybe).fast(),
		call(75, "fdatasync", fd).waits(Maybe).fast(),
		call(77, "ftruncate", targetFD, long).fast(),
		call(162, "sync"),
		call(187, "readahead", fd, long, size).fast(),
		call(206, "io_setup", unsigned, pointer).refuse(unix.ENOSYS, writesLater),
		call(207, "io_destroy", hex).refuse(unix.ENOSYS, writesLater),
		call(208, "io_getevents", hex, long, long, pointer, pointer).refuse(unix.ENOSYS, writesLater),
		call(209, "io_submit", hex, long, pointer).refuse(unix.ENOSYS, writesLater),
		call(210, "io_cancel", hex, pointer, pointer).refuse(unix.ENOSYS, writesLater),
		call(221, "fadvise64", fd, long, long, enum("POSIX_FADV_", "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED NOREUSE")).fast(),
		call(275, "splice", sourceFD, offset.is(isSourceOffset), targetFD, offset, size, spliceFlags).
			moves(Copies, counted(4)).waits(Maybe),
		call(276, "tee", sourceFD, targetFD, size, spliceFlags).waits(Maybe),
		call(277, "sync_file_range", fd, long, long, flags("SYNC_FILE_RANGE_", "WAIT_BEFORE WRITE WAIT_AFTER")).fast(),
		call(278, "vmsplice", fd, pointer, size, spliceFlags).refuse(unix.ENOSYS, "the pipe would keep the program's pages"),
		call(285, "fallocate", targetFD, flags("FALLOC_FL_",
			"KEEP_SIZE PUNCH_HOLE NO_HIDE_STALE COLLAPSE_RANGE ZERO_RANGE INSERT_RANGE UNSHARE_RANGE"), long, long).fast(),
		call(292, "dup3", fd, fd, descriptorFlags("O_")).with(changesDescriptors).causes(duplicates),
		call(293, "pipe2", out(fdPair), arg{show: openBits.showSet}).causes(createsPair("pipe", 0)).fast(),
		call(295, "preadv", streamFD, outVector, integer, long).moves(Reads, vectored.positioned()).waits(Maybe),
		call(296, "pwritev", sinkFD, sentVector, integer, long).moves(Sends, vectored.positioned()).waits(Maybe),
		call(306, "syncfs", fd),
		call(326, "copy_file_range", sourceFD, inOut(positive, longBox.after()).is(isSourceOffset), targetFD,
			inOut(positive, longBox.after()), size, hex).moves(Copies, counted(4)).fast(null(1), null(3)),
		call(327, "preadv2", streamFD, outVector, integer, long, arg{show: showNothing}, rwFlags).
			moves(Reads, vectored.positioned()).waits(Maybe),
		call(328, "pwritev2", sinkFD, sentVector, integer, long, arg{show: showNothing}, rwFlags).
			moves(Sends, vectored.positioned()).waits(Maybe),
		call(333, "io_pgetevents", hex, long, long, pointer, pointer, pointer).refuse(unix.ENOSYS, writesLater),
		call(436, "close_range", unsigned, unsigned, flags("CLOSE_RANGE_", "UNSHARE=2 CLOEXEC")).
			with(changesDescriptors).causes(closesRange),
		call(451, "cachestat", fd, pointer, out(opaque(40)), hex),
	}
}

func fcntlRequests() []*Row {
	fdFlags := flags("FD_", "CLOEXEC")
	seals := flags("F_SEAL_", "SEAL SHRINK GROW WRITE FUTURE_WRITE EXEC")
	owner := record(8, field{"type", 0, scalar(4, enum("F_OWNER_", "TID PID PGRP"))}, field{"pid", 4, i32})
	return []*Row{
		on(0, "F_DUPFD", integer).causes(duplicates).fast(),
		on(1, "F_GETFD").returns(withHex(fdFlags)).fast(),
		on(2, "F_SETFD", fdFlags).fast(),
		on(3, "F_GETFL").returns(withHex(accessFlags)).fast(),
		on(4, "F_SETFL", accessFlags).with(changesDescriptors),
		on(5, "F_GETLK", inOut(succeeded, fileLock)),
		on(6, "F_SETLK", in(fileLock)).fast(),
		on(7, "F_SETLKW", in(fileLock)).waits(Maybe),
		on(8, "F_SETOWN", integer),
		on(9, "F_GETOWN"),
		on(10, "F_SETSIG", signal),
		on(11, "F_GETSIG"),
		on(15, "F_SETOWN_EX", in(owner)),
		on(16, "F_GETOWN_EX", out(owner)),
		on(17, "F_GETOWNER_UIDS", out(repeated(2, u32))),
		on(36, "F_OFD_GETLK", inOut(succeeded, fileLock)),
		on(37, "F_OFD_SETLK", in(fileLock)).fast(),
		on(38, "F_OFD_SETLKW", in(fileLock)).waits(Maybe),
		on(1024, "F_SETLEASE", enum("F_", "RDLCK WRLCK UNLCK")),
		on(1025, "F_GETLEASE"),
		on(1026, "F_NOTIFY", flags("DN_", "ACCESS MODIFY CREATE DELETE RENAME ATTRIB MULTISHOT=0x80000000")),
		on(1027, "F_DUPFD_QUERY", fd),
		on(1028, "F_CREATED_QUERY"),
		on(1030, "F_DUPFD_CLOEXEC", integer).causes(duplicates).fast(),
		on(1031, "F_SETPIPE_SZ", integer),
		on(1032, "F_GETPIPE_SZ").fast(),
		on(1033, "F_ADD_SEALS", seals),
		on(1034, "F_GET_SEALS").returns(withHex(seals)),
		on(1035, "F_GET_RW_HINT", out(longBox)),
		on(1036, "F_SET_RW_HINT", in(longBox)),
		on(1037, "F_GET_FILE_RW_HINT", out(longBox)),
		on(1038, "F_SET_FILE_RW_HINT", in(longBox)),
	}
}

// withHex shows a result that is a set of flags as a number first.
func withHex(a arg) arg {
	return arg{show: func(p *printer, v uint64) {
		showHex(p, v)
		if v != 0 {
			p.put(" (flags ")
			a.show(p, v)
			p.put(")")
		}
	}}
}
