package syscalls

import "golang.org/x/sys/unix"

var (
	openBits = bits("O_", `CREAT=0x40 EXCL NOCTTY TRUNC APPEND NONBLOCK SYNC=0x101000 DSYNC=0x1000 DIRECT=0x4000 LARGEFILE
		NOFOLLOW=0x20000 NOATIME CLOEXEC PATH=0x200000 TMPFILE=0x410000 DIRECTORY=0x10000 ASYNC=0x2000`)
	accessFlags = mixed(unix.O_ACCMODE, enum("O_", "RDONLY WRONLY RDWR ACCMODE"), openBits)
	openFlags   = accessFlags.is(isOpenFlags)
	// createMode follows open flags, and counts only if they create a file.
	createMode = arg{show: func(p *printer, v uint64) {
		if p.args[p.at-1]&(unix.O_CREAT|unix.O_TMPFILE&^unix.O_DIRECTORY) != 0 {
			showOctal(p, v)
		}
	}}
	atFlags    = flags("AT_", "STATX_FORCE_SYNC=0x2000 STATX_DONT_SYNC SYMLINK_NOFOLLOW=0x100 REMOVEDIR SYMLINK_FOLLOW NO_AUTOMOUNT EMPTY_PATH RECURSIVE=0x8000")
	accessMode = flags("", "F_OK=0 R_OK=4 W_OK=2 X_OK=1")
	fileTypes  = values("S_IF", "IFO=0x1000 CHR=0x2000 DIR=0x4000 BLK=0x6000 REG=0x8000 LNK=0xa000 SOCK=0xc000")
	fileMode   = arg{show: func(p *printer, v uint64) {
		if name := fileTypes.name(v & unix.S_IFMT); name != "" {
			p.put(name)
			p.put("|")
			v &^= unix.S_IFMT
		}
		showOctal(p, v)
	}}
	statxMask = flags("STATX_", `ALL=0xfff BASIC_STATS=0x7ff TYPE=1 MODE NLINK UID GID ATIME MTIME CTIME INO SIZE BLOCKS
		BTIME MNT_ID DIOALIGN MNT_ID_UNIQUE`)

	stat    = excerpt(144, field{"st_mode", 24, scalar(4, fileMode)}, field{"st_size", 48, i64})
	statx   = excerpt(256, field{"stx_mode", 28, scalar(2, fileMode)}, field{"stx_size", 40, u64})
	statfs  = excerpt(120, field{"f_type", 0, scalar(8, hex)}, field{"f_bsize", 8, i64}, field{"f_blocks", 16, u64}, field{"f_bfree", 24, u64})
	openHow = record(24, field{"flags", 0, scalar(8, accessFlags)}, field{"mode", 8, scalar(8, mode)},
		field{"resolve", 16, scalar(8, flags("RESOLVE_", "NO_XDEV NO_MAGICLINKS NO_SYMLINKS BENEATH IN_ROOT CACHED"))})
)

// opening completes a row of the open family. Only a FIFO, a device or a lease makes it wait.
func opening(r *Row) *Row {
	at := r.find(isOpenFlags)
	return r.waits(Maybe).fast().
		unless("O_NONBLOCK", set(at, unix.O_NONBLOCK)).
		unless("O_DIRECTORY", set(at, unix.O_DIRECTORY)).
		unless("O_CREAT and O_EXCL", set(at, unix.O_CREAT|unix.O_EXCL)).
		unless("O_PATH", set(at, unix.O_PATH))
}

func fileCalls() []*Row {
	// The padding between entries is counted and not written.
	entries := countedBytes(2, func(*planner) bool { return true }).shown(showPointer)
	linkText := func(sizeAt int) arg { return outBytes(sizeAt).shown(showPathResult(0)) }
	return append([]*Row{
		opening(call(2, "open", str, openFlags, createMode).causes(opens("", 0))),
		call(4, "stat", str, out(stat)).fast(),
		call(5, "fstat", fd, out(stat)).fast(),
		call(6, "lstat", str, out(stat)).fast(),
		call(21, "access", str, accessMode).fast(),
		call(76, "truncate", str, long).with(truncates),
		call(78, "getdents", fd, entries, unsigned).fast(),
		call(79, "getcwd", outBytes(1).shown(showPathResult(1)), size).fast(),
		call(80, "chdir", str).fast(),
		call(81, "fchdir", fd).fast(),
		call(82, "rename", str, str).fast(),
		call(83, "mkdir", str, mode).fast(),
		call(84, "rmdir", str).fast(),
		call(85, "creat", str, mode).waits(Maybe).with(truncates).causes(opens("", 0)),
		call(86, "link", str, str).fast(),
		call(87, "unlink", str).fast(),
		call(88, "symlink", str, str).fast(),
		call(89, "readlink", str, linkText(2), integer).fast(),
		call(90, "chmod", str, mode).fast(),
		call(91, "fchmod", fd, mode).fast(),
		call(92, "chown", str, integer, integer).fast(),
		call(93, "fchown", fd, integer, integer).fast(),
		call(94, "lchown", str, integer, integer).fast(),
		call(95, "umask", mode).returns(mode).fast(),
		call(132, "utime", str, in(record(16, field{"actime", 0, i64}, field{"modtime", 8, i64}))).fast(),
		call(133, "mknod", str, fileMode, hex).fast(),
		call(136, "ustat", hex, out(opaque(32))),
		call(137, "statfs", str, out(statfs)).fast(),
		call(138, "fstatfs", fd, out(statfs)).fast(),
		call(217, "getdents64", fd, entries, unsigned).fast(),
		call(235, "utimes", str, in(repeated(2, timeval))).fast(),
		opening(call(257, "openat", dirFD, str, openFlags, createMode).causes(opensAt)),
		call(258, "mkdirat", dirFD, str, mode).fast(),
		call(259, "mknodat", dirFD, str, fileMode, hex).fast(),
		call(260, "fchownat", dirFD, str, integer, integer, atFlags).fast(),
		call(261, "futimesat", dirFD, str, in(repeated(2, timeval))).fast(),
		call(262, "newfstatat", dirFD, str, out(stat), atFlags).fast(),
		call(263, "unlinkat", dirFD, str, atFlags).fast(),
		call(264, "renameat", dirFD, str, dirFD, str).fast(),
		call(265, "linkat", dirFD, str, dirFD, str, atFlags).fast(),
		call(266, "symlinkat", str, dirFD, str).fast(),
		call(267, "readlinkat", dirFD, str, linkText(3), integer).fast(),
		call(268, "fchmodat", dirFD, str, mode).fast(),
		call(269, "faccessat", dirFD, str, accessMode).fast(),
		call(280, "utimensat", dirFD, str, in(repeated(2, fileTime)), atFlags).fast(),
		call(303, "name_to_handle_at", dirFD, str, outCompared(upTo(8+128)), outCompared(upTo(8)), hex),
		call(304, "open_by_handle_at", dirFD, pointer, openFlags).waits(Maybe).causes(creates("handle")),
		call(316, "renameat2", dirFD, str, dirFD, str, flags("RENAME_", "NOREPLACE EXCHANGE WHITEOUT")).fast(),
		call(332, "statx", dirFD, str, atFlags, statxMask, out(statx)).fast(),
		call(437, "openat2", dirFD, str, in(openHow), size).waits(Maybe).with(truncates).causes(opensAt),
		call(439, "faccessat2", dirFD, str, accessMode, flags("AT_", "SYMLINK_NOFOLLOW=0x100 EACCESS EMPTY_PATH=0x1000")).fast(),
		call(452, "fchmodat2", dirFD, str, mode, atFlags).fast(),
		call(468, "file_getattr", dirFD, str, outSized(3, 4096), size, atFlags),
		call(469, "file_setattr", dirFD, str, pointer, size, atFlags),
	}, xattrCalls()...)
}

var fileTime = shape{16, func(p *printer, b []byte) {
	switch le.Uint64(b[8:]) {
	case unix.UTIME_NOW:
		p.put("UTIME_NOW")
	case unix.UTIME_OMIT:
		p.put("UTIME_OMIT")
	default:
		timespec.show(p, b)
	}
}}

// showPathResult shows in full a path whose length, with nuls bytes after it, is the result.
func showPathResult(nuls int64) format {
	return func(p *printer, addr uint64) {
		if path := p.bytes(addr, min(amount(p.result-nuls), maxPath)); len(path) > 0 {
			p.quote(path, false)
			return
		}
		showPointer(p, addr)
	}
}

func xattrCalls() []*Row {
	how := flags("XATTR_", "CREATE REPLACE")
	// struct xattr_args holds the value's address and then its size.
	valueArgs := custom("*result* bytes of the value", func(p *planner, at int) {
		args := p.arg(at, min(p.args[at+1], 4096), Buffer{In: true})
		p.child(args, 0, p.field(args, 8, 4), Buffer{wrote: perResult(1)})
	})
	// A value to set is shown by its address: a note of variable size would keep the call off the fast path.
	return []*Row{
		call(188, "setxattr", str, plainStr, pointer, size, how).fast(),
		call(189, "lsetxattr", str, plainStr, pointer, size, how).fast(),
		call(190, "fsetxattr", fd, plainStr, pointer, size, how).fast(),
		call(191, "getxattr", str, plainStr, outBytes(3), size).fast(),
		call(192, "lgetxattr", str, plainStr, outBytes(3), size).fast(),
		call(193, "fgetxattr", fd, plainStr, outBytes(3), size).fast(),
		call(194, "listxattr", str, outBytes(2), size).fast(),
		call(195, "llistxattr", str, outBytes(2), size).fast(),
		call(196, "flistxattr", fd, outBytes(2), size).fast(),
		call(197, "removexattr", str, plainStr).fast(),
		call(198, "lremovexattr", str, plainStr).fast(),
		call(199, "fremovexattr", fd, plainStr).fast(),
		call(463, "setxattrat", dirFD, str, atFlags, plainStr, pointer, size),
		call(464, "getxattrat", dirFD, str, atFlags, plainStr, valueArgs, size),
		call(465, "listxattrat", dirFD, str, atFlags, outBytes(4), size),
		call(466, "removexattrat", dirFD, str, atFlags, plainStr),
	}
}
