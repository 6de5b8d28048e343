package record

import (
	"bytes"
	"fmt"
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

// addSurroundings is for a record at which a log may begin. It is all for display, so what cannot be read is left out.
func (e *event) addSurroundings() {
	t := e.t
	s := trace.Surroundings{Arguments: argumentsOf(t.ID)}
	var err error
	if s.Descriptors, err = t.openFiles(); err != nil {
		return
	}
	s.Dir, _ = os.Readlink(fmt.Sprintf("/proc/%d/cwd", t.ID))
	for _, member := range t.image.threads {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", member.ID))
		s.Threads = append(s.Threads, trace.ThreadName{TID: member.tid, Name: strings.TrimSuffix(string(name), "\n")})
	}
	e.Record = e.AddSurroundings(&s)
}

// logSurroundings is logProgress for the snapshot that an image may begin at.
func (t *thread) logSurroundings() base.Position {
	e := t.beginProgress()
	e.addSurroundings()
	e.commit()
	return e.Position(t.image.id)
}

func argumentsOf(tid int) base.Span {
	const startField = 48 - 3 // counted from the state, which follows the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", tid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < startField+2 {
		return base.Span{}
	}
	start, _ := strconv.ParseUint(fields[startField], 10, 64)
	end, _ := strconv.ParseUint(fields[startField+1], 10, 64)
	return base.Between(base.Addr(start), base.Addr(max(start, end)))
}

func (t *thread) openFiles() (files []trace.OpenFile, err error) {
	const most = 1 << 20 // of the format
	dir, err := os.Open(fmt.Sprintf("/proc/%d/fd", t.ID))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	numbers, err := dir.Readdirnames(0)
	for i, number := range numbers[:min(len(numbers), most)] {
		fd, _ := strconv.ParseInt(number, 10, 32)
		file := trace.OpenFile{FD: int32(fd)}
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
