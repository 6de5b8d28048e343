package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"

	"github.com/ulikunitz/xz"
)

// miniSymbols returns the symbols in .gnu_debugdata, a compressed ELF file that Fedora leaves in what it strips.
func (f *File) miniSymbols() []Symbol {
	packed := f.Section(".gnu_debugdata")
	if packed == nil {
		return nil
	}
	inner, err := unpack(packed)
	if err != nil {
		f.Warn("damaged .gnu_debugdata: %v", err)
		return nil
	}
	return f.convert(inner, inner.Symbols)
}

func unpack(packed []byte) (*elf.File, error) {
	// Symbol tables shrink about fivefold. The slack is for the padding in a small file.
	limit := min(int64(len(packed))*50+8<<20, 256<<20)
	reader, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it unpacks to more than %d bytes", limit)
	}
	return elf.NewFile(bytes.NewReader(data))
}
