package trace

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// BlobID names a stored file by its content. The zero value means none.
type BlobID [16]byte

func (id BlobID) String() string { return hex.EncodeToString(id[:]) }

// MapAction is what a MapOp does to its span.
type MapAction uint8

// The actions. Their values are part of the format.
const (
	Map     MapAction = iota + 1 // replace it with zeros, or with Blob from BlobOffset on
	Unmap                        // remove it
	Protect                      // set Prot
	Move                         // move the mapping at From here; the span keeps its length
	Discard                      // give private pages their first content again
	Inherit                      // change what a fork does with it: Attrs under the mask Prot

	actionLimit // stays last
)

// MapAttrs are the properties of a mapping.
type MapAttrs uint8

// The properties.
const (
	Shared MapAttrs = 1 << iota
	GrowsDown
	DontFork
	WipeOnFork
	WholeFile // Blob is the whole file, so that it can be read for symbols
	KeepOld   // a Move leaves an empty mapping behind
	Droppable // made by MAP_DROPPABLE
	Exposed   // only in a snapshot: it may hold what an outsider wrote and the program has not read
)

// ObjectID numbers the files and shared memory objects that were mapped. Zero is private anonymous memory.
type ObjectID uint32

// MapFields is the fixed part of a MapOp.
type MapFields struct {
	Action     MapAction
	Prot       uint8
	Attrs      MapAttrs
	_          uint8
	Object     ObjectID
	Span       base.Span
	From       base.Addr
	Offset     uint64 // in the object
	BlobOffset uint64
	Blob       BlobID
}

// MapOp is one change to an address space.
type MapOp struct {
	MapFields
	Name string // the file's path, or a label such as [heap]
}

// Child is a thread or process that an event made, or the image that an exec led to.
type Child struct {
	TID, PID base.TID
	Image    base.ImageID // zero if it runs in the same image
	_        uint32
	Stack    uint64 // its rsp
	FSBase   uint64
}

// The sizes of the fixed chunks.
var (
	mapFieldsSize = binary.Size(MapFields{})
	childSize     = binary.Size(Child{})
	regsSize      = binary.Size(x86.Regs{})
)

func encode[T MapFields | Child | x86.Regs](v *T) []byte {
	data, _ := binary.Append(nil, le, v) // a fixed-size value always encodes
	return data
}

func decode[T MapFields | Child | x86.Regs](data []byte) (v T) {
	_, _ = binary.Decode(data, le, &v) // the reader has checked the size
	return v
}

// AddMapping appends a Mapping chunk.
func (r Record) AddMapping(op MapOp) Record {
	return r.Add(Mapping, op.Span.Addr, append(encode(&op.MapFields), op.Name...))
}

// AddChild appends a Spawn chunk.
func (r Record) AddChild(c Child) Record { return r.Add(Spawn, 0, encode(&c)) }

// AddRegisters appends a Registers chunk.
func (r Record) AddRegisters(regs *x86.Regs) Record { return r.Add(Registers, 0, encode(regs)) }

// Answer gives the registers that a Query was asked with the values that it leaves.
func (r Record) Answer(regs *x86.Regs) {
	if c, ok := r.Find(Registers); ok {
		*regs = c.Regs()
		return
	}
	for i, reg := range x86.AnswerRegs {
		*regs.At(reg) = r.Arg(2 + i)
	}
	regs.Rip += uint64(r.Result())
}

// MapOp decodes a Mapping chunk.
func (c Chunk) MapOp() MapOp { return MapOp{decode[MapFields](c.Data), string(c.Data[mapFieldsSize:])} }

// Child decodes a Spawn chunk.
func (c Chunk) Child() Child { return decode[Child](c.Data[:childSize]) }

// Regs decodes a Registers chunk.
func (c Chunk) Regs() x86.Regs { return decode[x86.Regs](c.Data[:regsSize]) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// HashBytes extends a hash as the crc32 instruction does.
func HashBytes(hash uint32, data []byte) uint32 { return ^crc32.Update(^hash, castagnoli, data) }

// HashRegs hashes the general registers. Flags are left out: processors differ in those they leave undefined.
func HashRegs(regs *x86.Regs) uint32 {
	var buf [8 * x86.NoReg]byte
	for reg := range x86.NoReg {
		le.PutUint64(buf[8*reg:], *regs.At(reg))
	}
	return HashBytes(0, buf[:])
}
