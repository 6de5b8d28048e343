package uring

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// The requests of io_uring_register that concern ttd.
const (
	registerBuffers       = 0
	unregisterBuffers     = 1
	registerFiles         = 2
	unregisterFiles       = 3
	registerFilesUpdate   = 6
	registerProbe         = 8
	registerFiles2        = 13
	registerFilesUpdate2  = 14
	registerBuffers2      = 15
	registerBuffersUpdate = 16
	registerBufferRing    = 22
	unregisterBufferRing  = 23
	registerSyncCancel    = 24
)

// Register is io_uring_register.
func (r *Ring) Register(p Process, c syscalls.Call) int64 {
	fd, opcode, arg, count := c.Args[0], uint32(c.Args[1]), base.Addr(c.Args[2]), uint32(c.Args[3])
	// Most structures have a count or an index first, and a pointer at 8 or 16.
	data := read(p, base.Span{Addr: arg, Len: uint64(len(criteria{}))})
	switch {
	case count != 1:
	case opcode == registerBufferRing && len(data) >= bufferRingArgSize:
		return r.addBufferRing(p, fd, data[:bufferRingArgSize])
	case opcode == registerSyncCancel && len(data) == len(criteria{}) && cancelsByUserData(uint64(le.Uint32(data[criteriaFlagsAt:]))):
		return criteria(data).cancel(p, fd, oldestFirst(r.pending.byUserData[le.Uint64(data)]))
	}
	result := p.Call(c.Number, c.Args[:]...)
	if result < 0 {
		return result
	}
	data = data[:cap(data)]
	first, second, third := le.Uint32(data), base.Addr(le.Uint64(data[8:])), base.Addr(le.Uint64(data[16:]))
	switch opcode {
	case registerBuffers:
		r.noteBuffers(p, 0, arg, count)
	case registerBuffers2:
		r.noteBuffers(p, 0, third, first)
	case registerBuffersUpdate:
		r.noteBuffers(p, first, second, uint32(result))
	case unregisterBuffers:
		clear(r.buffers)
	case registerFiles:
		r.noteFiles(p, 0, arg, count)
	case registerFiles2:
		r.noteFiles(p, 0, third, first)
	case registerFilesUpdate, registerFilesUpdate2:
		r.noteFiles(p, first, second, uint32(result))
	case unregisterFiles:
		clear(r.files)
	case unregisterBufferRing:
		r.removeBufferRing(p, le.Uint16(data[bufferRingGroupAt:]))
	case registerProbe:
		hideRefused(p, arg, count)
	}
	return result
}

// registerCopy registers one structure that ttd has edited.
func registerCopy(p Process, fd, opcode uint64, data []byte) int64 {
	slot := p.Allocate(uint64(len(data)))
	defer p.Release(slot)
	p.Store(slot.Addr, data)
	return p.Call(unix.SYS_IO_URING_REGISTER, fd, opcode, uint64(slot.Addr), 1)
}

func (r *Ring) noteBuffers(p Process, first uint32, iovecs base.Addr, count uint32) {
	const size = unix.SizeofIovec
	for list := read(p, base.Span{Addr: iovecs, Len: uint64(count) * size}); len(list) >= size; list = list[size:] {
		r.buffers[first] = base.Span{Addr: base.Addr(le.Uint64(list)), Len: le.Uint64(list[8:])}
		first++
	}
}

func (r *Ring) noteFiles(p Process, first uint32, fds base.Addr, count uint32) {
	const size, skip = 4, -2
	for list := read(p, base.Span{Addr: fds, Len: uint64(count) * size}); len(list) >= size; list = list[size:] {
		if fd := int32(le.Uint32(list)); fd >= 0 {
			r.files[first] = p.Describe(fd)
		} else if fd != skip {
			delete(r.files, first)
		}
		first++
	}
}

// hideRefused edits the answer to a probe.
func hideRefused(p Process, probe base.Addr, room uint32) {
	const lengthAt, firstAt, size, flagsAt = 1, 16, 8, 2
	answered := readPadded(p, base.Span{Addr: probe + lengthAt, Len: 1})[0]
	for code := range syscalls.Opcode(min(uint32(answered), room)) {
		if syscalls.Lookup(syscalls.Call{Number: code.Number()}).Policy == syscalls.Refuse {
			p.Store(probe+firstAt+size*base.Addr(code)+flagsAt, []byte{0, 0})
		}
	}
}

// The layout of struct io_uring_buf_reg.
const (
	bufferRingArgSize   = 40
	bufferRingEntriesAt = 8
	bufferRingGroupAt   = 12
	bufferRingFlagsAt   = 14
)

// addBufferRing registers a copy of the program's ring of buffers.
func (r *Ring) addBufferRing(p Process, fd uint64, arg []byte) int64 {
	const mostEntries = 1 << 15
	entries := le.Uint32(arg[bufferRingEntriesAt:])
	ring := base.Span{Addr: base.Addr(le.Uint64(arg)), Len: uint64(entries) * bufSize}
	switch {
	case le.Uint16(arg[bufferRingFlagsAt:]) != 0:
		p.Warn("IORING_REGISTER_PBUF_RING with flags is not supported (the kernel would write to the ring); the program got EINVAL")
		return failure(unix.EINVAL)
	case entries > mostEntries || ring.Addr != ring.Addr.PageDown():
		return failure(unix.EINVAL)
	case p.Writable(ring) < ring.Len:
		return failure(unix.EFAULT)
	}
	g := &provider{ring: ring, copy: p.Allocate(ring.Len)}
	p.Store(g.copy.Addr, make([]byte, bufSize))
	le.PutUint64(arg, uint64(g.copy.Addr))
	result := registerCopy(p, fd, registerBufferRing, arg)
	if result < 0 {
		p.Release(g.copy)
	} else {
		r.providers[le.Uint16(arg[bufferRingGroupAt:])] = g
	}
	return result
}

// removeBufferRing keeps the group's buffers if a request may have one, whose completion is still to come.
func (r *Ring) removeBufferRing(p Process, group uint16) {
	g := r.providers[group]
	if g == nil || g.ring.Len == 0 {
		return
	}
	p.Release(g.copy)
	g.ring, g.copy = base.Span{}, base.Span{}
	if len(r.pending.byToken) == 0 {
		g.remove(p, len(g.offers))
		delete(r.providers, group)
	}
}
