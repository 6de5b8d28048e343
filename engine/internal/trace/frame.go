package trace

import (
	"errors"
	"fmt"
	"iter"

	"github.com/klauspost/compress/zstd"

	"github.com/ttd/ttd/engine/internal/base"
)

// frame locates a run of one image's records in the events file.
type frame struct {
	image      base.ImageID
	packedSize uint32
	checksum   uint32
	place      // not stored: frames lie end to end
	summary
}

// summary is what the index says of a frame's records. Decoding works it out again, and the two must agree.
type summary struct {
	size, records       uint32
	progress            uint32 // records of that kind
	outputs             uint32 // records with an Output chunk
	opens               bool   // the first record is a Start
	first, second, last base.EventNumber
	firstOutput         base.EventNumber
	firstTick, lastTick base.Tick
	firstPC, lastPC     base.Addr
}

func (s *summary) fields(c *codec) {
	number(c, &s.size)
	number(c, &s.records)
	number(c, &s.progress)
	number(c, &s.outputs)
	c.flag(&s.opens)
	number(c, &s.first)
	number(c, &s.second)
	number(c, &s.last)
	number(c, &s.firstOutput)
	number(c, &s.firstTick)
	number(c, &s.lastTick)
	number(c, &s.firstPC)
	number(c, &s.lastPC)
}

func newFrameEncoder() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(frameTarget))
}

// encodeFrame checks and compresses records, which it overwrites, into buffer.
func encodeFrame(encoder *zstd.Encoder, image base.ImageID, records, buffer []byte) (*frameEntry, []byte, error) {
	var scan scanner
	if err := scan.toDeltas(records); err != nil {
		return nil, nil, err
	}
	packed := encoder.EncodeAll(records, buffer)
	f := frame{image: image, packedSize: uint32(len(packed)), checksum: checksum(packed), summary: scan.summary}
	return &frameEntry{f, scan.threads}, packed, nil
}

// follows checks that a frame may come after prev in a stream. prev is zero for the first.
func (s *summary) follows(prev *summary) error {
	switch {
	case s.opens != (prev.records == 0):
		return errors.New("a stream must have one Start record, at its head")
	case s.first <= prev.last || s.firstTick < prev.lastTick:
		return fmt.Errorf("event %d is out of order", s.first)
	}
	return nil
}

// scanner checks the records of one frame in order, and sums them up.
type scanner struct {
	summary
	threads []thread
	lastEnd uint64 // of the last record that is Timed
}

// thread is one that starts in a frame. pid is zero for an image's first.
type thread struct{ tid, pid base.TID }

// toDeltas turns event numbers, ticks and times into differences, in place. In a loop they then repeat, and compress away.
func (s *scanner) toDeltas(data []byte) error {
	for len(data) > 0 {
		r, err := cut(data)
		if err != nil {
			return err
		}
		event, tick := s.last, s.lastTick
		if err := s.add(r); err != nil {
			return err
		}
		r.setClock(r.Event()-event, r.Tick()-tick)
		if r.Timed() {
			end := le.Uint64(r[EndAt:])
			le.PutUint64(r[EndAt:], end-s.lastEnd)
			s.lastEnd = end
		}
		data = data[len(r):]
	}
	return nil
}

// fromDeltas undoes toDeltas, and appends the offset of each record.
func (s *scanner) fromDeltas(data []byte, offsets []uint32) ([]uint32, error) {
	for len(data) > 0 {
		r, err := cut(data)
		if err != nil {
			return nil, err
		}
		offsets = append(offsets, s.size)
		r.setClock(s.last+r.Event(), s.lastTick+r.Tick())
		if r.Timed() {
			s.lastEnd += le.Uint64(r[EndAt:])
			le.PutUint64(r[EndAt:], s.lastEnd)
		}
		if err := s.add(r); err != nil {
			return nil, err
		}
		data = data[len(r):]
	}
	return offsets, nil
}

func (r Record) setClock(event base.EventNumber, tick base.Tick) {
	r.SetEvent(event)
	le.PutUint64(r[TickAt:], uint64(tick))
}

var errRecordSize = errors.New("a record has an impossible size")

// cut is First for bytes that have not been checked.
func cut(data []byte) (Record, error) {
	if len(data) < HeadSize {
		return nil, errRecordSize
	}
	size := int(le.Uint32(data))
	if size < HeadSize || size%8 != 0 || size > min(len(data), MaxRecord) {
		return nil, errRecordSize
	}
	return data[:size], nil
}

func (s *scanner) add(r Record) error {
	event, kind := r.Event(), r.Kind()
	switch {
	case kind == 0 || kind >= kindLimit:
		return fmt.Errorf("event %d has the unknown kind %d", event, kind)
	case event <= s.last || r.Tick() < s.lastTick || kind == Start && s.records > 0:
		return fmt.Errorf("event %d is out of order", event)
	case kind != Syscall && kind != Query && r.Has(Simple):
		return fmt.Errorf("event %d is marked simple, and is no system call or query", event)
	}
	switch s.records {
	case 0:
		s.first, s.firstTick, s.firstPC = event, r.Tick(), r.PC()
	case 1:
		s.second = event
	}
	switch kind {
	case Start:
		s.opens, s.threads = true, append(s.threads, thread{tid: r.TID()})
	case Progress:
		s.progress++
	}
	s.last, s.lastTick, s.lastPC = event, r.Tick(), r.PC()
	s.records++
	s.size += uint32(len(r))
	return s.addChunks(r)
}

func (s *scanner) addChunks(r Record) error {
	output := false
	for rest := r[HeadSize:]; len(rest) > 0; {
		var c Chunk
		if rest = c.cut(rest); rest == nil {
			return fmt.Errorf("a chunk of event %d runs past its record", r.Event())
		}
		if !c.valid() || c.Role > Sent && c.Role != Output && c.Role < firstOptional && r.Has(Simple) {
			return fmt.Errorf("event %d has a bad chunk (role %d, %d bytes at %#x)", r.Event(), c.Role, c.Len, c.Addr)
		}
		switch c.Role {
		case Output:
			output = true
		case Spawn:
			if child := c.Child(); child.Image == 0 {
				s.threads = append(s.threads, thread{child.TID, child.PID})
			}
		}
	}
	if output {
		s.outputs++
		if s.outputs == 1 {
			s.firstOutput = r.Event()
		}
	}
	return nil
}

// cut reads the chunk at the start of unchecked data. It returns what follows, or nil if the chunk does not fit.
func (c *Chunk) cut(data []byte) []byte {
	if len(data) < ChunkHeadSize {
		return nil
	}
	c.Role = Role(le.Uint32(data[ChunkRoleAt:]))
	c.Addr, c.Len = base.Addr(le.Uint64(data[ChunkAddrAt:])), uint64(le.Uint32(data[ChunkLenAt:]))
	data = data[ChunkHeadSize:]
	if c.Role == Sent {
		return data
	}
	padded := (c.Len + 7) &^ 7
	if padded > uint64(len(data)) {
		return nil
	}
	c.Data = data[:c.Len]
	return data[padded:]
}

// legacyVectorSize is the part of an xsave area that every processor has.
const legacyVectorSize = 512

func (c *Chunk) valid() bool {
	switch c.Role {
	case Write, Sent, Partial:
		return inUserSpace(c.Span)
	case Output:
		return c.Addr == 1 || c.Addr == 2
	case Registers:
		return len(c.Data) == regsSize
	case Mapping:
		return len(c.Data) >= mapFieldsSize && c.MapOp().valid()
	case Spawn:
		return len(c.Data) == childSize
	case Next:
		return c.Len == 0
	case Checksum:
		return c.Len%4 == 0 && wholePages(base.Span{Addr: c.Addr, Len: c.Len / 4 * base.PageSize})
	case Vectors:
		return c.Len >= legacyVectorSize
	case Time:
		return c.Len == WaitSize
	case Unfinished:
		return validUnfinished(c.Data)
	case Process:
		return unmarshal(c.Data, &Surroundings{}) == nil
	}
	return c.Role != 0 && c.Role < roleLimit || c.Role >= firstOptional
}

func (op MapOp) valid() bool {
	return op.Action != 0 && op.Action < actionLimit &&
		wholePages(op.Span) && wholePages(base.Span{Addr: op.From, Len: op.Span.Len})
}

func inUserSpace(s base.Span) bool {
	return s.Addr <= userSpaceEnd && s.Len <= uint64(userSpaceEnd-s.Addr)
}

func wholePages(s base.Span) bool { return inUserSpace(s) && (uint64(s.Addr)|s.Len)%base.PageSize == 0 }

// Records yields the records at the start of unchecked data, as far as their sizes are sound.
func Records(data []byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for r, err := cut(data); err == nil && yield(r); r, err = cut(data) {
			data = data[len(r):]
		}
	}
}

// Writes yields the spans of the Write chunks. It is safe on a record whose chunks have not been checked.
func (r Record) Writes() iter.Seq[base.Span] {
	return func(yield func(base.Span) bool) {
		var c Chunk
		for rest := c.cut(r[HeadSize:]); rest != nil; rest = c.cut(rest) {
			if c.Role == Write && !yield(c.Span) {
				return
			}
		}
	}
}

// hasOutput is safe on a record whose chunks have not been checked.
func (r Record) hasOutput() bool {
	var c Chunk
	for rest := r[HeadSize:]; len(rest) > 0 && c.Role != Output; {
		rest = c.cut(rest)
	}
	return c.Role == Output
}
