package runner

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

const pieceSize = 1 << 20

// Pieces calls visit with the readable start of a span, a part at a time. The bytes are valid during the call.
func (r *Runner) Pieces(span base.Span, visit func(addr base.Addr, data []byte)) {
	if need := int(min(span.Len, pieceSize)); len(r.piece) < need {
		r.piece = make([]byte, need)
	}
	for at := span.Addr; at < span.End(); at += pieceSize {
		n, err := r.Mem.ReadMemory(at, r.piece[:min(pieceSize, span.End()-at)])
		if n > 0 {
			visit(at, r.piece[:n])
		}
		if err != nil {
			return
		}
	}
}

// Hash extends a record's hash by the bytes of a span.
func (r *Runner) Hash(hash uint32, span base.Span) uint32 {
	r.Pieces(span, func(_ base.Addr, data []byte) { hash = trace.HashBytes(hash, data) })
	return hash
}

// PageHashes returns the data of a Checksum chunk for whole pages.
func (r *Runner) PageHashes(span base.Span) (hashes []byte) {
	r.Pieces(span, func(_ base.Addr, data []byte) {
		for ; len(data) >= base.PageSize; data = data[base.PageSize:] {
			hashes = binary.LittleEndian.AppendUint32(hashes, trace.HashBytes(0, data[:base.PageSize]))
		}
	})
	return hashes
}

// SignalFrame returns the extent of the frame that the kernel has built at rsp, and where its vector state is.
func (r *Runner) SignalFrame(rsp base.Addr) (frame, vectors base.Span) {
	const pointerAt, plainSize = 8 + 40 + 184, 440 // return address, ucontext, sigcontext; all but the vector state
	pointer, _ := r.Mem.Word(rsp + pointerAt)
	vectors.Addr = base.Addr(pointer)
	if head := r.Mem.Bytes(base.Span{Addr: vectors.Addr, Len: 512}); len(head) == 512 {
		vectors.Len = uint64(x86.FrameAreaSize(head))
	}
	return base.Between(rsp, max(rsp+plainSize, vectors.End())), vectors
}
