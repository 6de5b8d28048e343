package syscalls

import "bytes"

// A shape is a kernel structure: its size, and how its bytes are shown.
type shape struct {
	size uint64
	show func(p *printer, b []byte) // nil shows only the address
}

// opaque is a structure that the text does not look into.
func opaque(size uint64) shape { return shape{size: size} }

// at shows the structure at an address, or the address if it was not logged.
func (s shape) at(p *printer, addr uint64) {
	if s.show != nil {
		if b := p.bytes(addr, s.size); b != nil {
			s.show(p, b)
			return
		}
	}
	showPointer(p, addr)
}

func (s shape) atIf(when condition) format {
	return func(p *printer, addr uint64) {
		if when(p.result) {
			s.at(p, addr)
		} else {
			showPointer(p, addr)
		}
	}
}

// after marks a value that the kernel has replaced, lest it be taken for what the program passed.
func (s shape) after() shape {
	return shape{s.size, func(p *printer, b []byte) {
		p.put("=> ")
		s.show(p, b)
	}}
}

// scalar is a number of the given size.
func scalar(size uint64, a arg) shape {
	return shape{size, func(p *printer, b []byte) { a.show(p, number(b)) }}
}

// boxed is a number behind a pointer.
func boxed(size uint64, a arg) shape { return repeated(1, scalar(size, a)) }

// repeated is an array of fixed length.
func repeated(n uint64, s shape) shape {
	return shape{n * s.size, func(p *printer, b []byte) { p.elements(s, b, false) }}
}

// chars is a string in an array of fixed length.
func chars(size uint64) shape {
	return shape{size, func(p *printer, b []byte) { p.quote(untilNUL(b), false) }}
}

func untilNUL(b []byte) []byte {
	s, _, _ := bytes.Cut(b, []byte{0})
	return s
}

type field struct {
	name   string
	offset uint64
	shape  shape
}

// record is a structure shown by its fields.
func record(size uint64, fields ...field) shape { return fieldsThen("}", size, fields) }

// excerpt is a structure of which only some fields are shown.
func excerpt(size uint64, fields ...field) shape { return fieldsThen(", ...}", size, fields) }

func fieldsThen(end string, size uint64, fields []field) shape {
	return shape{size, func(p *printer, b []byte) {
		p.put("{")
		for i, f := range fields {
			p.comma(i)
			p.put(f.name)
			p.put("=")
			f.shape.show(p, b[f.offset:][:f.shape.size])
		}
		p.put(end)
	}}
}

// array shows the first of n elements at an address.
func (p *printer) array(s shape, addr, n uint64) {
	b := p.bytes(addr, min(n, maxElements)*s.size)
	if addr == 0 || s.show == nil || b == nil && n > 0 {
		showPointer(p, addr)
		return
	}
	p.elements(s, b, n > maxElements)
}

func (p *printer) elements(s shape, b []byte, cut bool) {
	p.put("[")
	for i := 0; len(b) > 0; i, b = i+1, b[s.size:] {
		p.comma(i)
		s.show(p, b[:s.size])
	}
	p.endList(cut)
}
