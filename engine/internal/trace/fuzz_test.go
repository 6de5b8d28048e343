package trace

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// The targets put right checksums on their input, or they would test nothing but those.

type rawEntry []byte

func (e rawEntry) tag() entryTag       { return entryTag(e[0]) }
func (e rawEntry) fields(c *codec)     { c.fixed(e[1:]) }
func (e rawEntry) load(*catalog) error { return nil }

func useRecord(r Record) {
	r.Args()
	for c := range r.Chunks() {
		switch c.Role {
		case Mapping:
			c.MapOp()
		case Spawn:
			c.Child()
		case Registers:
			c.Regs()
		}
	}
}

func useRecording(t *testing.T, path string) {
	r, err := Open(path)
	if err != nil {
		if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrUnsupported) {
			t.Fatalf("an error of no class: %v", err)
		}
		return
	}
	defer r.Close()
	ahead, err := collect(r, 0, 0, false)
	back, backErr := collect(r, 0, math.MaxUint64, true)
	if (err == nil) != (backErr == nil) || err == nil && len(ahead) != len(back) {
		t.Fatalf("forwards %d records, %v; backwards %d, %v", len(ahead), err, len(back), backErr)
	}
	for _, image := range r.Images() {
		c := r.Cursor(image.ID, image.Start.Event)
		for record, err := c.Peek(); err == nil; record, err = c.Peek() {
			useRecord(record)
			c.Skip(len(record))
		}
	}
	for range r.Outputs() {
	}
}

func FuzzRecords(f *testing.F) {
	_, log := sample(f, 8, 20)
	var seed []byte
	for _, l := range ofImage(log, 1) {
		seed = append(seed, l.record...)
	}
	check(new(scanner).toDeltas(seed))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stored []byte) {
		d := decoded{data: bytes.Clone(stored)}
		var err error
		if d.offsets, err = new(scanner).fromDeltas(d.data, nil); err != nil {
			return
		}
		for i := range d.offsets {
			useRecord(d.record(i))
		}
		if err := new(scanner).toDeltas(d.data); err != nil || !bytes.Equal(d.data, stored) {
			t.Fatalf("accepted records do not encode as they came: %v", err)
		}
	})
}

// FuzzReader takes a header's body, and an index whose entries each have one byte of length before them.
func FuzzReader(f *testing.F) {
	w, dir := create(f, 0)
	fill(f, w, 8, 20)
	w.Flush()
	abandon(w)
	var seed []byte
	for index := must(os.ReadFile(filepath.Join(dir, indexFile)))[magicSize:]; len(index) > 0; {
		end := entryHead + int(index[0])
		seed, index = append(append(seed, index[0]), index[entryHead:end]...), index[end:]
	}
	f.Add(marshal(nil, &w.header), seed)
	f.Fuzz(func(t *testing.T, header, entries []byte) {
		index := []byte(indexMagic)
		for len(entries) > 1 {
			end := min(1+max(1, int(entries[0])), len(entries))
			index, entries = appendEntry(index, rawEntry(entries[1:end])), entries[end:]
		}
		check(os.WriteFile(filepath.Join(dir, headerFile), envelop(headerMagic, header), 0o600))
		check(os.WriteFile(filepath.Join(dir, indexFile), index, 0o600))
		useRecording(t, dir)
	})
}

func FuzzPack(f *testing.F) {
	dir, _ := sample(f, 8, 20)
	pack := filepath.Join(f.TempDir(), "pack")
	check(open(f, dir).Pack(pack, nil))
	data := must(os.ReadFile(pack))
	decoder, encoder := must(zstd.NewReader(nil)), must(zstd.NewWriter(nil))
	defer decoder.Close()
	f.Add(must(decoder.DecodeAll(data[envelopeHead:len(data)-8-checksumSize], nil)))
	f.Fuzz(func(t *testing.T, members []byte) {
		body := slices.Concat(encoder.EncodeAll(members, nil), le.AppendUint64(nil, uint64(len(members))))
		check(os.WriteFile(pack, envelop(packMagic, body), 0o600))
		if s, err := unpack(pack); err == nil { // it may also fail for a size that this file system cannot hold
			defer s.remove()
			useRecording(t, s.path)
		}
	})
}
