package record

import (
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// maxNamed bounds the descriptors that are looked at, as the program waits meanwhile. The rest are only listed.
const maxNamed = 1024

// noDescriptor is one that no process has.
const noDescriptor = -1

// surroundings is for a record at which a log may begin. It is all for display, so what cannot be read is left out,
// as is a descriptor that ttd has borrowed. It is nil if the others cannot be listed.
func (t *thread) surroundings(members []*thread, borrowed int32) *trace.Surroundings {
	files, err := t.openFiles(borrowed)
	if err != nil {
		return nil
	}
	s := &trace.Surroundings{Descriptors: files}
	s.Dir, _ = os.Readlink(procPath(t.ID, "cwd"))
	for _, member := range members {
		stat := readStat(member.ID)
		s.Threads = append(s.Threads, trace.ThreadName{TID: member.tid, Name: stat.name})
		if start := base.Addr(stat.number(statArgStart)); member == t {
			s.Arguments = base.Between(start, max(start, base.Addr(stat.number(statArgEnd))))
		}
	}
	return s
}

func (e *event) addSurroundings(s *trace.Surroundings) {
	if s != nil {
		e.Record = e.AddSurroundings(s)
	}
}

// logSurroundings is logProgress for the snapshot that an image may begin at.
func (t *thread) logSurroundings() base.Position {
	e := t.beginProgress()
	e.addSurroundings(t.surroundings(t.image.threads, noDescriptor))
	e.commit()
	return e.Position(t.image.id)
}

func (t *thread) openFiles(borrowed int32) (files []trace.OpenFile, err error) {
	const most = 1 << 20 // of the format
	dir, err := os.Open(procPath(t.ID, "fd"))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	numbers, err := dir.Readdirnames(0)
	for i, number := range numbers[:min(len(numbers), most)] {
		fd, _ := strconv.ParseInt(number, 10, 32)
		file := trace.OpenFile{FD: int32(fd)}
		if file.FD == borrowed {
			continue
		}
		if i < maxNamed {
			file.Name, _ = os.Readlink(t.fdPath(file.FD))
		}
		if strings.HasPrefix(file.Name, "socket:") {
			file.Local, file.Peer = t.socketAddresses(file.FD)
		}
		files = append(files, file)
	}
	return files, err
}

func (t *thread) socketAddresses(fd int32) (local, peer string) {
	socket, err := t.Borrow(int(t.process.pid), int(fd))
	if err != nil {
		return "", ""
	}
	defer socket.Close()
	if conn, err := socket.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // it is open
			local, peer = addressText(unix.Getsockname(int(fd))), addressText(unix.Getpeername(int(fd)))
		})
	}
	return local, peer
}

// addressText is empty for a socket that has no address.
func addressText(address unix.Sockaddr, _ error) string {
	switch a := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port)).String()
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port)).String()
	case *unix.SockaddrUnix:
		if a.Name != "@" {
			return a.Name
		}
	}
	return ""
}
