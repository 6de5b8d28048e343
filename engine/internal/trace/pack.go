package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/klauspost/compress/zstd"
)

// packWindow bounds the memory that unpacking needs.
const packWindow = 8 << 20

// extraList is the body of the extras file: the source and debug files that were packed.
type extraList []File

func (l *extraList) fields(c *codec) { sequence(c, (*[]File)(l), func(f *File) { f.fields(c) }) }

func (r *Reader) loadExtras() error {
	var extras extraList
	if err := readMessage(r.path(extrasFile), extrasMagic, &extras); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.extras = map[string]BlobID{}
	for _, file := range extras {
		r.extras[file.Name] = file.Blob
	}
	return nil
}

// Extra finds the blob of a source or debug file that was packed with the recording.
func (r *Reader) Extra(path string) (BlobID, bool) {
	id, ok := r.extras[filepath.Clean(path)]
	return id, ok
}

// Extras lists the source and debug files that were packed with the recording, by name.
func (r *Reader) Extras() (files []File) {
	for _, name := range slices.Sorted(maps.Keys(r.extras)) {
		files = append(files, File{Name: name, Blob: r.extras[name]})
	}
	return files
}

// Pack writes the recording, its notes and the extra files into one new file. It checks the whole recording first.
// Extras map names to paths. Those that do not exist are left out, and those that the recording already has are kept as they are.
func (r *Reader) Pack(out string, extras map[string]string) error {
	f, err := createNew(out)
	if errors.Is(err, fs.ErrExist) {
		return Errorf(fs.ErrExist, "%s already exists, and ttd never overwrites", out)
	} else if err != nil {
		return fmt.Errorf("cannot create %s: %w", out, withoutPath(err))
	}
	if err = r.Check(); err == nil {
		err = writePack(f, func(p *packer) error { return r.addMembers(p, extras) })
	}
	if err = cmp.Or(err, f.Close()); err != nil {
		os.Remove(out)
		return fmt.Errorf("cannot pack: %w", err)
	}
	return nil
}

func (r *Reader) addMembers(p *packer, extras map[string]string) error {
	p.addBytes(headerFile, r.header.encode())
	// A recording that is still being made is packed as far as it was when it was opened.
	for _, log := range r.logs() {
		if err := p.copy(log.name, log.file, log.size, ignore); err != nil {
			return err
		}
	}
	for _, id := range slices.Concat(r.Blobs(), slices.Collect(maps.Values(r.extras))) {
		path, err := r.BlobPath(id)
		if err == nil {
			err = p.addBlob(id, path)
		}
		if err != nil {
			return err
		}
	}
	if err := r.addSnapshots(p); err != nil {
		return err
	}
	for _, name := range r.noteNames() {
		data, err := r.LoadNote(name)
		if err != nil {
			return err
		}
		p.addBytes(notesDir+"/"+name, envelop(noteMagic, data))
	}
	return r.addExtras(p, extras)
}

// addSnapshots adds those at which images start, and each image's last two, which serve questions about its end.
func (r *Reader) addSnapshots(p *packer) error {
	added := map[string]bool{}
	for _, image := range r.Images() {
		wanted := r.SnapshotsOf(image.ID)
		wanted = slices.Clone(wanted[max(len(wanted)-2, 0):])
		if image.Resumed {
			wanted = append(wanted, image.Start)
		}
		for _, at := range wanted {
			snapshot, err := r.snapshots.Load(at)
			if err != nil && at == image.Start {
				return err
			} else if err != nil {
				continue
			}
			for _, name := range snapshot.files() {
				if added[name] {
					continue
				}
				added[name] = true
				if _, err := p.addFile(snapshotsDir+"/"+name, r.path(snapshotsDir, name), ignore); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *Reader) addExtras(p *packer, paths map[string]string) error {
	all := maps.Clone(r.extras)
	for _, given := range slices.Sorted(maps.Keys(paths)) {
		name, path := filepath.Clean(given), paths[given]
		if _, ok := all[name]; ok {
			continue
		}
		id, err := hashPath(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errIrregular) {
			continue
		}
		if err == nil {
			err = p.addBlob(id, path)
		}
		if err != nil {
			return err
		}
		all[name] = id
	}
	var extras extraList
	for _, name := range slices.Sorted(maps.Keys(all)) {
		extras = append(extras, File{name, all[name]})
	}
	p.addBytes(extrasFile, envelop(extrasMagic, marshal(nil, &extras)))
	return nil
}

func hashPath(path string) (BlobID, error) {
	f, size, err := openRegular(path)
	if err != nil {
		return BlobID{}, err
	}
	defer f.Close()
	return hashFile(f, size)
}

// packer writes the members of a pack. A failed write sticks in out, and writePack reports it.
type packer struct {
	out    *bufio.Writer
	blobs  map[BlobID]bool
	stored uint64
}

func writePack(f io.Writer, members func(*packer) error) error {
	sum := crc32.New(castagnoli)
	summed := io.MultiWriter(f, sum)
	if _, err := summed.Write(startEnvelope(packMagic, Version)); err != nil {
		return err
	}
	encoder, err := zstd.NewWriter(summed, zstd.WithWindowSize(packWindow))
	if err != nil {
		return err
	}
	p := packer{out: bufio.NewWriter(encoder), blobs: map[BlobID]bool{}}
	if err := cmp.Or(members(&p), p.out.Flush(), encoder.Close()); err != nil {
		return err
	}
	if _, err := summed.Write(le.AppendUint64(nil, p.stored)); err != nil {
		return err
	}
	_, err = f.Write(le.AppendUint32(nil, sum.Sum32()))
	return err
}

func (p *packer) begin(name string, size uint64) {
	p.out.Write(le.AppendUint64(append([]byte{byte(len(name))}, name...), size))
}

// run writes bytes of the current member. An empty run ends it.
func (p *packer) run(offset uint64, data []byte) error {
	p.stored += uint64(len(data))
	p.out.Write(le.AppendUint64(le.AppendUint64(nil, offset), uint64(len(data))))
	_, err := p.out.Write(data)
	return err
}

func (p *packer) addBytes(name string, data []byte) {
	p.begin(name, uint64(len(data)))
	p.run(0, data)
	p.run(0, nil)
}

func ignore(uint64, []byte) error { return nil }

// addFile adds a whole file, shows its bytes to also, and returns its size.
func (p *packer) addFile(name, path string, also visitor) (int64, error) {
	f, size, err := openRegular(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return size, p.copy(name, f, size, also)
}

func (p *packer) addBlob(id BlobID, path string) error {
	if p.blobs[id] {
		return nil
	}
	p.blobs[id] = true
	var hash blobHash
	size, err := p.addFile(blobsDir+"/"+id.String(), path, hash.add)
	if err != nil {
		return err
	}
	if hash.sum(uint64(size)) != id {
		return fmt.Errorf("%s changed while it was being read", path)
	}
	return nil
}

// copy adds the first size bytes of a file as a member, and shows them to also.
func (p *packer) copy(name string, f *os.File, size int64, also visitor) error {
	p.begin(name, uint64(size))
	err := readSparse(f, 0, uint64(size), func(offset uint64, data []byte) error {
		return cmp.Or(also(offset, data), p.run(offset, data))
	})
	return cmp.Or(err, p.run(0, nil))
}
