package analysis

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Executable is how the current image was started.
type Executable struct {
	Path string // as recorded
	Copy string // the recording's copy
	Auxv []byte // the auxiliary vector, with its closing AT_NULL
}

// Executable describes the program that the current image runs.
func (a *Analyst) Executable(ctx context.Context) (Executable, error) {
	return cursor.Use(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (Executable, error) {
		image := r.Recording.ExecOf(from.Position.Image)
		if known, ok := a.executables[image.ID]; ok {
			return known, nil
		}
		// The program is free to overwrite its first stack, so that is read at the start.
		if err := r.Seek(ctx, image.Start); err != nil {
			return Executable{}, err
		}
		view := r.View()
		auxv, err := readAuxv(view)
		if err != nil {
			return Executable{}, fmt.Errorf("reading the auxiliary vector: %w", err)
		}
		e := Executable{Path: image.Program, Auxv: auxv}
		const atEntry = 9
		for ; len(auxv) > 0; auxv = auxv[16:] {
			if binary.LittleEndian.Uint64(auxv) == atEntry {
				if m, ok := inspect.MappingAt(view.Mappings(), engine.Addr(binary.LittleEndian.Uint64(auxv[8:]))); ok {
					e.Path, e.Copy = m.Name, m.Copy
				}
			}
		}
		if a.executables == nil {
			a.executables = map[engine.ImageID]Executable{}
		}
		a.executables[image.ID] = e
		return e, nil
	})
}

// readAuxv walks a first stack: the count of arguments, then two lists of pointers that end in nil, then the vector.
func readAuxv(view engine.View) ([]byte, error) {
	regs, err := view.Registers(view.Current().TID)
	at := engine.Addr(regs.Rsp) + 8
	for lists := 2; lists > 0 && err == nil; at += 8 {
		var word uint64
		if word, err = inspect.ReadWord(view, at); word == 0 {
			lists--
		}
	}
	if err != nil {
		return nil, err
	}
	data := make([]byte, inspect.PageSize)
	n, _ := view.ReadMemory(at, data)
	for end := 16; end <= n; end += 16 {
		if binary.LittleEndian.Uint64(data[end-16:]) == 0 {
			return data[:end], nil
		}
	}
	return nil, errors.New("it has no end")
}
