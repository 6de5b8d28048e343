package syscalls

import (
	"strconv"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Text shows a completed call. mem needs to hold only the memory of Notes and Written, and to give a short
// count for a read that runs past it. name, which may be nil, says what a descriptor refers to.
func (r *Row) Text(c Call, result int64, mem base.Memory, name func(fd int32) string) string {
	p := r.print(c, result, mem, name)
	p.put(" = ")
	p.outcome()
	return string(p.text)
}

// CallText is Text without the result, for calls that do not return.
func (r *Row) CallText(c Call, result int64, mem base.Memory, name func(fd int32) string) string {
	return string(r.print(c, result, mem, name).text)
}

// ResultText shows the result of a call.
func (r *Row) ResultText(result int64) string {
	p := &printer{row: r, result: result}
	p.outcome()
	return string(p.text)
}

func (r *Row) print(c Call, result int64, mem base.Memory, name func(fd int32) string) *printer {
	p := &printer{reader: reader{mem}, row: r, args: c.Args, result: result, name: name, text: make([]byte, 0, 160)}
	p.put(r.Name)
	p.put("(")
	for p.at = range r.args {
		before := len(p.text)
		p.comma(before - len(r.Name) - len("("))
		start := len(p.text)
		r.args[p.at].show(p, c.Args[p.at])
		if len(p.text) == start { // the argument means nothing in this call
			p.text = p.text[:before]
		}
	}
	p.put(")")
	return p
}

// A format appends the text of a value.
type format func(p *printer, v uint64)

type printer struct {
	reader
	row    *Row
	args   [6]uint64
	at     int // the argument being shown
	result int64
	name   func(fd int32) string
	text   []byte
}

func (p *printer) put(s string)    { p.text = append(p.text, s...) }
func (p *printer) next() uint64    { return p.args[p.at+1] }
func (p *printer) succeeded() bool { return succeeded(p.result) }

// overwritten reports whether the call put a result where its input was. Notes are taken afterwards, so that input is lost.
func (p *printer) overwritten(addr uint64) bool {
	for at := range p.row.args {
		if filled := p.row.args[at].filled; filled != nil && p.args[at] == addr && filled(p.result) {
			return true
		}
	}
	return false
}

// comma goes before item i of a list.
func (p *printer) comma(i int) {
	if i > 0 {
		p.put(", ")
	}
}

func (p *printer) outcome() {
	switch {
	case !p.succeeded():
		p.put(errorText(p.result))
	case p.row.result != nil:
		p.row.result(p, uint64(p.result))
	default:
		showLong(p, uint64(p.result))
	}
}

func showInt(p *printer, v uint64)      { showLong(p, uint64(int32(v))) }
func showShort(p *printer, v uint64)    { showLong(p, uint64(int16(v))) }
func showUnsigned(p *printer, v uint64) { showSize(p, uint64(uint32(v))) }
func showLong(p *printer, v uint64)     { p.text = strconv.AppendInt(p.text, int64(v), 10) }
func showSize(p *printer, v uint64)     { p.text = strconv.AppendUint(p.text, v, 10) }
func showNothing(*printer, uint64)      {}

func showHex(p *printer, v uint64) {
	if v != 0 {
		p.put("0x")
	}
	p.text = strconv.AppendUint(p.text, v, 16)
}

func showOctal(p *printer, v uint64) {
	v &= 0xffff
	p.put("0")
	if v < 8 {
		p.put("0")
	}
	p.text = strconv.AppendUint(p.text, v, 8)
}

func showPointer(p *printer, v uint64) {
	if v == 0 {
		p.put("NULL")
		return
	}
	showHex(p, v)
}

func showRequest(p *printer, v uint64) {
	if p.row.request == "" {
		showHex(p, uint64(uint32(v)))
	}
	p.put(p.row.request)
}

func showFD(p *printer, v uint64) {
	if v&fixedFile == fixedFile && p.row.number >= firstOperation {
		p.put("fixed:")
		showUnsigned(p, v&^fixedFile)
		return
	}
	showInt(p, v)
	if p.name == nil || int32(v) < 0 {
		return
	}
	if name := p.name(int32(v)); name != "" {
		p.put("<")
		p.text = appendEscaped(p.text, []byte(name), false)
		p.put(">")
	}
}

func showDirFD(p *printer, v uint64) {
	if int32(v) == unix.AT_FDCWD {
		p.put("AT_FDCWD")
		return
	}
	showFD(p, v)
}

func (p *printer) quote(s []byte, cut bool) {
	p.put(`"`)
	p.text = appendEscaped(p.text, s, true)
	p.put(`"`)
	if cut {
		p.put("...")
	}
}

func (p *printer) cString(addr uint64, limit int) {
	s, ended := p.reader.cString(addr, limit)
	if len(s) == 0 && !ended {
		showPointer(p, addr)
		return
	}
	p.quote(s, !ended)
}

// data shows the start of a buffer of total bytes, of which known were transferred.
func (p *printer) data(addr, known, total uint64) {
	s := p.some(addr, make([]byte, min(known, NoteLimit)))
	if len(s) == 0 && (total > 0 || addr == 0) {
		showPointer(p, addr)
		return
	}
	p.quote(s, uint64(len(s)) < total)
}

var escapes = [utf8.RuneSelf]byte{'\t': 't', '\n': 'n', '\v': 'v', '\f': 'f', '\r': 'r', '"': '"', '\\': '\\'}

// appendEscaped keeps printable UTF-8, so that it can be searched for, and escapes the rest as C does.
// Without quoted it leaves quotes and backslashes alone, so that escaping twice does no harm.
func appendEscaped(text, s []byte, quoted bool) []byte {
	for len(s) > 0 {
		c := s[0]
		r, n := utf8.DecodeRune(s)
		switch {
		case c < utf8.RuneSelf && escapes[c] != 0 && (quoted || c < ' '):
			text = append(text, '\\', escapes[c])
		case ' ' <= c && c <= '~':
			text = append(text, c)
		case n > 1 && r != utf8.RuneError && unicode.IsPrint(r):
			text = append(text, s[:n]...)
		case len(s) > 1 && '0' <= s[1] && s[1] <= '7':
			text, n = append(text, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7), 1
		case c < 8:
			text = append(text, '\\', '0'+c)
		default:
			text, n = strconv.AppendUint(append(text, '\\'), uint64(c), 8), 1
		}
		s = s[n:]
	}
	return text
}

func showArgv(p *printer, addr uint64) {
	pointers, ended := p.pointerList(addr)
	if len(pointers) == 0 && !ended {
		showPointer(p, addr)
		return
	}
	p.put("[")
	for i, s := range pointers {
		p.comma(i)
		p.cString(s, maxArgLen)
	}
	p.endList(!ended)
}

func (p *printer) endList(cut bool) {
	if cut {
		p.put(", ...")
	}
	p.put("]")
}

func showVector(p *printer, addr uint64) { p.vector(addr, uint64(uint32(p.next())), amount(p.result)) }

// vector shows an array of struct iovec through which moved bytes went.
func (p *printer) vector(addr, n, moved uint64) {
	spans := p.iovecs(addr, min(n, maxElements))
	if len(spans) == 0 && n > 0 {
		showPointer(p, addr)
		return
	}
	p.put("[")
	budget := uint64(NoteLimit)
	for i, s := range spans {
		used := min(s.Len, moved)
		shown := min(used, budget)
		moved, budget = moved-used, budget-shown
		p.comma(i)
		p.put("{iov_base=")
		if shown == 0 && s.Len > 0 {
			showPointer(p, uint64(s.Addr))
		} else {
			p.data(uint64(s.Addr), shown, used)
		}
		p.put(", iov_len=")
		showSize(p, s.Len)
		p.put("}")
	}
	p.endList(n > maxElements)
}
