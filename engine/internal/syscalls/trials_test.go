package syscalls_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// These follow testdata/differential/driver.c.
const (
	arenaAddr = 0x1000_0000_0000
	badAt     = 9 * base.PageSize
	blockSize = 64
	poison    = 0xa5
)

type badness uint64

const (
	unmapped badness = iota + 1
	noAccess
	readOnly
)

func (b badness) String() string { return [...]string{"", "unmapped", "inaccessible", "read-only"}[b] }

type meddling uint64

const (
	sendIgnored meddling = 1 << iota
	sendRestarting
	sendHandled
	release
)

// A trial is a line with at most one value spoilt.
type trial struct {
	*line
	how      string
	meddling meddling

	spoilt  *value
	number  uint64  // in place of the value, unless its buffer goes to bad pages
	badness badness // of those
	good    int     // how many of the buffer's bytes come before them
}

func (tr trial) String() string { return tr.text + tr.how }

// trials returns the ways in which to try a line.
func (l *line) trials(random *rand.Rand) []trial {
	plain := trial{line: l}
	var trials []trial
	add := func(tr trial, format string, args ...any) {
		tr.how += ", " + fmt.Sprintf(format, args...)
		trials = append(trials, tr)
	}
	if l.resumes {
		add(trial{line: l, meddling: sendIgnored | release}, "resumed after an ignored signal")
		add(trial{line: l, meddling: sendRestarting | release}, "resumed after a handler with SA_RESTART")
	}
	if l.waits {
		add(trial{line: l, meddling: sendHandled}, "ended by a handler")
		plain.meddling, plain.how = sendIgnored|sendHandled, ", with an ignored signal and then a handler"
	}
	trials = append(trials, plain)

	n := 0
	walk(l.calls[len(l.calls)-1], func(v *value) {
		tr := plain
		tr.spoilt = v
		if v.length {
			for _, tr.number = range []uint64{0, 1 + random.Uint64N(v.number), ^uint64(0)} {
				add(tr, "with %d for the length %d", int64(tr.number), v.number)
			}
		}
		if v.buffer == nil {
			return
		}
		n++
		if !v.buffer.neverNull && !l.waits {
			add(tr, "with buffer %d null", n)
		}
		for _, tr.good = range []int{0, v.buffer.cut(random)} {
			for _, tr.badness = range []badness{readOnly, unmapped + badness(random.IntN(2))} {
				if !l.waits || tr.badness == readOnly { // each of those costs a process
					add(tr, "with buffer %d %v after %d bytes", n, tr.badness, tr.good)
				}
			}
		}
	})
	return trials
}

// cut picks where a buffer is to go bad. It keeps the alignment that the kernel may ask for.
func (b *buffer) cut(random *rand.Rand) int {
	for _, step := range []int{base.PageSize, 8, 1} {
		if b.size > step && (step != base.PageSize || b.size%step == 0) {
			return step * (1 + random.IntN((b.size-1)/step))
		}
	}
	return b.size
}

// encoder lays a trial out in the driver's arena.
type encoder struct {
	trial
	used           int
	calls          []syscalls.Call
	outputs        []base.Span // in the arena
	patches, blobs [][]byte
}

func words(values ...uint64) []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, values) // words always fit
	return b
}

func (tr trial) encode() *encoder {
	e := &encoder{trial: tr}
	for i, values := range tr.calls {
		c := syscalls.Call{Number: values[0].number}
		for at, v := range values[1:] {
			e.patch(v, i, at, 0)
			c.Args[at] = e.resolve(v)
		}
		e.calls = append(e.calls, c)
	}
	return e
}

func (e *encoder) patch(v *value, call, at, size int) {
	if v.fixture != "" {
		var name [16]byte
		copy(name[:], v.fixture)
		e.patches = append(e.patches, append(words(uint64(call), uint64(at), uint64(size)), name[:]...))
	}
}

// resolve returns the number for a value, after placing what it points to.
func (e *encoder) resolve(v *value) uint64 {
	if v == e.spoilt && e.badness == 0 {
		return e.number
	} else if v.buffer == nil {
		return v.number
	}
	b, at := v.buffer, badAt-e.good
	if v != e.spoilt {
		const gap = 256
		if b.size%base.PageSize == 0 {
			e.used = int(base.Addr(e.used).PageUp())
		}
		at, e.used = e.used, (e.used+b.size+gap)&^15
	}
	content := b.text
	for _, field := range b.fields {
		e.patch(field, 0, at+len(content), field.size)
		content = append(content, append(words(e.resolve(field)), make([]byte, field.size)...)[:field.size]...)
	}
	if b.isOutput() {
		e.outputs = append(e.outputs, base.Span{Addr: base.Addr(at), Len: uint64(b.size)})
	} else {
		padded := append(content[:b.size:b.size], make([]byte, -b.size&7)...)
		e.blobs = append(e.blobs, append(words(uint64(at), uint64(b.size)), padded...))
	}
	return arenaAddr + uint64(at)
}

func (e *encoder) appendTo(script []byte) []byte {
	script = append(script, words(uint64(e.badness), uint64(e.meddling), uint64(len(e.calls)), uint64(len(e.blobs)), uint64(len(e.patches)))...)
	for _, c := range e.calls {
		script = append(append(script, words(c.Number)...), words(c.Args[:]...)...)
	}
	for _, part := range append(e.patches, e.blobs...) {
		script = append(script, part...)
	}
	return script
}
