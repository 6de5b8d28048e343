package value

import (
	"errors"
	"fmt"

	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/types"
)

const pageSize = 4096

// frozen is the pages that were read while source was set, as they were then.
type frozen struct {
	source machine.Memory
	pages  map[uint64][]byte
}

func (f *frozen) ReadMemory(address uint64, p []byte) (n int, err error) {
	for n < len(p) {
		at := address + uint64(n)
		start := at &^ (pageSize - 1)
		if f.pages[start] == nil && f.source != nil {
			if page := make([]byte, pageSize); machine.Read(f.source, start, page) == nil {
				f.pages[start] = page
			}
		}
		if f.pages[start] == nil {
			return n, machine.Unreadable(at)
		}
		n += copy(p[n:], f.pages[start][at-start:])
	}
	return n, nil
}

// Keep returns a copy that outlives the moment: the value's own bytes, and all that its text shows.
func (v Value) Keep() (Value, error) {
	if v.Type.Is(types.Function) {
		v = v.Process.Word(types.PointerTo(v.Type), v.Address)
	}
	if v = v.Dynamic(); v.Size() > MaxBytes {
		return v, fmt.Errorf("it has %d bytes, and at most %d can be kept", v.Size(), MaxBytes)
	} else if v.Err == nil && v.Type.Incomplete() && v.Size() == 0 {
		return v, errors.New("its type is incomplete")
	}
	memory := &frozen{source: v.Process.Memory, pages: map[uint64][]byte{}}
	defer func() { memory.source = nil }()
	v.Process = &Process{Memory: memory, Space: v.Process.Space}
	data, err := v.Bytes()
	if err != nil {
		return v, err
	}
	if isScalar(v.Type) {
		v.InMemory, v.Data = false, data
	}
	v.Text()
	return v, nil
}

// KeptIn returns a kept value for use in a process, to whose memory its pointers lead.
func (v Value) KeptIn(present *Process) Value {
	v.Process = &Process{Memory: v.Process.Memory, Space: v.Process.Space, present: present}
	if _, alive := pointsTo(v.Type); alive {
		return v // a reference is shown with its target, which was kept with it
	}
	return v.Live()
}

// Live returns a pointer that is part of a kept value as one into the present memory, and any other value itself.
func (v Value) Live() Value {
	if v.Process == nil || v.Process.present == nil || !v.Type.Is(types.Pointer) {
		return v
	}
	data, err := v.Bytes()
	live := v.Process.present.Of(v.Type, data)
	live.Err = err
	return live
}
