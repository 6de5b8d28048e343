package explain

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// copier is a library function that fills a buffer from its start. The numbers are those of its arguments, from 1.
type copier struct{ to, from, length int }

var copiers = map[string]copier{
	"memcpy": {1, 2, 3}, "memmove": {1, 2, 3}, "mempcpy": {1, 2, 3}, "memset": {1, 0, 3}, "bzero": {1, 0, 2},
	"strcpy": {1, 2, 0}, "stpcpy": {1, 2, 0}, "strcat": {1, 2, 0}, "strncpy": {1, 2, 3}, "stpncpy": {1, 2, 3}, "strncat": {1, 2, 0},
	"wcscpy": {1, 2, 0}, "wmemcpy": {1, 2, 0}, "sprintf": {1, 0, 0}, "vsprintf": {1, 0, 0}, "snprintf": {1, 0, 2}, "vsnprintf": {1, 0, 2},
	"gets": {1, 0, 0}, "fgets": {1, 0, 2}, "fread": {1, 0, 0}, "read": {2, 0, 3}, "pread": {2, 0, 3}, "recv": {2, 0, 3},
}

// plainCopier strips what glibc adds to the names of a function's variants.
var plainCopier = lazy.Regexp(`^_*(?:GI_+|libc_|IO_)?([a-z]+)`)

// followedArguments is how many of a call's arguments can be followed. registerNames has their registers, in C and in Go.
const followedArguments = 3

var registerNames = map[symbols.Register]string{
	symbols.RDI: "rdi", symbols.RSI: "rsi", symbols.RDX: "rdx", symbols.RAX: "rax", symbols.RBX: "rbx", symbols.RCX: "rcx",
}

// copying is a call of a copier from own code.
type copying struct {
	name     string
	at       engine.Position // of the call
	to, from engine.Addr
	length   *lead // nil if it takes none
}

// argument returns the input for argument n, counted from 1, at a call or at a function's entry.
func (s *scene) argument(n int) engine.Input {
	r := argumentRegisters[n-1]
	if f, _ := s.stack.Program.FunctionAt(s.stack.PCOf(0)); f.Go {
		r = goArgumentRegisters[n-1]
	}
	return engine.Input{Register: registerNames[r], Size: 8, Value: binary.LittleEndian.AppendUint64(nil, s.register(r))}
}

// copyBy returns the call of a copier that makes an access, or nil. What that stores and then reads again is in a buffer of its own.
func (p *pointers) copyBy(a *access) *copying {
	c := p.copyAt(a.at)
	if c != nil && a.until.PC != 0 {
		if reader := p.copyAt(a.until); reader != nil && reader.at == c.at {
			return nil
		}
	}
	return c
}

// copyAt returns the call of a copier that is under way at a position, or nil.
func (p *pointers) copyAt(at engine.Position) *copying {
	if c, known := p.copies[at]; known {
		return c
	}
	p.copies[at] = nil
	s := p.travel.visit(at)
	if s == nil || !s.inLibrary() {
		return nil
	}
	// The copier may be below more of the library, such as a container.
	n, name := -1, ""
	for i := s.site.Own.Number - 1; i >= 0 && n < 0; i-- {
		parts := plainCopier().FindStringSubmatch(s.inFrame(i + 1).callee())
		if f := s.stack.Frame(i); parts != nil && !f.Inlined && copiers[parts[1]].to != 0 {
			n, name = i, parts[1]
		}
	}
	if n < 0 {
		return nil
	}
	// If own code has jumped to it, the arguments of the call that made the frame are another function's.
	entry, ok := s.stack.Program.FunctionAt(s.stack.PCOf(n))
	if s.stack.Frame(n + 1).Tail {
		ok = ok && p.travel.backToEntry(s, entry)
	} else {
		ok = p.travel.backToCall(s.stack, n)
	}
	if !ok {
		return nil
	}
	s = p.travel.here()
	row := copiers[name]
	c := &copying{name: name, at: s.Position(), to: engine.Addr(word(s.argument(row.to)))}
	if row.from != 0 {
		c.from = engine.Addr(word(s.argument(row.from)))
	}
	if row.length != 0 {
		c.length = &s.leads(lead{}, s.argument(row.length))[0]
	}
	p.copies[at] = c
	return c
}

// startFor returns the start of the buffer that an access is in. It is 0 if the access is to something else, such as the copier's own state.
func (c *copying) startFor(a *access) engine.Addr {
	const longestString = 64 << 10
	start, reach := c.from, uint64(longestString)
	if a.stores {
		start = c.to
	}
	if c.length != nil {
		reach = word(c.length.Input)
	} else if !strings.Contains(c.name, "cpy") && !strings.Contains(c.name, "cat") && !a.stores {
		return 0
	}
	if a.span.Addr < start || uint64(a.span.Addr-start) >= reach {
		return 0
	}
	return start
}

// ranOff reports whether the copy faulted at an address because it was too long, and not because it began in the wrong place.
func (c *copying) ranOff(addr engine.Addr) bool {
	const page, absurd = 4096, 1 << 40
	isFar := func(start engine.Addr) bool { return start == 0 || start >= page && addr-start >= page }
	return word(c.length.Input) >= absurd || word(c.length.Input) >= page && c.to != 0 && isFar(c.to) && isFar(c.from) && addr >= page
}

// scannedInto returns the argument of a scanf, as its line names it, in which the string begins that a store is part of. Else it is nil.
func (s *scene) scannedInto(a *access) *mention {
	const longest = 4096
	if !a.stores || !strings.HasSuffix(s.callee(), "scanf") {
		return nil
	}
	var best *mention
	for _, m := range s.line().mentions() {
		if pointer, err := m.value.Uint(); err == nil && cString().MatchString(m.value.Type) {
			m.span = engine.Span{Addr: engine.Addr(pointer)}
		}
		if m.whole && m.span.Addr <= a.span.Addr && (best == nil || m.span.Addr > best.span.Addr) {
			best = &m
		}
	}
	if best == nil || a.span.Addr-best.span.Addr > longest || !isArray(best.value) && best.span.Len > 0 {
		return nil
	}
	if text, ok := s.inputAt(engine.Span{Addr: best.span.Addr, Len: uint64(a.span.Addr - best.span.Addr)}); !ok || slices.Contains(text.Value, 0) {
		return nil
	}
	return best
}
