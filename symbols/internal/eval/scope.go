// Package eval computes C, C++ and Rust expressions in a frame.
package eval

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/unwind"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Scope is where names are looked up.
type Scope struct {
	*value.Process
	// Function is the function or inlined call whose variables are visible. It may be nil.
	Function *debuginfo.Function
	// SkipGo hides Go's variables, for Delve to read instead.
	SkipGo bool
	// ThreadRegisters reads registers from the innermost frame.
	ThreadRegisters bool
	// Results are what $result stands for.
	Results []value.Value
	// Caller, if not nil, runs the functions that expressions call.
	Caller machine.Caller
	called map[*syntax.Call]value.Value
	// Kept finds the values that the user has named. It may be nil.
	Kept func(name string) (value.Value, bool)

	module    *space.Module // may be nil
	site      uint64        // in the module's own addresses
	stack     *unwind.Stack // nil if there is only code, and no thread
	frame     *unwind.Frame
	enteredBy *calling // what entered the function, if it has left the stack by a tail call
	nested    int      // how many other values are waiting for this scope's
}

// InFrame returns the scope of a function in a frame.
func InFrame(stack *unwind.Stack, frame *unwind.Frame, function *debuginfo.Function) *Scope {
	s := &Scope{Process: &value.Process{Memory: stack.Thread, Space: stack.Space}, Function: function,
		module: frame.Module, stack: stack, frame: frame}
	if s.module != nil {
		s.site = frame.Site() - s.module.Bias
	}
	return s
}

// AtCode returns the scope at an address, in which nothing can be read.
func AtCode(in *space.Space, pc uint64) *Scope {
	s := &Scope{Process: &value.Process{Memory: machine.Nowhere{}, Space: in}, module: in.At(pc)}
	if s.module != nil {
		s.site = pc - s.module.Bias
		s.Function = s.module.Info().InnermostAt(s.site)
	}
	return s
}

// Language returns the language of the scope's code.
func (s *Scope) Language() debuginfo.Language {
	if s.Function == nil {
		return debuginfo.C
	}
	return s.Function.Unit.Language
}

// Local is a parameter or local variable.
type Local struct {
	value.Value
	Name     string
	Argument bool
	Shadowed bool
	Result   bool // of a Go function
}

func (s *Scope) variables() []die.Entry {
	if s.Function == nil {
		return nil
	}
	return s.Function.Variables(s.site)
}

// coroutineState matches the names that GCC gives to what it keeps in a coroutine's frame.
var coroutineState = regexp.MustCompile(`^(_|[IF]s$|(Aw|Yd|T)\d)`)

// Locals returns the parameters, and then the variables from the outermost block inwards.
func (s *Scope) Locals() []Local {
	var arguments, locals []Local
	entries := s.variables()
	last := map[string]int{}
	for i, e := range entries {
		last[e.Name()] = i
	}
	_, inCoroutine := last["_Coro_promise"]
	for i, e := range entries {
		name, argument := e.Name(), debuginfo.IsParameter(e)
		// GCC makes variables of a coroutine's parameters, and calls them its own.
		argument = argument || inCoroutine && e.Find(dwarf.AttrArtificial).True() && !coroutineState.MatchString(name)
		if name == "" || !argument && e.Find(dwarf.AttrArtificial).True() {
			continue
		}
		l := Local{s.variable(s.module, e), name, argument, last[name] != i, e.Find(dwarf.AttrVarParam).True()}
		if argument {
			arguments = append(arguments, l)
		} else {
			locals = append(locals, l)
		}
	}
	return append(arguments, locals...)
}

func (s *Scope) local(name string) die.Entry {
	for _, e := range slices.Backward(s.variables()) {
		if e.Name() == name {
			return e
		}
	}
	return s.Function.Unplaced(name)
}

var (
	errInPrologue = errors.New("not set up yet: the function is in its prologue")
	// ErrNotAllocated is for a variable of Go's that is to live on the heap. Its pointer is still that of some earlier call.
	ErrNotAllocated = errors.New("not set up yet: it is about to be allocated")
	errInEpilogue   = errors.New("gone: the function is returning")
)

// variable returns the value of a variable, parameter or constant in a module.
func (s *Scope) variable(m *space.Module, e die.Entry) value.Value {
	t := s.withBounds(m.Types().Of(e))
	if constant := e.Find(dwarf.AttrConstValue); constant.Present() && !e.Has(dwarf.AttrLocation) {
		return s.constant(t, constant)
	}
	location := e.Find(dwarf.AttrLocation)
	if location.Class == die.Block && dwarfexpr.Classify(location.Bytes).Kind == dwarfexpr.FromFrame && s.inPrologue() {
		return s.Failed(t, errInPrologue)
	}
	code := s.expression(location)
	if len(code) == 0 {
		return s.Failed(t, dwarfexpr.ErrOptimisedOut)
	}
	if location.Class == die.Block && s.Function != nil && strings.HasPrefix(e.Name(), "&") {
		if slot := dwarfexpr.Classify(code); slot.Kind == dwarfexpr.FromFrame && !s.Function.HasFilled(slot.Offset, s.site) {
			return s.Failed(t, ErrNotAllocated)
		}
	}
	return s.assemble(m, t, s.context(m, location.Unit).Locate(code))
}

// maxNested bounds how many values may wait for one another. Only damage and deep recursion reach it.
const maxNested = 8

// referred returns a variable that an expression or a type names. That is the abstract one when the function was
// inlined or cloned, and it may belong to a function that this one is inlined in.
func (s *Scope) referred(m *space.Module, e die.Entry) value.Value {
	inner := *s
	inner.nested++
	if inner.nested > maxNested {
		return s.Failed(types.VoidType, dwarfexpr.ErrOptimisedOut)
	}
	for f := s.Function; f != nil && !e.Has(dwarf.AttrLocation); f = f.Caller {
		for _, concrete := range f.Variables(s.site) {
			if concrete.Origin() == e {
				return inner.variable(m, concrete)
			}
		}
	}
	if !e.Type().Valid() { // a string literal has only its bytes
		code := s.expression(e.Attr(dwarf.AttrLocation))
		p := inner.context(m, e.Unit).Locate(code)[0]
		v := s.Of(types.Raw(uint64(len(p.Bytes))), p.Bytes)
		v.Err = p.Why
		return v
	}
	return inner.variable(m, e)
}

// pointee returns the reason why an implicit pointer has no bytes, which leads to what it points to.
func (s *Scope) pointee(m *space.Module, p dwarfexpr.Piece) *value.Pointee {
	return &value.Pointee{Offset: p.Address, Whole: func() value.Value { return s.referred(m, p.Target) }}
}

func (s *Scope) inPrologue() bool {
	if s.Function == nil {
		return false
	}
	f := s.Function.Outermost()
	return f.Entry <= s.site && s.site < f.Body()
}

func (s *Scope) expression(location die.Value) []byte {
	if s.Function == nil {
		return location.Expression(s.site, false)
	}
	return s.Function.Location(location, s.site)
}

func (s *Scope) constant(t *types.Type, c die.Value) value.Value {
	switch {
	case c.Class == die.Block:
		return s.Of(t, c.Bytes)
	case c.Class == die.Signed && int64(c.Number) < 0:
		return s.Of(t, append(wire.Word(c.Number), wire.Word(^uint64(0))...))
	case c.IsNumber():
		return s.Of(t, append(wire.Word(c.Number), wire.Word(0)...))
	case t.Is(types.Array):
		return s.Of(t, append([]byte(c.Text()), 0))
	}
	return s.Failed(t, dwarfexpr.ErrOptimisedOut)
}

// withBounds gives variable-length arrays their lengths in this frame.
func (s *Scope) withBounds(t *types.Type) *types.Type {
	u := t.Underlying()
	if u.Kind != types.Array && u.Kind != types.Pointer {
		return t
	}
	elem, count := s.withBounds(u.Elem), u.Count
	if u.Bound.Present() {
		if n, err := s.bound(u.Bound.Value); err == nil {
			count = int64(n) + u.Bound.Extra
		}
	}
	switch {
	case elem == u.Elem && count == u.Count:
		return t
	case u.Kind == types.Pointer:
		return types.PointerTo(elem)
	}
	return types.ArrayOf(elem, count)
}

func (s *Scope) bound(b die.Value) (uint64, error) {
	if holder := b.Entry(); holder.Valid() && s.module != nil && s.module.Types().Of(holder).IsInteger() {
		return s.referred(s.module, holder).Uint()
	}
	if b.Class != die.Block || s.module == nil {
		return 0, dwarfexpr.ErrOptimisedOut
	}
	return s.context(s.module, b.Unit).Number(b.Bytes)
}

func (s *Scope) context(m *space.Module, unit *die.Unit) *dwarfexpr.Context {
	c := &dwarfexpr.Context{Memory: s.Memory, Bias: m.Bias, Unit: unit}
	if s.stack == nil {
		return c
	}
	c.Registers, c.CFA, c.OtherRegister = &s.frame.Registers, s.frame.CFA, s.registerBytes
	c.Argument = s.argument
	c.Variable = func(e die.Entry) (uint64, error) { return s.referred(m, e).Uint() }
	c.ThreadLocal = func(offset uint64) (uint64, error) { return s.threadLocal(m, offset) }
	if s.Function != nil {
		plain := *c
		c.FrameBase = func() (uint64, error) {
			if s.frameIsGone() {
				return 0, errInEpilogue
			}
			return plain.Number(s.frameBase())
		}
	}
	return c
}

func (s *Scope) frameBase() []byte {
	return s.expression(s.Function.Outermost().DIE.Attr(dwarf.AttrFrameBase))
}

// frameIsGone reports whether the epilogue has already restored the register that LLVM counts variables from.
func (s *Scope) frameIsGone() bool {
	base := dwarfexpr.Classify(s.frameBase())
	if base.Kind != dwarfexpr.IsRegister {
		return false
	}
	body, now := s.module.Frames.At(s.Function.Outermost().Body()), s.module.Frames.At(s.site)
	return body != nil && now != nil && body.CFA.Register == base.Register &&
		(now.CFA.Register != body.CFA.Register || now.CFA.Offset < body.CFA.Offset)
}

func (s *Scope) threadLocal(m *space.Module, offset uint64) (uint64, error) {
	if s.stack == nil || s.stack.Parked {
		return 0, errors.New("it belongs to a thread, and there is none here")
	}
	return s.Space.ThreadLocal(m, s.stack.Thread, offset)
}

// assemble makes one value of the pieces of a location.
func (s *Scope) assemble(m *space.Module, t *types.Type, pieces []dwarfexpr.Piece) value.Value {
	if p := pieces[0]; len(pieces) == 1 && (p.Bits == 0 || p.Bits == t.Size()*8 && p.BitOffset == 0) {
		if p.Kind == dwarfexpr.InMemory {
			return s.At(t, p.Address)
		}
		if p.Kind == dwarfexpr.Implicit {
			return s.Synthetic(t, s.pointee(m, p))
		}
		data, err := s.pieceBytes(p, 0)
		v := s.Of(t, data)
		v.Err = err
		return v
	}
	if t.Size() > value.MaxBytes {
		return s.Failed(t, fmt.Errorf("unsupported: %d bytes in pieces", t.Size()))
	}
	v := s.Of(t, make([]byte, t.Size()))
	v.Lost = make([]error, t.Size())
	at, end := uint64(0), t.Size()*8
	for _, p := range append(pieces, dwarfexpr.Piece{Bits: end, Why: dwarfexpr.ErrOptimisedOut}) {
		bits := min(p.Bits, end-at)
		data, err := s.pieceBytes(p, min((p.BitOffset+bits+7)/8, value.MaxBytes))
		if p.Kind == dwarfexpr.Implicit {
			err = s.pointee(m, p)
		}
		for from := p.BitOffset; from < p.BitOffset+bits; from, at = from+1, at+1 {
			if err != nil {
				v.Lost[at/8] = err
			} else if from/8 >= uint64(len(data)) {
				v.Lost[at/8] = dwarfexpr.ErrOptimisedOut
			} else {
				v.Data[at/8] |= data[from/8] >> (from % 8) & 1 << (at % 8)
			}
		}
	}
	return v
}

func (s *Scope) pieceBytes(p dwarfexpr.Piece, size uint64) ([]byte, error) {
	switch p.Kind {
	case dwarfexpr.InMemory:
		data := make([]byte, size)
		return data, machine.Read(s.Memory, p.Address, data)
	case dwarfexpr.InRegister:
		return s.registerBytes(p.Register)
	}
	return p.Bytes, p.Why
}
