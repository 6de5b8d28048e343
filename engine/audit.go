package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
)

// An audit follows the heap. Its caller says which functions do what, and judges what it notes.
type (
	Audit       = probe.Audit
	AuditReader = probe.AuditReader
	Contract    = probe.Contract
	Role        = probe.Role
	Scan        = probe.Scan
	Hook        = probe.Hook
	Note        = probe.Note
	NoteKind    = probe.NoteKind
)

// The roles in a Contract.
const (
	RoleAllocates = probe.Allocates
	RoleWraps     = probe.Wraps
	RoleUnwinds   = probe.Unwinds
	RoleScans     = probe.Scans
)

// The kinds of Note.
const (
	NoteAllocated  = probe.Allocated
	NoteFreed      = probe.Freed
	NoteEntered    = probe.Entered
	NoteLoaded     = probe.Loaded
	NoteStored     = probe.Stored
	NoteFaulted    = probe.Faulted
	NoteHeapMapped = probe.HeapMapped
	NoteMapped     = probe.Mapped
	NoteUnmapped   = probe.Unmapped
)

// Audit replays images side by side, each from its start, apart from any Replayer. It fails as Verify does, except that
// being cut short matters only to an audit of all images.
func (r *Recording) Audit(ctx context.Context, audit Audit, options ReplayOptions) error {
	env, err := r.newEnv(options)
	if err != nil {
		return err
	}
	defer env.Close()
	if err := env.Audit(ctx, &audit); err != nil {
		return err
	}
	if audit.Image == 0 && !r.trace.Complete() {
		return trace.Errorf(ErrCutShort, "the recording is cut short; it was checked as far as it goes")
	}
	return nil
}
