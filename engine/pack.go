package engine

// Pack checks the recording and writes it into one new file, which Open accepts on any machine. extras are the paths
// of source and debug files to include; those that do not exist are left out. It never overwrites.
func (r *Recording) Pack(out string, extras []string) error {
	paths := map[string]string{}
	for _, path := range extras {
		paths[path] = path
	}
	return r.PackFrom(out, paths)
}

// PackFrom is Pack for extras that may have moved. It maps the name by which each is looked for to its path.
func (r *Recording) PackFrom(out string, extras map[string]string) error {
	return r.trace.Pack(out, extras)
}

// Locate returns the path of the packed copy of a source or debug file, or else path itself.
func (r *Recording) Locate(path string) string {
	id, ok := r.trace.Extra(path)
	if !ok {
		return path
	}
	// A damaged copy gives no path at all: the file that now has its name may be another version.
	packed, _ := r.trace.BlobPath(id)
	return packed
}
