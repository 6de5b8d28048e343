package record

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/syscalls"
)

// An outsider can come by shared memory in two ways that open nothing: over a socket, and by shmat.

// largestLent tells a small file, with which two processes talk, from a frame buffer, which the outsider only reads.
const largestLent = 256 << 10

// noteLending looks at the descriptors that a call is about to send.
func (all *outsiders) noteLending(t *thread, c *call) {
	fds := syscalls.SentDescriptors(c.Call, t.image.Mem)
	if len(fds) == 0 || !all.hasOutsidePeer(t, int32(c.Args[0])) {
		return
	}
	for _, fd := range fds {
		st, ok := t.statFD(fd)
		if _, flags := t.descriptorInfo(fd); !ok || st.Mode&unix.S_IFMT != unix.S_IFREG || flags&unix.O_ACCMODE == unix.O_RDONLY {
			continue
		}
		all.lent[idOf(&st)] = true
		if o := all.rec.objects.byFile[idOf(&st)]; o != nil {
			name, _ := os.Readlink(t.fdPath(fd)) // it is only for display
			all.exposeLent(o, &st, name)
		}
	}
}

func (all *outsiders) exposeLent(o *object, st *unix.Stat_t, name string) {
	if st.Size <= largestLent {
		all.expose(o, foreign)
	} else if o.exposure != foreign {
		all.rec.warn("%q is mapped shared, and was passed to a process that is not being recorded; %s", name, outsiderRisk)
	}
}

func (all *outsiders) hasOutsidePeer(t *thread, fd int32) bool {
	socket, err := t.Borrow(int(t.process.pid), int(fd))
	if err != nil {
		return false
	}
	defer socket.Close()
	var peer *unix.Ucred
	if conn, err := socket.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) }) // it may be no socket
	}
	return peer != nil && peer.Pid != 0 && all.rec.threads[int(peer.Pid)] == nil && unix.Kill(int(peer.Pid), 0) != unix.ESRCH
}

// countAttachments finds the System V segments of an image that are attached more often than the recorded processes account for.
func (all *outsiders) countAttachments(img *image) {
	for o, last := range all.segments {
		var segment unix.SysvShmDesc
		if img.uses[o.id] == nil || o.exposure == foreign {
			continue
		}
		if _, err := unix.SysvShmCtl(int(o.fileID.ino), unix.IPC_STAT, &segment); err != nil || segment.Nattch == last {
			continue
		}
		var own uint64
		for _, u := range o.users {
			own += uint64(len(u.image.Space.Showing(o.id)))
		}
		all.segments[o] = segment.Nattch
		if segment.Nattch > own {
			all.expose(o, foreign)
		}
	}
}
