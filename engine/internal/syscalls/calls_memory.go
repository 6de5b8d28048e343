package syscalls

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

func memoryCalls() []*Row {
	prot := flags("PROT_", "NONE=0 READ=1 WRITE EXEC SEM GROWSDOWN=0x1000000 GROWSUP")
	mapFlags := mixed(unix.MAP_TYPE, enum("MAP_", "FILE SHARED PRIVATE SHARED_VALIDATE DROPPABLE=8"), bits("MAP_",
		`FIXED=0x10 ANONYMOUS 32BIT GROWSDOWN=0x100 DENYWRITE=0x800 EXECUTABLE LOCKED NORESERVE POPULATE NONBLOCK
		STACK HUGETLB SYNC FIXED_NOREPLACE`))
	newAddress := arg{show: func(p *printer, v uint64) {
		if p.args[3]&unix.MREMAP_FIXED != 0 {
			showPointer(p, v)
		}
	}}
	return []*Row{
		call(9, "mmap", pointer, size, prot, mapFlags, fd, hex).as(Mmap).returns(hex).fast(Guard{Arg: 3, Mask: unix.MAP_TYPE, Value: unix.MAP_PRIVATE}),
		call(10, "mprotect", pointer, size, prot).as(Mprotect).fast(Guard{Arg: 2, Mask: unix.PROT_GROWSDOWN}),
		call(11, "munmap", pointer, size).as(Munmap).fast(),
		call(12, "brk", pointer).as(Brk).returns(hex).fast(),
		call(25, "mremap", pointer, size, size, flags("MREMAP_", "MAYMOVE FIXED DONTUNMAP"), newAddress).as(Mremap).returns(hex),
		call(26, "msync", pointer, size, flags("MS_", "ASYNC INVALIDATE SYNC")),
		call(27, "mincore", pointer, size, custom("a byte for each page; on ENOMEM, the bytes that change", planResidency)),
		call(28, "madvise", pointer, size, request).requests(allBits, unix.EINVAL, adviceRequests()...),
		call(149, "mlock", pointer, size),
		call(150, "munlock", pointer, size),
		call(151, "mlockall", flags("MCL_", "CURRENT FUTURE ONFAULT")).as(LockAll),
		call(152, "munlockall"),
		call(216, "remap_file_pages", pointer, size, prot, size, hex).refuse(unix.ENOSYS, changesSpace),
		call(237, "mbind", pointer, size, integer, pointer, size, hex),
		call(238, "set_mempolicy", integer, pointer, size),
		call(239, "get_mempolicy", out(intBox), custom("the node mask", planNodeMask), size, pointer, hex),
		call(256, "migrate_pages", integer, size, pointer, pointer),
		call(279, "move_pages", integer, size, pointer, pointer,
			outCompared(func(p *planner, _ int) uint64 { return min(p.args[1], maxIO) * 4 }), hex),
		call(310, "process_vm_readv", integer, outVector, size, pointer, size, hex),
		call(311, "process_vm_writev", integer, sentVector, size, inArray(remoteIovec), size, hex).as(WriteProcess),
		call(319, "memfd_create", plainStr, flags("MFD_", "CLOEXEC ALLOW_SEALING HUGETLB NOEXEC_SEAL EXEC")).causes(opens("memfd:", 0)),
		call(323, "userfaultfd", hex).refuse(unix.ENOSYS, writesLater),
		call(324, "membarrier", hex, hex, integer),
		call(325, "mlock2", pointer, size, hex),
		call(329, "pkey_mprotect", pointer, size, prot, integer).as(Mprotect),
		call(330, "pkey_alloc", hex, hex).refuse(unix.ENOSPC, changesCPU).quietly(),
		call(331, "pkey_free", integer).refuse(unix.EINVAL, changesCPU).quietly(),
		call(440, "process_madvise", fd, pointer, size, request, hex).requests(allBits, unix.EINVAL,
			on(3, "MADV_WILLNEED", hex), on(20, "MADV_COLD", hex), on(21, "MADV_PAGEOUT", hex), on(25, "MADV_COLLAPSE", hex)),
		call(447, "memfd_secret", hex).refuse(unix.ENOSYS, "ttd could not read that memory"),
		call(448, "process_mrelease", fd, hex),
		call(450, "set_mempolicy_home_node", pointer, size, size, hex),
		call(453, "map_shadow_stack", pointer, size, hex).refuse(unix.ENOSYS, changesCPU).quietly(),
		call(462, "mseal", pointer, size, hex).refuse(unix.ENOSYS, changesSpace).quietly(),
	}
}

var remoteIovec = record(iovecSize, field{"iov_base", 0, address}, field{"iov_len", 8, u64})

// RemoteSpans returns where process_vm_writev is asked to write.
func RemoteSpans(c Call, mem base.Memory) []base.Span {
	var total uint64
	for _, local := range (reader{mem}).iovecs(c.Args[1], uint64(uint32(c.Args[2]))) {
		total += min(local.Len, maxIO)
	}
	return FirstBytes(reader{mem}.iovecs(c.Args[3], c.Args[4]), min(total, maxIO))
}

func adviceRequests() []*Row {
	return []*Row{
		on(4, "MADV_DONTNEED").as(Madvise),
		on(9, "MADV_REMOVE").as(Madvise),
		on(10, "MADV_DONTFORK").as(Madvise),
		on(11, "MADV_DOFORK").as(Madvise),
		on(18, "MADV_WIPEONFORK").as(Madvise),
		on(19, "MADV_KEEPONFORK").as(Madvise),
		on(24, "MADV_DONTNEED_LOCKED").as(Madvise),
		on(0, "MADV_NORMAL").fast(),
		on(1, "MADV_RANDOM").fast(),
		on(2, "MADV_SEQUENTIAL").fast(),
		on(3, "MADV_WILLNEED").fast(),
		on(12, "MADV_MERGEABLE"),
		on(13, "MADV_UNMERGEABLE"),
		on(14, "MADV_HUGEPAGE").fast(),
		on(15, "MADV_NOHUGEPAGE").fast(),
		on(16, "MADV_DONTDUMP"),
		on(17, "MADV_DODUMP"),
		on(20, "MADV_COLD"),
		on(21, "MADV_PAGEOUT"),
		on(22, "MADV_POPULATE_READ"),
		on(23, "MADV_POPULATE_WRITE"),
		on(25, "MADV_COLLAPSE"),
		on(8, "MADV_FREE").refuse(unix.EINVAL, writesLater).quietly(),
		on(100, "MADV_HWPOISON").refuse(unix.EINVAL, changesSpace),
		on(101, "MADV_SOFT_OFFLINE").refuse(unix.EINVAL, changesSpace),
		on(102, "MADV_GUARD_INSTALL").refuse(unix.EINVAL, changesSpace).quietly(),
		on(103, "MADV_GUARD_REMOVE").refuse(unix.EINVAL, changesSpace).quietly(),
	}
}

// planResidency allows for mincore stopping half done at a hole.
func planResidency(p *planner, at int) {
	pages := p.args[1]/base.PageSize + min(1, p.args[1]%base.PageSize)
	i := p.arg(at, min(pages, maxCompared), Buffer{})
	if i == absent {
		return
	}
	p.compared(i)
	p.buffers[i].wrote = whole(succeeded)
}

// planNodeMask covers maxnode-1 bits, in whole words.
func planNodeMask(p *planner, at int) {
	p.arg(at, min((p.args[2]+62)/64*8, base.PageSize), Buffer{wrote: whole(succeeded)})
}
