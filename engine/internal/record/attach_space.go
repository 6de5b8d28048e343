package record

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

const deletedSuffix = " (deleted)"

func (a area) isVDSO() bool { return a.name == vdsoName }

// locate returns a path that leads to the file of one of a process's areas, if any does.
func (a area) locate(pid int) (path string, st unix.Stat_t, ok bool) {
	leadsThere := func(candidate string) bool {
		path = candidate
		return unix.Stat(path, &st) == nil && st.Ino == a.inode
	}
	dir := procPath(pid, "")
	// The first takes privileges. The others reach a deleted file only if it is the program, or is still open.
	if leadsThere(fmt.Sprintf("%smap_files/%x-%x", dir, uint64(a.Addr), uint64(a.End()))) || leadsThere(dir+"root"+a.name) {
		return path, st, true
	}
	for _, link := range append(descriptorsOf(pid), dir+"exe") {
		if name, _ := os.Readlink(link); name == a.name && leadsThere(link) {
			return path, st, true
		}
	}
	return "", st, false
}

// storeFiles copies the process's programs and libraries while it still runs, which shortens its pause.
func (a *attacher) storeFiles() {
	maps, _ := readProc(a.PID, "maps") // if it has ended, stopping it says so
	for line := range strings.Lines(string(maps)) {
		code := parseArea(line)
		if code.prot&unix.PROT_EXEC == 0 || code.attrs&trace.Shared != 0 || code.inode == 0 {
			continue
		}
		path, st, ok := code.locate(a.PID)
		if !ok || st.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		if f, err := os.Open(path); err == nil {
			_, err = a.writer.StoreWhole(f, strings.TrimSuffix(code.name, deletedSuffix))
			f.Close()
			tracee.Check(err)
		}
	}
}

// modelSpace builds the model of a running process's address space, and its objects.
func (t *thread) modelSpace(areas []area) {
	img := t.image
	anonymous := map[uint64]*object{} // shared memory, by inode
	var ops []trace.MapOp
	for i, a := range areas {
		if a.isVDSO() {
			img.apply(img.installVDSO(a))
		}
		if a.kernels() {
			continue
		}
		op := change(trace.Map, a.Span)
		op.Prot, op.Attrs, op.Name = a.prot, a.attrs, strings.TrimSuffix(a.name, deletedSuffix)
		switch {
		case a.attrs&trace.GrowsDown != 0:
			op.Span = a.asStack(areas[max(i-1, 0)])
		case a.device == 0 || a.name == "/dev/zero":
		default:
			op.Offset = a.offset
			t.adoptObject(&op, a, anonymous)
		}
		ops = append(ops, op)
	}
	for _, op := range ops {
		img.apply(op)
		if op.Blob != (trace.BlobID{}) && op.Prot&unix.PROT_WRITE == 0 && len(img.Mem.Modified(op.Span)) > 0 {
			img.Space.Wrote(op.Span) // relocated, or patched
		}
	}
}

// adoptObject gives a mapping its file or shared memory.
func (t *thread) adoptObject(op *trace.MapOp, a area, anonymous map[uint64]*object) {
	all, shared := &t.rec.objects, a.attrs&trace.Shared != 0
	writes := shared && a.prot&unix.PROT_WRITE != 0
	st := unix.Stat_t{Dev: a.device, Ino: a.inode, Mode: unix.S_IFREG}
	var o *object
	switch {
	case shared && strings.HasPrefix(a.name, "/SYSV"):
		id, _ := t.segmentID(uint32(a.inode))
		if o = all.byFile[id]; o == nil {
			o = all.add(id)
		}
		op.Name, o.written = sysvName, true
	case shared && (op.Name == "/dev/zero" || op.Name == "/anon_hugepage" || strings.HasPrefix(a.name, "[anon_shmem:")):
		if o = anonymous[a.inode]; o == nil {
			o = all.add(fileID{})
		}
		anonymous[a.inode], op.Name, o.written = o, "", true
	default:
		path, found, ok := a.locate(t.ID)
		if ok {
			st = found
		}
		o = t.objectFor(&st, path, writes)
		t.fill(op, o)
		t.warnOfMixedSharing(*op)
	}
	op.Object = t.use(o, writes).id
	if shared {
		t.rec.outsiders.vet(t.image.group, o, &st, a.name, writes)
	}
}
