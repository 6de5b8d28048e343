package engine

import "github.com/ttd/ttd/engine/internal/trace"

// File is a program, library, source or debug file that the recording holds whole.
type File struct {
	Name string // its path as recorded
	Copy string // the path of the recording's copy, valid until Close
}

// Files returns the whole files that were mapped, in order of first use, and checks each copy.
// A name comes again if its content changed during the run.
func (r *Recording) Files() ([]File, error) { return r.copies(r.trace.Files()) }

// Extras returns the source and debug files that were packed with the recording, and checks each copy.
func (r *Recording) Extras() ([]File, error) { return r.copies(r.trace.Extras()) }

func (r *Recording) copies(stored []trace.File) ([]File, error) {
	var files []File
	for _, file := range stored {
		path, err := r.trace.BlobPath(file.Blob)
		if err != nil {
			return nil, err
		}
		files = append(files, File{file.Name, path})
	}
	return files, nil
}

// LoadNote returns what SaveNote last saved under a name, or nil.
func (r *Recording) LoadNote(name string) ([]byte, error) { return r.trace.LoadNote(name) }

// SaveNote keeps a little data, such as bookmarks, with the recording, and replaces what had that name in one step.
// The notes of a packed or read-only recording go under $XDG_STATE_HOME/ttd. Pack includes notes from either place.
func (r *Recording) SaveNote(name string, data []byte) error { return r.trace.SaveNote(name, data) }

// InProgress reports whether path is a recording that is still being made.
func InProgress(path string) bool { return trace.InProgress(path) }

// IsRecording reports whether path is a recording or a packed file, even a damaged one.
func IsRecording(path string) bool { return trace.IsRecording(path) }
