// Package tracetest helps tests to make recordings that are well formed and untrue.
package tracetest

import (
	"bytes"
	"cmp"
	"math"
	"os"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Rewrite copies a recording into the new directory to, and passes each record through change, in event order.
// change gets a copy that it may alter or extend, and returns nil to drop the record. The result is marked complete.
func Rewrite(from, to string, change func(image base.ImageID, r trace.Record) trace.Record) error {
	return rewrite(from, to, func(*trace.Header) {}, change)
}

// RewriteHeader is like Rewrite, but changes the header.
func RewriteHeader(from, to string, change func(*trace.Header)) error {
	return rewrite(from, to, change, func(_ base.ImageID, r trace.Record) trace.Record { return r })
}

func rewrite(from, to string, changeHeader func(*trace.Header), change func(base.ImageID, trace.Record) trace.Record) error {
	r, err := trace.Open(from)
	if err != nil {
		return err
	}
	defer r.Close()
	header := r.Header()
	changeHeader(&header)
	w, err := trace.Create(to, header, 0)
	if err != nil {
		return err
	}
	for _, text := range r.Warnings() {
		w.Warn(text)
	}
	if err := cmp.Or(copyBlobs(r, w), copyStreams(r, w, change), w.Close(r.Status())); err != nil {
		w.Discard()
		return err
	}
	return nil
}

func copyBlobs(r *trace.Reader, w *trace.Writer) error {
	whole := map[trace.BlobID]bool{}
	for _, file := range r.Files() {
		whole[file.Blob] = true
		if err := withBlob(r, file.Blob, func(f *os.File) (trace.BlobID, error) { return w.StoreWhole(f, file.Name) }); err != nil {
			return err
		}
	}
	for _, id := range r.Blobs() {
		if whole[id] {
			continue
		}
		if err := withBlob(r, id, func(f *os.File) (trace.BlobID, error) { return w.StoreFile(f, 0, math.MaxUint64) }); err != nil {
			return err
		}
	}
	return nil
}

func withBlob(r *trace.Reader, id trace.BlobID, store func(*os.File) (trace.BlobID, error)) error {
	path, err := r.BlobPath(id)
	if err != nil {
		return err
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = store(f)
	return err
}

func copyStreams(r *trace.Reader, w *trace.Writer, change func(base.ImageID, trace.Record) trace.Record) error {
	streams := map[base.ImageID]*trace.Stream{}
	for _, image := range r.Images() {
		streams[image.ID] = w.NewStream(image.ImageInfo)
	}
	for item, err := range r.Records(0, 0, false) {
		if err != nil {
			return err
		}
		streams[item.Image.ID].Append(change(item.Image.ID, bytes.Clone(item.Record)))
	}
	for _, image := range r.Images() {
		if image.Closed {
			streams[image.ID].End(image.Status, image.Ended)
		}
	}
	return nil
}
