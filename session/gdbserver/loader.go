package gdbserver

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"html"
	"path"

	"github.com/ttd/ttd/session"
)

// Keys of the auxiliary vector.
const (
	auxHeaders     = 3
	auxHeaderCount = 5
	auxLoaderBase  = 7
)

// The program may have overwritten the loader's lists, so each walk has an end.
const (
	maxLibraries = 10000
	maxEntries   = 1024
	maxPath      = 4096
)

// loader reads the dynamic loader's structures out of the program's memory.
type loader struct {
	ctx      context.Context
	session  *session.Session
	program  session.Executable
	mappings []session.Mapping
}

// linkMap is the public part of the loader's struct link_map.
type linkMap struct{ Bias, Name, Dynamic, Next, Previous session.Addr }

// library is one entry in the loader's list.
type library struct {
	linkMap
	entry session.Addr
	name  string // absolute, or gdb would open it on this machine
	copy  string
}

func readLoader(ctx context.Context, s *session.Session) (loader, error) {
	program, err := s.Executable(ctx)
	if err != nil {
		return loader{}, err
	}
	mappings, err := s.Mappings(ctx)
	return loader{ctx, s, program, mappings}, err
}

// read fills a value of fixed size, and reports whether all of it was mapped.
func (l loader) read(addr session.Addr, into any) bool {
	data, _ := mapped(l.ctx, l.session, session.Span{Addr: addr, Len: uint64(binary.Size(into))})
	_, err := binary.Decode(data, binary.LittleEndian, into)
	return err == nil
}

// pointer returns zero if the address is not mapped.
func (l loader) pointer(addr session.Addr) (value session.Addr) {
	l.read(addr, &value)
	return value
}

func (l loader) text(addr session.Addr) string {
	data, _ := mapped(l.ctx, l.session, session.Span{Addr: addr, Len: maxPath})
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

func (l loader) aux(key uint64) session.Addr {
	for v := l.program.Auxv; len(v) >= 16; v = v[16:] {
		if binary.LittleEndian.Uint64(v) == key {
			return session.Addr(binary.LittleEndian.Uint64(v[8:]))
		}
	}
	return 0
}

func (l loader) mappingAt(addr session.Addr) session.Mapping {
	for _, m := range l.mappings {
		if m.Start <= addr && addr < m.End {
			return m
		}
	}
	return session.Mapping{}
}

// segment returns where one of the program's segments is, or zero.
func (l loader) segment(kind elf.ProgType) session.Addr {
	headers := make([]elf.Prog64, min(l.aux(auxHeaderCount), maxEntries))
	l.read(l.aux(auxHeaders), headers)
	var bias session.Addr
	for _, header := range headers {
		switch elf.ProgType(header.Type) {
		case elf.PT_PHDR:
			bias = l.aux(auxHeaders) - session.Addr(header.Vaddr)
		case kind:
			return bias + session.Addr(header.Vaddr)
		}
	}
	return 0
}

// interpreter returns the loader's own name and copy. gdb asks for it before there is any list.
func (l loader) interpreter() (name, copy string) {
	return l.text(l.segment(elf.PT_INTERP)), l.mappingAt(l.aux(auxLoaderBase)).Copy
}

// firstEntry returns the head of the list, which is the program's own entry, or zero until there is one.
func (l loader) firstEntry() session.Addr {
	const listInDebug = 8 // r_map, in struct r_debug
	var entry elf.Dyn64
	dynamic := l.segment(elf.PT_DYNAMIC)
	for n := range session.Addr(maxEntries) {
		if !l.read(dynamic+16*n, &entry) || elf.DynTag(entry.Tag) == elf.DT_NULL {
			break
		}
		if elf.DynTag(entry.Tag) == elf.DT_DEBUG {
			return l.pointer(session.Addr(entry.Val) + listInDebug)
		}
	}
	return 0
}

func (l loader) libraries() (list []library) {
	var next linkMap
	previous := l.firstEntry()
	l.read(previous, &next)
	for range maxLibraries {
		entry := next.Next
		if !l.read(entry, &next) || next.Previous != previous {
			break
		}
		previous = entry
		mapping, name := l.mappingAt(next.Dynamic), l.text(next.Name)
		if !path.IsAbs(name) {
			name = mapping.Name
		}
		if mapping.Copy != "" {
			list = append(list, library{next, entry, name, mapping.Copy})
		}
	}
	return list
}

func (p process) libraryList(ctx context.Context) ([]byte, error) {
	l, err := readLoader(ctx, p.session)
	if err != nil {
		return nil, err
	}
	first := l.firstEntry()
	if first == 0 {
		return []byte(`<library-list-svr4 version="1.0"/>`), nil
	}
	xml := fmt.Appendf(nil, `<library-list-svr4 version="1.0" main-lm="%#x">`, first)
	for _, lib := range l.libraries() {
		xml = fmt.Appendf(xml, `<library name="%s" lm="%#x" l_addr="%#x" l_ld="%#x" lmid="0x0"/>`,
			html.EscapeString(session.Escape(lib.name)), lib.entry, lib.Bias, lib.Dynamic)
	}
	return append(xml, "</library-list-svr4>"...), nil
}

// threadLocal answers THREAD,OFFSET,LINKMAP with the address of a thread-local variable.
func (p process) threadLocal(ctx context.Context, args string) (string, error) {
	var tid, offset, entry uint64
	if err := parseNumbers(args, &tid, &offset, &entry); err != nil {
		return "", err
	}
	var file linkMap // a static program has no entry
	if entry != 0 && !(loader{ctx: ctx, session: p.session}).read(session.Addr(entry), &file) {
		return "", errMalformed
	}
	address, err := p.session.ThreadLocal(ctx, session.TID(tid), file.Dynamic, offset)
	return hexNumber(address), err
}
