// Package store keeps the folder where recordings go by default.
//
// The folder holds nothing but recordings: there is no lock file, counter or link to the newest that could go stale.
// Names are unique by chance, and age is read from the recordings themselves.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ttd/ttd/engine"
)

// Dir returns the store's path. It need not exist.
func Dir() (string, error) {
	if dir := os.Getenv("TTD_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "ttd"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no folder for recordings: set TTD_DIR or HOME")
	}
	return filepath.Join(home, ".local", "share", "ttd"), nil
}

// CacheDir returns where translated code is kept between runs, or "" for nowhere.
func CacheDir() string {
	if dir, set := os.LookupEnv("TTD_CACHE"); set {
		return dir
	}
	if dir, err := os.UserCacheDir(); err == nil {
		return filepath.Join(dir, "ttd")
	}
	return ""
}

// Make returns the store's path, after creating it if need be.
func Make() (string, error) {
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the folder for recordings: %w; set TTD_DIR to another", err)
	}
	return dir, nil
}

// NewPath returns an unused path in the store for a recording of program.
func NewPath(program string) (string, error) {
	dir, err := Make()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%s-%s-%08x", stem(program), time.Now().Format("20060102-150405"), rand.Uint32())
	return filepath.Join(dir, name), nil
}

// stem is the program's name, made short and easy to type.
func stem(program string) string {
	name := []rune(strings.TrimLeft(filepath.Base(program), ".-"))
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-+", r) {
			name[i] = '_'
		}
	}
	if len(name) == 0 {
		return "program"
	}
	return string(name[:min(len(name), 40)])
}

// Entry is one recording in the store.
type Entry struct {
	Path string
	Info engine.Info // only Started is set if Err is
	Err  error

	InProgress bool // it is still being recorded
}

// Name is what Find accepts for the entry.
func (e Entry) Name() string { return filepath.Base(e.Path) }

// List returns the store's recordings, oldest first. Packed files are left out: opening one unpacks it.
func List() ([]Entry, error) {
	dir, err := Dir()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list recordings: %w", err)
	}
	var entries []Entry
	for _, file := range files {
		if path := filepath.Join(dir, file.Name()); !file.Type().IsRegular() && engine.IsRecording(path) {
			entries = append(entries, Describe(path))
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Info.Started.Compare(b.Info.Started) })
	return entries, nil
}

// Describe reads a recording's summary.
func Describe(path string) Entry {
	entry := Entry{Path: path, InProgress: engine.InProgress(path)}
	recording, err := engine.Open(path)
	if err != nil {
		// A damaged recording keeps its place in time, so that an older one is never taken for the newest.
		entry.Err = err
		if stat, err := os.Stat(path); err == nil {
			entry.Info.Started = stat.ModTime()
		}
		return entry
	}
	defer recording.Close()
	entry.Info = recording.Info()
	entry.InProgress = entry.InProgress && !entry.Info.Complete
	return entry
}

// Find turns a TRACE argument into a path. A recording in the current folder hides one of that name in the store.
func Find(trace string) (string, error) {
	if trace == "" {
		return "", errors.New("the recording's name is empty")
	}
	if dir, err := Dir(); err == nil && !strings.Contains(trace, "/") && !engine.IsRecording(trace) {
		if path := filepath.Join(dir, trace); engine.IsRecording(path) {
			return path, nil
		}
	}
	if _, err := os.Stat(trace); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s: no such recording", trace)
	}
	return trace, nil
}

// FindOrNewest is Find, or Newest if there is no name.
func FindOrNewest(trace string) (string, error) {
	if trace == "" {
		return Newest()
	}
	return Find(trace)
}

// Newest returns the path of the recording in the store that was started last.
func Newest() (string, error) {
	entries, err := List()
	if err != nil {
		return "", err
	}
	if len(entries) == 0 {
		dir, _ := Dir()
		return "", fmt.Errorf(`there are no recordings in %s: name one, or make one with "ttd record"`, dir)
	}
	return entries[len(entries)-1].Path, nil
}

// Remove deletes a finished recording, and refuses anything else. Of a symbolic link it deletes only the link.
func Remove(trace string) error {
	path, err := Find(trace)
	if err != nil {
		return err
	}
	// What is checked has to be what is deleted, and cleaning changes the meaning of "link/..".
	path = filepath.Clean(path)
	if !engine.IsRecording(path) {
		return fmt.Errorf("%s is not a recording, so it stays", trace)
	}
	if engine.InProgress(path) {
		return fmt.Errorf("%s is still being recorded, so it stays", trace)
	}
	if recording, err := engine.Open(path); err == nil { // what a damaged one has in the cache gives way in time
		recording.Forget(CacheDir())
		recording.Close()
	}
	return os.RemoveAll(path)
}
