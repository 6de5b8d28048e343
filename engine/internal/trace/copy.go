package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Save copies what a recording holds now into a new directory. The recording may be in progress.
func Save(path, out string) error {
	return whileDropping(path, func() error {
		r, err := Open(path)
		if err != nil {
			return err
		}
		defer r.Close()
		return r.derive(out, func(c *copier) error {
			// The files that a flight recorder may drop come first. The logs are open, and so stay readable.
			err := cmp.Or(c.addSnapshots(func(base.Position) bool { return true }), c.addBlobs(r.Blobs()))
			for _, log := range r.logs() {
				if err == nil {
					err = c.addLog(log)
				}
			}
			return err
		})
	})
}

// copier makes a recording out of parts of another.
type copier struct {
	from   *Reader
	dir    string
	header storedHeader
}

// derive makes a directory with the recording's notes and extras, and what fill adds. A failure leaves nothing.
func (r *Reader) derive(out string, fill func(*copier) error) error {
	if err := createDir(out); err != nil {
		return err
	}
	c := &copier{r, out, r.header}
	err := cmp.Or(os.Mkdir(c.path(blobsDir), 0o700), os.Mkdir(c.path(snapshotsDir), 0o700), os.Mkdir(c.path(notesDir), 0o700))
	for _, step := range []func(*copier) error{fill, (*copier).addExtras, (*copier).addNotes, (*copier).addHeader} {
		if err == nil {
			err = step(c)
		}
	}
	if err != nil {
		os.RemoveAll(out)
		return fmt.Errorf("cannot write %s: %w", out, err)
	}
	return nil
}

func (c *copier) path(name ...string) string { return filepath.Join(c.dir, filepath.Join(name...)) }

func (c *copier) addHeader() error { return replaceFile(c.path(headerFile), c.header.encode()) }

// addFile takes over a file that never changes: by a link where the file system allows, else by a copy.
func (c *copier) addFile(name ...string) error {
	f, size, err := openRegular(c.from.path(name...))
	if err != nil {
		return err
	}
	defer f.Close()
	// Linking the open file, and not its name, keeps a symbolic link in a recording from elsewhere out of the copy.
	err = unix.Linkat(unix.AT_FDCWD, fmt.Sprintf("/proc/self/fd/%d", f.Fd()), unix.AT_FDCWD, c.path(name...), unix.AT_SYMLINK_FOLLOW)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	copied, err := createNew(c.path(name...))
	if err != nil {
		return err
	}
	err = readSparse(f, 0, uint64(size), func(offset uint64, data []byte) error {
		_, err := copied.WriteAt(data, int64(offset))
		return err
	})
	return cmp.Or(err, copied.Truncate(size), copied.Close())
}

func (c *copier) addLog(log logFile) error {
	f, err := createNew(c.path(log.name))
	if err != nil {
		return err
	}
	_, err = io.Copy(f, io.NewSectionReader(log.file, 0, log.size))
	return cmp.Or(err, f.Close())
}

func (c *copier) addBlobs(ids []BlobID) error {
	for _, id := range ids {
		if err := c.addFile(blobsDir, id.String()); err != nil {
			return err
		}
	}
	return nil
}

// addSnapshots adds the wanted ones. Only those at which images start have to be there.
func (c *copier) addSnapshots(wanted func(base.Position) bool) error {
	for _, image := range c.from.Images() {
		if image.Resumed && wanted(image.Start) {
			if err := c.addSnapshot(image.Start); err != nil {
				return err
			}
		}
		for _, at := range c.from.SnapshotsOf(image.ID) {
			if wanted(at) {
				_ = c.addSnapshot(at) // its own file comes last, so a failure leaves none
			}
		}
	}
	return nil
}

func (c *copier) addSnapshot(at base.Position) error {
	snapshot, err := c.from.snapshots.read(at)
	if err != nil {
		return err
	}
	for _, name := range snapshot.files() {
		if err := c.addFile(snapshotsDir, name); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) addExtras() error {
	if len(c.from.extras) == 0 {
		return nil
	}
	return cmp.Or(c.addBlobs(slices.Collect(maps.Values(c.from.extras))), c.addFile(extrasFile))
}

func (c *copier) addNotes() error {
	for _, name := range c.from.noteNames() {
		data, err := c.from.LoadNote(name)
		if err == nil {
			err = replaceFile(c.path(notesDir, name), envelop(noteMagic, data))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
