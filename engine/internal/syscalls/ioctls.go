package syscalls

import (
	"slices"

	"golang.org/x/sys/unix"
)

func ioctl() *Row {
	return call(16, "ioctl", fd, request, hex).
		requests(allBits, unix.ENOTTY, slices.Concat(terminalRequests(), fileRequests(), networkRequests(), deviceRequests())...)
}

func terminalRequests() []*Row {
	modes := []field{
		{"c_iflag", 0, scalar(4, flags("", "IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IUCLC IXON IXANY IXOFF IMAXBEL IUTF8"))},
		{"c_oflag", 4, scalar(4, flags("", "OPOST OLCUC ONLCR OCRNL ONOCR ONLRET"))},
		{"c_lflag", 12, scalar(4, flags("", `ISIG ICANON XCASE ECHO ECHOE ECHOK ECHONL NOFLSH TOSTOP ECHOCTL ECHOPRT ECHOKE FLUSHO
			PENDIN=0x4000 IEXTEN EXTPROC`))},
	}
	// The kernel's termios is shorter than the C library's.
	termios, termios2, termio := excerpt(36, modes...), excerpt(44, modes...), opaque(18)
	winsize := record(8, field{"ws_row", 0, u16}, field{"ws_col", 2, u16}, field{"ws_xpixel", 4, u16}, field{"ws_ypixel", 6, u16})
	return []*Row{
		on(0x5401, "TCGETS", out(termios)).fast(),
		on(0x5402, "TCSETS", in(termios)),
		on(0x5403, "TCSETSW", in(termios)).waits(Maybe),
		on(0x5404, "TCSETSF", in(termios)).waits(Maybe),
		on(0x5405, "TCGETA", out(termio)),
		on(0x5406, "TCSETA", pointer),
		on(0x5407, "TCSETAW", pointer).waits(Maybe),
		on(0x5408, "TCSETAF", pointer).waits(Maybe),
		on(0x5409, "TCSBRK", integer).waits(Maybe),
		on(0x540a, "TCXONC", enum("TC", "OOFF OON IOFF ION")),
		on(0x540b, "TCFLSH", enum("TC", "IFLUSH OFLUSH IOFLUSH")),
		on(0x540c, "TIOCEXCL"),
		on(0x540d, "TIOCNXCL"),
		on(0x540e, "TIOCSCTTY", integer),
		on(0x540f, "TIOCGPGRP", out(intBox)).fast(),
		on(0x5410, "TIOCSPGRP", in(intBox)),
		on(0x5411, "TIOCOUTQ", out(intBox)).fast(),
		on(0x5412, "TIOCSTI", in(chars(1))),
		on(0x5413, "TIOCGWINSZ", out(winsize)).fast(),
		on(0x5414, "TIOCSWINSZ", in(winsize)),
		on(0x5415, "TIOCMGET", out(intBox)),
		on(0x5416, "TIOCMBIS", in(intBox)),
		on(0x5417, "TIOCMBIC", in(intBox)),
		on(0x5418, "TIOCMSET", in(intBox)),
		on(0x5419, "TIOCGSOFTCAR", out(intBox)),
		on(0x541a, "TIOCSSOFTCAR", in(intBox)),
		on(0x541d, "TIOCCONS"),
		on(0x541e, "TIOCGSERIAL", out(opaque(72))),
		on(0x541f, "TIOCSSERIAL", pointer),
		on(0x5420, "TIOCPKT", in(intBox)),
		on(0x5422, "TIOCNOTTY"),
		on(0x5423, "TIOCSETD", in(intBox)),
		on(0x5424, "TIOCGETD", out(intBox)),
		on(0x5425, "TCSBRKP", integer).waits(Maybe),
		on(0x5427, "TIOCSBRK").waits(Maybe),
		on(0x5428, "TIOCCBRK"),
		on(0x5429, "TIOCGSID", out(intBox)),
		on(0x802c542a, "TCGETS2", out(termios2)).fast(),
		on(0x402c542b, "TCSETS2", in(termios2)),
		on(0x402c542c, "TCSETSW2", in(termios2)).waits(Maybe),
		on(0x402c542d, "TCSETSF2", in(termios2)).waits(Maybe),
		on(0x542e, "TIOCGRS485", out(opaque(32))),
		on(0x542f, "TIOCSRS485", inOut(succeeded, opaque(32))),
		on(0x80045430, "TIOCGPTN", out(intBox)),
		on(0x40045431, "TIOCSPTLCK", in(intBox)),
		on(0x80045432, "TIOCGDEV", out(intBox)),
		on(0x40045436, "TIOCSIG", signal),
		on(0x5437, "TIOCVHANGUP"),
		on(0x80045438, "TIOCGPKT", out(intBox)),
		on(0x80045439, "TIOCGPTLCK", out(intBox)),
		on(0x80045440, "TIOCGEXCL", out(intBox)),
		on(0x5441, "TIOCGPTPEER", accessFlags).causes(creates("pty")),
		on(0x5456, "TIOCGLCKTRMIOS", out(termios)),
		on(0x5457, "TIOCSLCKTRMIOS", in(termios)),
		on(0x5459, "TIOCSERGETLSR", out(intBox)),
		on(0x545c, "TIOCMIWAIT", hex).waits(Usually),
		on(0x545d, "TIOCGICOUNT", out(opaque(80))),
		on(0x4b33, "KDGKBTYPE", out(boxed(1, hex))),
		on(0x4b3b, "KDGETMODE", out(intBox)),
		on(0x4b44, "KDGKBMODE", out(intBox)),
		on(0x5601, "VT_GETMODE", out(opaque(8))),
		on(0x5603, "VT_GETSTATE", outCompared(upTo(6))),
	}
}

// withEntries is a header that holds the number of entries after it.
func withEntries(header, countAt, countSize, entry uint64) arg {
	return outCompared(func(p *planner, at int) uint64 { return header + p.word(p.args[at]+countAt, countSize)*entry })
}

// Where a request has the size of its structure.
const (
	requestSizeShift = 16
	requestSizeMask  = 0x3fff << requestSizeShift
)

// extensible is a request whose structure grows from one kernel to the next. Its value is given with a size of zero.
func extensible(value uint32, name string) *Row {
	r := on(value, name, custom("as many bytes as the request says", func(p *planner, at int) {
		p.arg(at, p.args[at-1]&requestSizeMask>>requestSizeShift, Buffer{In: true, wrote: whole(succeeded)})
	}))
	r.guards[0].Mask &^= requestSizeMask
	return r
}

func fileRequests() []*Row {
	return []*Row{
		on(0x541b, "FIONREAD", out(intBox)).fast(),
		on(0x5421, "FIONBIO", in(intBox)).with(changesDescriptors),
		on(0x5450, "FIONCLEX").fast(),
		on(0x5451, "FIOCLEX").fast(),
		on(0x5452, "FIOASYNC", in(intBox)),
		on(0x5460, "FIOQSIZE", out(longBox)),
		on(0x1, "FIBMAP", inOut(always, intBox)),
		on(0x2, "FIGETBSZ", out(intBox)),
		on(0x40049409, "FICLONE", sourceFD).with(changesFirst).fast(),
		on(0x4020940d, "FICLONERANGE", in(record(32, field{"src_fd", 0, i64}, field{"src_offset", 8, u64},
			field{"src_length", 16, u64}, field{"dest_offset", 24, u64}))).with(changesFirst),
		on(0xc0189436, "FIDEDUPERANGE", withEntries(24, 16, 2, 32)),
		on(0xc0045877, "FIFREEZE"),
		on(0xc0045878, "FITHAW"),
		on(0xc0185879, "FITRIM", inOut(succeeded, opaque(24))),
		// These are declared with a long, and most file systems move an int.
		on(0x80086601, "FS_IOC_GETFLAGS", out(boxed(4, hex))),
		on(0x40086602, "FS_IOC_SETFLAGS", in(boxed(4, hex))),
		on(0x80087601, "FS_IOC_GETVERSION", outCompared(upTo(8))),
		on(0x40087602, "FS_IOC_SETVERSION", in(intBox)),
		on(0xc020660b, "FS_IOC_FIEMAP", withEntries(32, 24, 4, 56)),
		on(0x801c581f, "FS_IOC_FSGETXATTR", out(opaque(28))),
		on(0x401c5820, "FS_IOC_FSSETXATTR", pointer),
		on(0x81009431, "FS_IOC_GETFSLABEL", outCompared(upTo(256))),
		on(0x41009432, "FS_IOC_SETFSLABEL", pointer),
		on(0x80111500, "FS_IOC_GETFSUUID", out(opaque(17))),
		on(0x80811501, "FS_IOC_GETFSSYSFSPATH", out(opaque(129))),
		on(0x400c6615, "FS_IOC_GET_ENCRYPTION_POLICY", out(opaque(12))),
		on(0xc0046686, "FS_IOC_MEASURE_VERITY", withEntries(4, 2, 2, 1)),
		on(0xb701, "NS_GET_USERNS").causes(creates("namespace")),
		on(0xb702, "NS_GET_PARENT").causes(creates("namespace")),
		on(0xb703, "NS_GET_NSTYPE"),
		on(0xb704, "NS_GET_OWNER_UID", out(intBox)),
		on(0x8008b705, "NS_GET_MNTNS_ID", out(longBox)),
		on(0x8004b706, "NS_GET_PID_FROM_PIDNS", integer),
		on(0x8004b707, "NS_GET_TGID_FROM_PIDNS", integer),
		on(0x8004b708, "NS_GET_PID_IN_PIDNS", integer),
		on(0x8004b709, "NS_GET_TGID_IN_PIDNS", integer),
		extensible(0x8000b70a, "NS_MNT_GET_INFO"),
		extensible(0x8000b70b, "NS_MNT_GET_NEXT").causes(creates("namespace")),
		extensible(0x8000b70c, "NS_MNT_GET_PREV").causes(creates("namespace")),
		on(0x8008b70d, "NS_GET_ID", out(longBox)),
		on(0xff01, "PIDFD_GET_CGROUP_NAMESPACE").causes(creates("namespace")),
		on(0xff02, "PIDFD_GET_IPC_NAMESPACE").causes(creates("namespace")),
		on(0xff03, "PIDFD_GET_MNT_NAMESPACE").causes(creates("namespace")),
		on(0xff04, "PIDFD_GET_NET_NAMESPACE").causes(creates("namespace")),
		on(0xff05, "PIDFD_GET_PID_NAMESPACE").causes(creates("namespace")),
		on(0xff06, "PIDFD_GET_PID_FOR_CHILDREN_NAMESPACE").causes(creates("namespace")),
		on(0xff07, "PIDFD_GET_TIME_NAMESPACE").causes(creates("namespace")),
		on(0xff08, "PIDFD_GET_TIME_FOR_CHILDREN_NAMESPACE").causes(creates("namespace")),
		on(0xff09, "PIDFD_GET_USER_NAMESPACE").causes(creates("namespace")),
		on(0xff0a, "PIDFD_GET_UTS_NAMESPACE").causes(creates("namespace")),
		extensible(0xc000ff0b, "PIDFD_GET_INFO"),
		extensible(0xc0001502, "FS_IOC_GETLBMD_CAP"),
		on(0x40085400, "TFD_IOC_SET_TICKS", in(longBox)),
		on(0x40088a01, "EPIOCSPARAMS", pointer),
		on(0x80088a02, "EPIOCGPARAMS", out(opaque(8))),
		// Callers fall back on reading /proc/PID/maps.
		on(0xc0686611, "PROCMAP_QUERY", pointer).refuse(unix.ENOTTY, followsPointers).quietly(),
	}
}

func networkRequests() []*Row {
	ifreq := excerpt(40, field{"ifr_name", 0, chars(16)})
	get, put := inOut(succeeded, ifreq), in(ifreq)
	return []*Row{
		on(0x8901, "FIOSETOWN", in(intBox)),
		on(0x8902, "SIOCSPGRP", in(intBox)),
		on(0x8903, "FIOGETOWN", out(intBox)),
		on(0x8904, "SIOCGPGRP", out(intBox)),
		on(0x8905, "SIOCATMARK", out(intBox)),
		on(0x8906, "SIOCGSTAMP_OLD", out(timeval)),
		on(0x8907, "SIOCGSTAMPNS_OLD", out(timespec)),
		on(0x80108906, "SIOCGSTAMP_NEW", out(timeval)),
		on(0x80108907, "SIOCGSTAMPNS_NEW", out(timespec)),
		on(0x890b, "SIOCADDRT", pointer),
		on(0x890c, "SIOCDELRT", pointer),
		on(0x8910, "SIOCGIFNAME", get),
		on(0x8912, "SIOCGIFCONF", custom("the length, and as many bytes of the list", planInterfaces)),
		on(0x8913, "SIOCGIFFLAGS", get),
		on(0x8914, "SIOCSIFFLAGS", put),
		on(0x8915, "SIOCGIFADDR", get),
		on(0x8916, "SIOCSIFADDR", pointer),
		on(0x8917, "SIOCGIFDSTADDR", get),
		on(0x8918, "SIOCSIFDSTADDR", pointer),
		on(0x8919, "SIOCGIFBRDADDR", get),
		on(0x891a, "SIOCSIFBRDADDR", put),
		on(0x891b, "SIOCGIFNETMASK", get),
		on(0x891c, "SIOCSIFNETMASK", put),
		on(0x891d, "SIOCGIFMETRIC", get),
		on(0x891e, "SIOCSIFMETRIC", put),
		on(0x8921, "SIOCGIFMTU", get),
		on(0x8922, "SIOCSIFMTU", put),
		on(0x8923, "SIOCSIFNAME", get),
		on(0x8924, "SIOCSIFHWADDR", put),
		on(0x8927, "SIOCGIFHWADDR", get),
		on(0x8931, "SIOCADDMULTI", put),
		on(0x8932, "SIOCDELMULTI", put),
		on(0x8933, "SIOCGIFINDEX", get),
		on(0x8936, "SIOCDIFADDR", pointer),
		on(0x8942, "SIOCGIFTXQLEN", get),
		on(0x8943, "SIOCSIFTXQLEN", put),
		on(0x8946, "SIOCETHTOOL", custom("the bytes that change at ifr_data", planEthtool).shown(put.show).noted(put.note)),
		on(0x8947, "SIOCGMIIPHY", get),
		on(0x8948, "SIOCGMIIREG", get),
		on(0x894b, "SIOCOUTQNSD", out(intBox)),
		on(0x894c, "SIOCGSKNS").causes(creates("namespace")),
		on(0x8953, "SIOCDARP", pointer),
		on(0x8954, "SIOCGARP", inOut(succeeded, opaque(68))),
		on(0x8955, "SIOCSARP", pointer),
		on(0x8970, "SIOCGIFMAP", get),
		on(0x89a0, "SIOCBRADDBR", str),
		on(0x89a1, "SIOCBRDELBR", str),
		on(0x89a2, "SIOCBRADDIF", put),
		on(0x89a3, "SIOCBRDELIF", put),
		on(0x8b01, "SIOCGIWNAME", inOut(succeeded, opaque(32))),
		on(0x400454ca, "TUNSETIFF", get),
		on(0x400454cb, "TUNSETPERSIST", integer),
		on(0x400454cc, "TUNSETOWNER", integer),
		on(0x400454ce, "TUNSETGROUP", integer),
		on(0x800454cf, "TUNGETFEATURES", out(intBox)),
		on(0x400454d0, "TUNSETOFFLOAD", hex),
		on(0x800454d2, "TUNGETIFF", out(ifreq)),
	}
}

// planInterfaces covers a struct ifconf: a length, and a pointer at offset 8.
func planInterfaces(p *planner, at int) {
	conf := p.arg(at, 16, Buffer{In: true, wrote: ranges(succeeded, 0, 4)})
	p.child(conf, 8, count(p.field(conf, 0, 4)), Buffer{wrote: func(r *report, i int) {
		if r.result >= 0 {
			r.add(i, 0, r.field(conf, 0, 4))
		}
	}})
}

// planEthtool cannot know the size of the answer, which depends on the command and the driver.
func planEthtool(p *planner, at int) {
	const dataAt = 16
	req := p.arg(at, 40, Buffer{In: true, Pinned: true, wrote: ranges(succeeded, 0, dataAt)})
	p.compared(p.child(req, dataAt, maxCompared, Buffer{}))
}

func deviceRequests() []*Row {
	extent := in(repeated(2, u64))
	return []*Row{
		on(0x80200204, "FDGETPRM", out(opaque(32))),
		on(0x82307201, "VFAT_IOCTL_READDIR_BOTH", out(opaque(560))),
		on(0x125d, "BLKROSET", in(intBox)),
		on(0x125e, "BLKROGET", out(intBox)),
		on(0x125f, "BLKRRPART"),
		on(0x1260, "BLKGETSIZE", out(longBox)),
		on(0x1261, "BLKFLSBUF"),
		on(0x1262, "BLKRASET", long),
		on(0x1263, "BLKRAGET", out(longBox)),
		on(0x1265, "BLKFRAGET", out(longBox)),
		on(0x1267, "BLKSECTGET", out(boxed(2, unsigned))),
		on(0x1268, "BLKSSZGET", out(intBox)),
		on(0x1269, "BLKPG", pointer),
		on(0x80081270, "BLKBSZGET", out(intBox)),
		on(0x40081271, "BLKBSZSET", in(intBox)),
		on(0x80081272, "BLKGETSIZE64", out(longBox)),
		on(0x1277, "BLKDISCARD", extent).with(changesFirst),
		on(0x1278, "BLKIOMIN", out(intBox)),
		on(0x1279, "BLKIOOPT", out(intBox)),
		on(0x127a, "BLKALIGNOFF", out(intBox)),
		on(0x127b, "BLKPBSZGET", out(intBox)),
		on(0x127c, "BLKDISCARDZEROES", out(intBox)),
		on(0x127d, "BLKSECDISCARD", extent).with(changesFirst),
		on(0x127e, "BLKROTATIONAL", out(boxed(2, unsigned))),
		on(0x127f, "BLKZEROOUT", extent).with(changesFirst),
		on(0x80081280, "BLKGETDISKSEQ", out(longBox)),
		on(0x80041284, "BLKGETZONESZ", out(intBox)),
		on(0x80041285, "BLKGETNRZONES", out(intBox)),
		on(0x301, "HDIO_GETGEO", out(opaque(16))),
		on(0x5331, "CDROM_GET_CAPABILITY"),
		on(0x4c00, "LOOP_SET_FD", fd),
		on(0x4c01, "LOOP_CLR_FD"),
		on(0x4c04, "LOOP_SET_STATUS64", pointer),
		on(0x4c05, "LOOP_GET_STATUS64", out(opaque(232))),
		on(0x4c0a, "LOOP_CONFIGURE", pointer),
		on(0x4c82, "LOOP_CTL_GET_FREE"),
		on(0x80306d02, "MTIOCGET", out(opaque(48))),
		on(0x80045200, "RNDGETENTCNT", out(intBox)),
		on(0x80247009, "RTC_RD_TIME", out(opaque(36))),
	}
}
