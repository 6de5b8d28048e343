package syscalls

import "github.com/ttd/ttd/engine/internal/base"

// Path is a file's name or a socket's address among the arguments of a call. Control characters are escaped.
type Path struct {
	Name    string
	Under   int32 // the directory descriptor that a relative Name starts from, or -1 for the working directory
	Address bool  // it is a socket's
}

// Paths returns what a call names, whether or not it succeeded. It needs the same memory as Text.
func (r *Row) Paths(c Call, result int64, mem base.Memory) (paths []Path) {
	for at := range r.args {
		if read := r.args[at].path; read != nil {
			if path := read(&printer{reader: reader{mem}, row: r, args: c.Args, at: at, result: result}); path.Name != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (a arg) naming(path func(*printer) Path) arg { a.path = path; return a }

// filePath reads a string, which is relative to any descriptor just before it.
func filePath(p *printer) Path {
	name, _ := p.reader.cString(p.args[p.at], maxPath)
	path := Path{Name: Escape(name), Under: -1}
	if p.at > 0 && p.row.args[p.at-1].role&isDirectory != 0 {
		path.Under = max(-1, int32(p.args[p.at-1]))
	}
	return path
}

func (p *printer) addressPath(addr, n uint64) Path {
	return Path{Name: addressText(p.sockaddrBytes(addr, n)), Under: -1, Address: true}
}

func givenAddress(p *printer) Path { return p.addressPath(p.args[p.at], count(p.next())) }

func storedAddress(p *printer) Path { return p.addressPath(p.args[p.at], p.storedLength(p.next())) }

func messageAddress(p *printer) Path {
	m, _ := p.msghdr(p.args[p.at])
	return p.addressPath(uint64(m.name.Addr), m.name.Len)
}

// Escape spells out what is not printable in a name, as an event's text does.
func Escape(name []byte) string { return string(appendEscaped(nil, name, false)) }
