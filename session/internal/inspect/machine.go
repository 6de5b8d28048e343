package inspect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// ofThread reads something of a live thread; of the scope's if tid is 0.
func ofThread[T any](s Scope, tid engine.TID, read func(engine.TID) (T, error)) (none T, _ error) {
	if tid == 0 && s.Focus.Parked != 0 {
		return none, ErrParked(s.Focus)
	}
	return read(cmp.Or(tid, s.Focus.TID))
}

// Registers returns the registers of a live thread; of the scope's if tid is 0.
func (s Scope) Registers(tid engine.TID) (engine.Registers, error) {
	return ofThread(s, tid, s.View().Registers)
}

// Vectors does the same for the floating-point and vector registers.
func (s Scope) Vectors(tid engine.TID) ([]engine.Vector, error) {
	return ofThread(s, tid, s.View().Vectors)
}

// Memory is a range of the program's memory, which may have gaps.
type Memory struct {
	Addr   engine.Addr
	Bytes  []byte // zero where not mapped
	Mapped []bool // for each byte
}

// The most that is read at once, and the unit in which memory is mapped.
const (
	MaxRead  = 16 << 20
	PageSize = 4096
)

// ReadMemory reads up to 16 MB.
func (s Scope) ReadMemory(span engine.Span) (Memory, error) {
	if span.Len > MaxRead {
		return Memory{}, fmt.Errorf("cannot read %d bytes at once: the limit is %d", span.Len, MaxRead)
	}
	m := Memory{Addr: span.Addr, Bytes: make([]byte, span.Len), Mapped: make([]bool, span.Len)}
	for done := 0; done < len(m.Bytes) && span.Addr+engine.Addr(done) >= span.Addr; {
		n, err := s.View().ReadMemory(span.Addr+engine.Addr(done), m.Bytes[done:])
		for range n {
			m.Mapped[done] = true
			done++
		}
		if err != nil || n == 0 {
			done += PageSize - int((span.Addr+engine.Addr(done))%PageSize)
		}
	}
	return m, nil
}

// ReadWord reads eight bytes.
func ReadWord(view engine.View, addr engine.Addr) (uint64, error) {
	var word [8]byte
	_, err := view.ReadMemory(addr, word[:])
	return binary.LittleEndian.Uint64(word[:]), err
}

// Explain says what each value points to: "main+0x4", "stack", `heap "text"`, or "" if it is no pointer.
func (s Scope) Explain(values ...uint64) []string {
	view := s.View()
	regs, _ := view.Registers(s.Focus.TID)
	out := make([]string, len(values))
	for n, value := range values {
		if m, ok := MappingAt(view.Mappings(), engine.Addr(value)); ok {
			out[n] = spelling.Escape(s.explain(m, engine.Addr(value), engine.Addr(regs.Rsp)))
		}
	}
	return out
}

func (s Scope) explain(m engine.Mapping, addr, sp engine.Addr) string {
	symbol, named := s.Program().SymbolAt(uint64(addr))
	var text string
	switch {
	case named:
		text = WithOffset(symbol.Name, uint64(addr)-symbol.Address)
	case m.Name != "":
		text = strings.Trim(path.Base(m.Name), "[]")
	case m.Start <= sp && sp < m.End && !s.Program().IsGo(): // a goroutine's stack is part of the heap
		text = "stack"
	case m.Execute:
		text = "code"
	default:
		text = "heap"
	}
	if quoted := stringAt(s.View(), addr); quoted != "" && !(named && symbol.Code) {
		text += " " + quoted
	}
	return text
}

// WithOffset gives "main+0x4", or the name alone.
func WithOffset(name string, offset uint64) string {
	if offset == 0 {
		return name
	}
	return fmt.Sprintf("%s+%#x", name, offset)
}

// stringAt quotes the start of the text at an address, if there seems to be any.
func stringAt(view engine.View, addr engine.Addr) string {
	const shortest, longest = 3, 32
	word, _ := ReadWord(view, addr)
	if _, pointer := MappingAt(view.Mappings(), engine.Addr(word)); pointer && word>>32 != 0 {
		return "" // the bytes of a pointer are often printable
	}
	data := make([]byte, longest)
	n, _ := view.ReadMemory(addr, data)
	text, _, ended := bytes.Cut(data[:n], []byte{0})
	binary := func(r rune) bool { return r > '~' || r < ' ' && r != '\n' && r != '\t' }
	if len(text) < shortest || bytes.ContainsFunc(text, binary) {
		return ""
	}
	if !ended {
		return strconv.Quote(string(text)) + "…"
	}
	return strconv.Quote(string(text))
}

// Permissions formats a mapping's as /proc/PID/maps does.
func Permissions(m engine.Mapping) string {
	text := []byte("---p")
	for n, set := range []bool{m.Read, m.Write, m.Execute, m.Shared} {
		if set {
			text[n] = "rwxs"[n]
		}
	}
	return string(text)
}
