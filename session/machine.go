package session

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
)

// ofThread reads something of a live thread; of the focused one if tid is 0.
func ofThread[T any](ctx context.Context, s *Session, tid TID, read func(engine.View, TID) (T, error)) (T, error) {
	return atCursor(ctx, s, func(context.Context) (none T, _ error) {
		if tid == 0 {
			f := s.State().focus
			if f.parked != 0 {
				return none, errParked(f)
			}
			tid = f.tid
		}
		return read(s.replay.View(), tid)
	})
}

// Registers returns the registers of a live thread; of the focused one if tid is 0.
func (s *Session) Registers(ctx context.Context, tid TID) (Registers, error) {
	return ofThread(ctx, s, tid, engine.View.Registers)
}

// Vectors returns the floating-point and vector registers of a live thread; of the focused one if tid is 0.
func (s *Session) Vectors(ctx context.Context, tid TID) ([]Vector, error) {
	return ofThread(ctx, s, tid, engine.View.Vectors)
}

// Memory is a range of the program's memory, which may have gaps.
type Memory struct {
	Addr   Addr
	Bytes  []byte // zero where not mapped
	Mapped []bool // for each byte
}

const (
	maxRead  = 16 << 20
	pageSize = 4096
)

// ReadMemory reads up to 16 MB.
func (s *Session) ReadMemory(ctx context.Context, span Span) (Memory, error) {
	if span.Len > maxRead {
		return Memory{}, fmt.Errorf("cannot read %d bytes at once: the limit is %d", span.Len, maxRead)
	}
	return atCursor(ctx, s, func(context.Context) (Memory, error) {
		m := Memory{Addr: span.Addr, Bytes: make([]byte, span.Len), Mapped: make([]bool, span.Len)}
		for done := 0; done < len(m.Bytes) && span.Addr+Addr(done) >= span.Addr; {
			n, err := s.replay.View().ReadMemory(span.Addr+Addr(done), m.Bytes[done:])
			for range n {
				m.Mapped[done] = true
				done++
			}
			if err != nil || n == 0 {
				done += pageSize - int((span.Addr+Addr(done))%pageSize)
			}
		}
		return m, nil
	})
}

// Mappings lists the address space at the cursor. The slice must not be changed.
func (s *Session) Mappings(ctx context.Context) ([]Mapping, error) {
	return atCursor(ctx, s, func(context.Context) ([]Mapping, error) { return s.replay.View().Mappings(), nil })
}

// Explain says what each value points to: "main+0x4", "stack", `heap "text"`, or "" if it is no pointer.
func (s *Session) Explain(ctx context.Context, values ...uint64) ([]string, error) {
	return atCursor(ctx, s, func(context.Context) ([]string, error) {
		view := s.replay.View()
		regs, _ := view.Registers(s.State().TID)
		out := make([]string, len(values))
		for n, value := range values {
			if m, ok := mappingAt(view.Mappings(), Addr(value)); ok {
				out[n] = Escape(s.explain(m, Addr(value), Addr(regs.Rsp)))
			}
		}
		return out, nil
	})
}

func (s *Session) explain(m Mapping, addr, sp Addr) string {
	symbol, named := s.programHere().SymbolAt(uint64(addr))
	var text string
	switch {
	case named:
		text = withOffset(symbol.Name, uint64(addr)-symbol.Address)
	case m.Name != "":
		text = strings.Trim(path.Base(m.Name), "[]")
	case m.Start <= sp && sp < m.End && !s.programHere().IsGo(): // a goroutine's stack is part of the heap
		text = "stack"
	case m.Execute:
		text = "code"
	default:
		text = "heap"
	}
	if quoted := stringAt(s.replay.View(), addr); quoted != "" && !(named && symbol.Code) {
		text += " " + quoted
	}
	return text
}

func withOffset(name string, offset uint64) string {
	if offset == 0 {
		return name
	}
	return fmt.Sprintf("%s+%#x", name, offset)
}

// stringAt quotes the start of the text at an address, if there seems to be any.
func stringAt(view engine.View, addr Addr) string {
	const shortest, longest = 3, 32
	word, _ := readWord(view, addr)
	if _, pointer := mappingAt(view.Mappings(), Addr(word)); pointer && word>>32 != 0 {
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

// Executable is how the current image was started.
type Executable struct {
	Path string // as recorded
	Copy string // the recording's copy
	Auxv []byte // the auxiliary vector, with its closing AT_NULL
}

// Executable describes the program that the current image runs.
func (s *Session) Executable(ctx context.Context) (Executable, error) {
	return inTurn(ctx, s, func(ctx context.Context) (Executable, error) {
		image := s.execOf(s.State().Position.Image)
		if known, ok := s.executables[image.ID]; ok {
			return known, nil
		}
		// The program is free to overwrite its first stack, so that is read at the start.
		if err := s.seek(ctx, image.Start); err != nil {
			return Executable{}, err
		}
		view := s.replay.View()
		auxv, err := readAuxv(view)
		if err != nil {
			return Executable{}, fmt.Errorf("reading the auxiliary vector: %w", err)
		}
		e := Executable{Path: image.Program, Auxv: auxv}
		const atEntry = 9
		for ; len(auxv) > 0; auxv = auxv[16:] {
			if binary.LittleEndian.Uint64(auxv) == atEntry {
				if m, ok := mappingAt(view.Mappings(), Addr(binary.LittleEndian.Uint64(auxv[8:]))); ok {
					e.Path, e.Copy = m.Name, m.Copy
				}
			}
		}
		s.executables[image.ID] = e
		return e, nil
	})
}

// readAuxv walks a first stack: the count of arguments, then two lists of pointers that end in nil, then the vector.
func readAuxv(view engine.View) ([]byte, error) {
	regs, err := view.Registers(view.Current().TID)
	at := Addr(regs.Rsp) + 8
	for lists := 2; lists > 0 && err == nil; at += 8 {
		var word uint64
		if word, err = readWord(view, at); word == 0 {
			lists--
		}
	}
	if err != nil {
		return nil, err
	}
	data := make([]byte, pageSize)
	n, _ := view.ReadMemory(at, data)
	for end := 16; end <= n; end += 16 {
		if binary.LittleEndian.Uint64(data[end-16:]) == 0 {
			return data[:end], nil
		}
	}
	return nil, errors.New("it has no end")
}
