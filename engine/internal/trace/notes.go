package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
)

// A note is a small file that a debugger keeps with a recording, such as its bookmarks. It lives in the recording if
// that can be written, and otherwise in the user's state directory, where it hides any that came with the recording.

const (
	notePattern = `[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}`
	maxNote     = 16 << 20
)

var noteName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + notePattern + `$`)
})

func checkNoteName(name string) error {
	if !noteName().MatchString(name) {
		return fmt.Errorf("%q cannot name a note: use up to 64 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// stateDir returns the directory for notes that the recording cannot take.
func (r *Reader) stateDir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "ttd", notesDir, r.header.ID.String()), nil
}

// writable reports whether notes go into the recording itself.
func (r *Reader) writable() bool {
	const write = 2
	if r.unpack != nil {
		return false
	}
	info, err := os.Lstat(r.path(notesDir))
	if err != nil {
		return syscall.Access(r.dir, write) == nil
	}
	// A link in a recording from elsewhere must not steer a write out of it.
	return info.IsDir() && syscall.Access(r.path(notesDir), write) == nil
}

// noteDirs returns where notes are looked for, in order.
func (r *Reader) noteDirs() []string {
	if state, err := r.stateDir(); err == nil && !r.writable() {
		return []string{state, r.path(notesDir)}
	}
	return []string{r.path(notesDir)}
}

// LoadNote returns a note, or nil if there is none.
func (r *Reader) LoadNote(name string) ([]byte, error) {
	if err := checkNoteName(name); err != nil {
		return nil, err
	}
	for _, dir := range r.noteDirs() {
		if data, _, err := readEnvelope(filepath.Join(dir, name), noteMagic); !errors.Is(err, fs.ErrNotExist) {
			return data, err
		}
	}
	return nil, nil
}

// SaveNote replaces a note in one step.
func (r *Reader) SaveNote(name string, data []byte) (err error) {
	if err := checkNoteName(name); err != nil {
		return err
	}
	if len(data) > maxNote {
		return fmt.Errorf("cannot save %s: it has %d bytes, and the limit is %d", name, len(data), maxNote)
	}
	dir := r.path(notesDir)
	if !r.writable() {
		dir, err = r.stateDir()
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = replaceFile(filepath.Join(dir, name), envelop(noteMagic, data))
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", name, err)
	}
	return nil
}

func (r *Reader) noteNames() []string {
	var names []string
	for _, dir := range r.noteDirs() {
		entries, _ := os.ReadDir(dir) // most recordings have no such directory
		for _, e := range entries {
			if noteName().MatchString(e.Name()) {
				names = append(names, e.Name())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
