package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// namedRegister is what "$name" stands for: some bytes of a register.
type namedRegister struct {
	number machine.Register
	offset uint64
	as     *types.Type
}

// The DWARF numbers of the registers that unwinding does not track.
const (
	eflags machine.Register = 49
	fsBase machine.Register = 58
	gsBase machine.Register = 59
)

var registers = nameRegisters()

func nameRegisters() map[string]namedRegister {
	pointer := types.PointerTo(types.VoidType)
	signed := func(bits int) *types.Type { return types.Builtin(fmt.Sprintf("int%d_t", bits)) }
	all := map[string]namedRegister{}
	for i, name := range machine.Names[:machine.RIP] {
		n, stem := machine.Register(i), name[1:]
		parts := []string{name, name + "d", name + "w", name + "b"}
		if n < machine.R8 {
			parts = []string{name, "e" + stem, stem, strings.TrimSuffix(stem, "x") + "l"}
		}
		for j, part := range parts {
			all[part] = namedRegister{n, 0, signed(64 >> j)}
		}
		if n <= machine.RBX {
			all[stem[:1]+"h"] = namedRegister{n, 1, signed(8)}
		}
		all[fmt.Sprint("xmm", i)] = namedRegister{machine.XMM0 + n, 0, types.Raw(16)}
		all[fmt.Sprint("st", i%8)] = namedRegister{machine.ST0 + n%8, 0, types.LongDouble}
	}
	for name, n := range map[string]machine.Register{"rip": machine.RIP, "pc": machine.RIP, "rsp": machine.RSP, "sp": machine.RSP,
		"rbp": machine.RBP, "fp": machine.RBP, "fs_base": fsBase, "gs_base": gsBase} {
		all[name] = namedRegister{n, 0, pointer}
	}
	all["eflags"] = namedRegister{eflags, 0, types.Raw(4)}
	return all
}

var errNotSaved = errors.New("not saved in this frame")

// IsReserved reports whether "$name" has a meaning of its own.
func IsReserved(name string) bool {
	_, register := registers[strings.ToLower(name)]
	return register || strings.TrimRight(name, "0123456789") == "result"
}

// Register returns the value of "$name". It is the frame's, unless ThreadRegisters is set.
func (s *Scope) Register(name string) (value.Value, error) {
	if i, ok := s.ResultIndex(name); ok {
		return s.Results[i], nil
	}
	r, ok := registers[strings.ToLower(name)]
	if !ok && s.Kept != nil {
		if v, kept := s.Kept(name); kept {
			return v.KeptIn(s.Process), nil
		}
	}
	if !ok {
		return value.Value{}, fmt.Errorf("there is no register $%s, nor a kept value of that name%s", name, names.Suggest(name, slices.Collect(maps.Keys(registers))))
	}
	top := *s
	if s.ThreadRegisters && s.stack != nil && s.frame.Index > 0 {
		top.frame = s.stack.Frame(0)
	}
	data, err := top.registerBytes(r.number)
	if err == dwarfexpr.ErrOptimisedOut {
		err = errNotSaved
	}
	if err != nil {
		return s.Failed(r.as, err), nil
	}
	return s.Of(r.as, data[r.offset:]), nil
}

func (s *Scope) registerBytes(n machine.Register) ([]byte, error) {
	if s.stack == nil {
		return nil, dwarfexpr.ErrOptimisedOut
	}
	t := s.stack.Thread
	if word, ok := s.frame.Registers.Get(n); ok {
		return wire.Word(word), nil
	}
	switch {
	case s.stack.Parked:
	case n == fsBase:
		return wire.Word(t.FSBase), nil
	case n == gsBase:
		return wire.Word(t.GSBase), nil
	case s.frame.Index > 0: // no call preserves the rest
	case n == eflags:
		return wire.Word(t.EFlags), nil
	case n >= machine.XMM0 && n < machine.ST0:
		floats, err := t.Floats()
		return floats.XMM[n-machine.XMM0][:], err
	case n >= machine.ST0 && n < machine.ST0+8:
		floats, err := t.Floats()
		return append(floats.ST[n-machine.ST0][:], make([]byte, 6)...), err
	default:
		return nil, fmt.Errorf("unsupported register %d", n)
	}
	return nil, dwarfexpr.ErrOptimisedOut
}
