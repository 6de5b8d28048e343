package syscalls

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Effect is a change in what a descriptor refers to.
type Effect struct {
	FD     int32
	Name   string // a path as the program gave it, an address or a kind of object; control characters are escaped
	CopyOf int32  // the descriptor that FD now duplicates, or -1
	Under  int32  // the directory descriptor that Name is relative to, or -1
	Closed bool

	Path        bool   // Name is a file's
	Paired      bool   // FD is one end of a pipe or a pair of sockets
	Accepted    bool   // FD is a connection to the call's first descriptor
	Kept        bool   // FD stays open on the same socket, of which the call tells an address
	Connects    bool   // it is the call that connects to Peer
	Local, Peer string // the addresses of a socket's two ends
}

// An effectFunc gets a printer for its access to the call and its memory.
type effectFunc func(p *printer) []Effect

// HasEffects reports whether Effects can return any.
func (r *Row) HasEffects() bool { return r.effect != nil }

// Effects returns how the call changed the process's descriptors. It needs the same memory as Text.
func (r *Row) Effects(c Call, result int64, mem base.Memory) []Effect {
	if r.effect == nil || r.Policy == Refuse {
		return nil
	}
	// A connection goes on being made, and close releases its descriptor whatever else goes wrong.
	if result < 0 && result != -int64(unix.EINPROGRESS) && (r.find(isClosed) < 0 || result == -int64(unix.EBADF)) {
		return nil
	}
	return ofDescriptors(c, r.effect(&printer{reader: reader{mem}, row: r, args: c.Args, result: result}))
}

func named(fd uint64, name string) Effect {
	return Effect{FD: int32(fd), Name: name, CopyOf: -1, Under: -1}
}

func closed(fd uint64) Effect { return Effect{FD: int32(fd), CopyOf: -1, Under: -1, Closed: true} }

func creates(kind string) effectFunc {
	return func(p *printer) []Effect { return []Effect{named(uint64(p.result), kind)} }
}

// opens names the result after the string in an argument.
func opens(prefix string, at int) effectFunc {
	return func(p *printer) []Effect {
		path, _ := p.reader.cString(p.args[at], maxPath)
		e := named(uint64(p.result), prefix+Escape(path))
		e.Path = prefix == ""
		return []Effect{e}
	}
}

func opensAt(p *printer) []Effect {
	effects := opens("", 1)(p)
	if e := &effects[0]; e.Name == "" || e.Name[0] != '/' {
		e.Under = max(-1, int32(p.args[0]))
	}
	return effects
}

func duplicates(p *printer) []Effect {
	return []Effect{{FD: int32(p.result), CopyOf: int32(p.args[0]), Under: -1}}
}

func closes(p *printer) []Effect { return []Effect{closed(p.args[0])} }

// closesRange stops after as many descriptors as programs ordinarily have: the range is often endless.
func closesRange(p *printer) []Effect {
	if p.args[2]&unix.CLOSE_RANGE_CLOEXEC != 0 {
		return nil
	}
	var effects []Effect
	for fd, last := uint64(uint32(p.args[0])), uint64(uint32(p.args[1])); fd <= last && len(effects) < 1024; fd++ {
		effects = append(effects, closed(fd))
	}
	return effects
}

func createsPair(kind string, at int) effectFunc {
	return func(p *printer) []Effect {
		b := p.bytes(p.args[at], 8)
		if b == nil {
			return nil
		}
		ends := []Effect{named(number(b[:4]), kind), named(number(b[4:]), kind)}
		ends[0].Paired, ends[1].Paired = true, true
		return ends
	}
}
