package eval

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

var (
	// ErrNeedsCaller is the error for a call in a scope that has no Caller.
	ErrNeedsCaller = errors.New("functions cannot be called here, only by `print`")
	// ErrGoCall is the error for a call of, or from, Go code.
	ErrGoCall = errors.New("functions in Go cannot be called: they need the scheduler and the garbage collector, " +
		"which do not run in a copy of one thread. len, cap and conversions work, and `calls` shows what a function did return")
)

// invoke runs a call, once however often its node is evaluated. as is the type that a cast gives the result, or nil.
func (s *Scope) invoke(n *syntax.Call, as *types.Type) (value.Value, error) {
	if v, done := s.called[n]; done {
		return v, nil
	} else if v, ok := s.characters(n); ok {
		return v, nil
	} else if s.Language() == debuginfo.Go {
		return v, ErrGoCall
	} else if s.Caller == nil {
		return v, ErrNeedsCaller
	}
	candidates, err := s.callees(n.X)
	if err != nil {
		return value.Value{}, err
	}
	arguments := make([]value.Value, len(n.Arguments))
	for i, argument := range n.Arguments {
		if arguments[i], err = s.Evaluate(argument); err != nil {
			return value.Value{}, err
		}
	}
	chosen, err := choose(candidates, arguments)
	if err != nil {
		return value.Value{}, err
	}
	if chosen.result == nil && as == nil {
		return value.Value{}, fmt.Errorf("it has no debug information; give the type of its result with a cast, as in (int)%s", n.Source())
	} else if chosen.result == nil {
		chosen.result = as
	}
	v, err := s.run(chosen, arguments)
	if err == nil {
		if s.called == nil {
			s.called = map[*syntax.Call]value.Value{}
		}
		s.called[n] = v
	}
	return v, err
}

// characters answers c_str() of a std::string, which seldom has code or debug information of its own.
func (s *Scope) characters(n *syntax.Call) (value.Value, bool) {
	method, ok := n.X.(*syntax.Member)
	if !ok || len(n.Arguments) > 0 || method.Name != "c_str" {
		return value.Value{}, false
	}
	v, err := s.Evaluate(method.X)
	if err != nil {
		return v, false
	} else if v.Type.Is(types.Pointer) {
		v = v.Target()
	}
	first, _, ok := elements(v)
	return s.Word(types.PointerTo(first.Type), first.Address), ok && template(v.Type) == "std::basic_string"
}

// castOperand evaluates what is being cast to a type.
func (s *Scope) castOperand(x syntax.Node, t *types.Type) (value.Value, error) {
	if call, ok := x.(*syntax.Call); ok {
		v, err := s.call(call, t)
		if err != nil {
			return v, errorAt(call, err)
		}
		return v.Referent(), nil
	}
	return s.Evaluate(x)
}

// run passes arguments to a function, and returns its result.
func (s *Scope) run(c callee, arguments []value.Value) (result value.Value, err error) {
	arguments = c.withReceiver(arguments)
	passed, kinds := make([]value.Value, len(arguments)), make([]*types.Type, len(arguments))
	for i, argument := range arguments {
		kinds[i] = promotedArgument(argument)
		if i < len(c.parameters) {
			kinds[i] = c.parameters[i]
		}
		if passed[i], err = s.pass(argument, kinds[i]); err != nil {
			return result, fmt.Errorf("%s: %w", c.describeArgument(i), err)
		}
	}
	entry, err := s.entryOf(c, passed)
	if err != nil {
		return result, err
	}
	layout, err := s.layOut(c, entry, kinds)
	if err != nil {
		return result, fmt.Errorf("it cannot be called: %w", err)
	}
	machineArguments := machine.Arguments{Stack: make([]byte, layout.Stack)}
	machineArguments.Registers.Set(machine.RAX, uint64(layout.Vectors))
	for i, place := range layout.Arguments {
		if err := s.place(passed[i], place, &machineArguments); err != nil {
			return result, fmt.Errorf("%s: %w", c.describeArgument(i), err)
		}
	}
	if layout.Result.Indirect {
		address, err := s.Caller.Allocate(c.result.Size())
		if err != nil {
			return result, err
		}
		result = s.At(c.result, address)
		machineArguments.Registers.Set(machine.RDI, address)
	}
	after, err := s.Caller.Call(entry, machineArguments)
	if err == nil && !layout.Result.Indirect {
		result = Returned(s.Process, after, layout.Result)
	}
	return result, err
}

func (s *Scope) layOut(c callee, entry uint64, arguments []*types.Type) (abi.Call, error) {
	f, described := abi.FunctionAt(s.Space, entry)
	switch {
	case described && f.Unit.Language == debuginfo.Go:
		return abi.Call{}, ErrGoCall
	case described && c.described:
		return f.Call(arguments)
	case c.rust:
		return abi.Rust.Call(c.result, arguments)
	}
	return abi.SystemV.Call(c.result, arguments)
}

// entryOf finds the code to run, which for a virtual method depends on the object.
func (s *Scope) entryOf(c callee, passed []value.Value) (uint64, error) {
	if c.virtual {
		table, err := passed[0].Target().Part(types.Size, 0).Uint()
		if err != nil {
			return 0, err
		}
		return machine.Word(s.Memory, table+8*c.slot)
	} else if c.entry == 0 {
		return 0, errors.New("it has no code of its own: the compiler inlined it, or the program never uses it")
	}
	return c.entry, nil
}

// place puts an argument where the function expects it.
func (s *Scope) place(v value.Value, place abi.Place, into *machine.Arguments) error {
	data, err := s.placedBytes(v, place)
	if err != nil {
		return err
	}
	for _, piece := range place.Pieces {
		part := data[piece.Offset:][:piece.Size]
		if v.Type.IsInteger() && v.Size() < 8 { // callers widen these
			part = wire.Word(wire.Uint(part))
			if v.Type.Underlying().Signed {
				part = wire.Word(uint64(wire.SignExtend(wire.Uint(part), int(v.Size()*8))))
			}
		}
		switch {
		case piece.OnStack:
			copy(into.Stack[piece.At:], part)
		case piece.Register >= machine.XMM0:
			copy(into.XMM[piece.Register-machine.XMM0][:], part)
		default:
			into.Registers.Set(piece.Register, binary.LittleEndian.Uint64(slices.Concat(part, make([]byte, 8))))
		}
	}
	return nil
}

func (s *Scope) placedBytes(v value.Value, place abi.Place) (data []byte, err error) {
	if !place.Indirect {
		return v.Bytes()
	}
	if !abi.HasIdentity(v.Type) { // else pass has made the copy that the callee may change
		v, err = s.store(v)
	}
	return wire.Word(v.Address), err
}

// store copies a value to fresh memory.
func (s *Scope) store(v value.Value) (value.Value, error) {
	data, err := v.Bytes()
	if err != nil {
		return v, err
	}
	address, err := s.Caller.Allocate(v.Size())
	if err != nil {
		return v, err
	}
	return s.At(v.Type, address), s.Caller.WriteMemory(address, data)
}

// addressable returns a value that is in memory: the same one if it is.
func (s *Scope) addressable(v value.Value) (value.Value, error) {
	if v.InMemory {
		return v, v.Err
	}
	return s.store(v)
}
