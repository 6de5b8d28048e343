package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Inspector looks at one frame at the cursor, and changes nothing.
type Inspector struct {
	cursor *cursor.Cursor
	choose func(focused inspect.Scope) (inspect.Scope, error)
}

// Inspect returns an Inspector for any frame of a goroutine, or if that is 0 of a thread.
func (s *Session) Inspect(thread TID, goroutine int64, frame int) Inspector {
	return Inspector{s.cursor, func(focused inspect.Scope) (inspect.Scope, error) { return focused.Other(thread, goroutine, frame) }}
}

func (s *Session) focused() Inspector {
	return Inspector{s.cursor, func(focused inspect.Scope) (inspect.Scope, error) { return focused, nil }}
}

func look[T any](ctx context.Context, i Inspector, read func(inspect.Scope) (T, error)) (T, error) {
	return cursor.Look(ctx, i.cursor, func(focused inspect.Scope) (none T, _ error) {
		scope, err := i.choose(focused)
		if err != nil {
			return none, err
		}
		return read(scope)
	})
}

// Frames returns at most limit frames of the stack, innermost first. The note says why they end, if the stack does not.
func (i Inspector) Frames(ctx context.Context, limit int) (frames []Frame, note string, err error) {
	all, err := look(ctx, i, func(scope inspect.Scope) (all []inspect.Frame, _ error) {
		all, note = scope.Calls().Frames(limit)
		return all, nil
	})
	return convert(all, func(f inspect.Frame) Frame { return Frame(f) }), note, err
}

// Caveat is what to say after the value, if anything.
func (v Variable) Caveat() string { return inspect.Variable(v).Caveat() }

func variables(all []inspect.Variable, err error) ([]Variable, error) {
	return convert(all, func(v inspect.Variable) Variable { return Variable(v) }), err
}

// Locals returns the arguments and variables of the frame.
func (i Inspector) Locals(ctx context.Context) ([]Variable, error) {
	return variables(look(ctx, i, inspect.Scope.Locals))
}

// Evaluate computes an expression in the frame.
func (i Inspector) Evaluate(ctx context.Context, expression string) (Variable, error) {
	v, err := look(ctx, i, func(scope inspect.Scope) (inspect.Variable, error) { return scope.Evaluate(expression) })
	return Variable(v), err
}

// Children returns up to count children of a variable from first on, as they are now in the frame.
func (i Inspector) Children(ctx context.Context, parent Variable, first, count int) ([]Variable, error) {
	return variables(look(ctx, i, func(scope inspect.Scope) ([]inspect.Variable, error) {
		return scope.Children(inspect.Variable(parent), first, count)
	}))
}

// Frames is Inspector.Frames for the focus.
func (s *Session) Frames(ctx context.Context, limit int) (frames []Frame, note string, err error) {
	return s.focused().Frames(ctx, limit)
}

// Locals is Inspector.Locals for the selected frame.
func (s *Session) Locals(ctx context.Context) ([]Variable, error) { return s.focused().Locals(ctx) }

// Evaluate is Inspector.Evaluate for the selected frame.
func (s *Session) Evaluate(ctx context.Context, expression string) (Variable, error) {
	return s.focused().Evaluate(ctx, expression)
}

// Children is Inspector.Children for the selected frame.
func (s *Session) Children(ctx context.Context, parent Variable, first, count int) ([]Variable, error) {
	return s.focused().Children(ctx, parent, first, count)
}

// Address returns the memory that an expression means: the value of a pointer or number, else where the value is.
func (s *Session) Address(ctx context.Context, expression string) (Addr, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (Addr, error) { return scope.Address(expression) })
}

// Threads lists the live threads of the current process, oldest first.
func (s *Session) Threads(ctx context.Context) ([]Thread, error) {
	all, err := cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]inspect.Thread, error) { return scope.Threads(ctx) })
	return convert(all, func(t inspect.Thread) Thread { return Thread(t) }), err
}

// Title returns the command line that ps would show for the current process at the cursor, if that is known.
func (s *Session) Title(ctx context.Context) (string, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (string, error) { return s.recording.Title(scope.View()) })
}

// Goroutines lists the live goroutines. There are none in a program that is not Go.
func (s *Session) Goroutines(ctx context.Context) ([]Goroutine, error) {
	return cursor.Look(ctx, s.cursor, inspect.Scope.Goroutines)
}

// Registers returns the registers of a live thread; of the focused one if tid is 0.
func (s *Session) Registers(ctx context.Context, tid TID) (Registers, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (Registers, error) { return scope.Registers(tid) })
}

// Vectors returns the floating-point and vector registers of a live thread; of the focused one if tid is 0.
func (s *Session) Vectors(ctx context.Context, tid TID) ([]Vector, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]Vector, error) { return scope.Vectors(tid) })
}

// ThreadLocal returns where a thread has what is at an offset in the thread-local block of the file that is mapped
// at an address; of the program's own, if that is 0.
func (s *Session) ThreadLocal(ctx context.Context, tid TID, file Addr, offset uint64) (Addr, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (Addr, error) {
		address, err := scope.Program().ThreadLocal(inspect.ThreadOf(scope.View(), tid), uint64(file), offset)
		return Addr(address), err
	})
}

// ReadMemory reads up to 16 MB.
func (s *Session) ReadMemory(ctx context.Context, span Span) (Memory, error) {
	m, err := cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (inspect.Memory, error) { return scope.ReadMemory(span) })
	return Memory(m), err
}

// Mappings lists the address space at the cursor. The slice must not be changed.
func (s *Session) Mappings(ctx context.Context) ([]Mapping, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]Mapping, error) { return scope.View().Mappings(), nil })
}

// Explain says what each value points to: "main+0x4", "stack", `heap "text"`, or "" if it is no pointer.
func (s *Session) Explain(ctx context.Context, values ...uint64) ([]string, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]string, error) { return scope.Explain(values...), nil })
}

// Disassemble returns up to before instructions that lead to pc, then up to after from pc on.
func (s *Session) Disassemble(ctx context.Context, pc Addr, before, after int, att bool) ([]Instruction, error) {
	all, err := cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]inspect.Instruction, error) {
		return scope.Disassemble(pc, before, after, att)
	})
	return convert(all, func(in inspect.Instruction) Instruction { return Instruction(in) }), err
}

// Resolve finds "function", "file:line" or "*0xADDR" among the files mapped at the cursor.
func (s *Session) Resolve(ctx context.Context, location string) ([]Location, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) ([]Location, error) { return scope.Resolve(location) })
}

// Source returns the text of a file named by a Location, escaped but for its tabs. It does not wait for a move.
func (s *Session) Source(file string) (*Source, error) { return s.cursor.Sources().File(file) }

// Names returns up to limit sorted global names that start with prefix; all of them if limit is 0.
// It does not wait for a move, but may take a while to read symbols.
func (s *Session) Names(kind NameKind, prefix string, limit int) []string {
	return s.cursor.Sources().Names(kind, prefix, limit)
}
