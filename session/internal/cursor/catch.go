package cursor

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Catch is what a catchpoint stops at: the functions by which a language starts to unwind, or events.
type Catch struct {
	Events *events.Query // nil if it is of functions
	// entries are stopped at on their first instruction, and bodies after their prologue, which Go may run twice.
	entries, bodies []string
}

const cxxThrow = "__cxa_throw"

var unwindings = map[string]Catch{
	"throw": {entries: []string{cxxThrow, "__cxa_rethrow", "std::rethrow_exception"}},
	"panic": {entries: []string{"std::panicking::panic_with_hook", "std::panicking::rust_panic_with_hook"}, bodies: []string{"::runtime.gopanic"}},
}

// Catch sets a catchpoint on "throw", "panic" or the events that match a query.
func (l *Breakpoints) Catch(ctx context.Context, what string) (BreakpointInfo, error) {
	return UseAtCursor(ctx, l.Cursor, func(ctx context.Context, r *Replay, _ State) (none BreakpointInfo, err error) {
		what = strings.TrimSpace(what)
		catch, unwinds := unwindings[what]
		b := &Breakpoint{text: what, Catch: &catch}
		switch word, _, _ := strings.Cut(what, " "); {
		case unwinds && len(b.Sites(r.Program())) == 0:
			err = catch.checkPossible(ctx, r, what)
		case unwinds:
		case word == "throw" || word == "panic":
			err = fmt.Errorf("`catch %s` takes nothing more; to catch events with that word in them, put it in double quotes", word)
		case word == "syscall" || word == "signal":
			err = fmt.Errorf("write a query, such as `catch kind:%s` or `catch name:NAME`", word)
		default:
			catch.Events, err = events.ParseQuery(what)
		}
		if err != nil {
			return none, err
		}
		return l.add(b), nil
	})
}

// checkPossible fails unless some file of the recording has one of the functions.
func (c *Catch) checkPossible(ctx context.Context, r *Replay, what string) error {
	for _, function := range slices.Concat(c.entries, c.bodies) {
		if err := checkLocation(ctx, r, function); err == nil || ctx.Err() != nil {
			return err
		}
	}
	return fmt.Errorf("nothing in this recording can %s: `catch throw` needs C++, and `catch panic` Go, or Rust that has its symbols", what)
}

func (c *Catch) locations(program *symbols.Program) (all []symbols.Location) {
	for _, name := range c.entries {
		if symbol, ok := program.LookupSymbol(name); ok {
			all = append(all, program.LocationAt(symbol.Address))
		}
	}
	if program.IsGo() {
		for _, name := range c.bodies {
			found, _ := program.Resolve(name) // a runtime that lacks it has nothing to catch
			all = append(all, found...)
		}
	}
	return all
}

// DescribeCatch fills in a stop at one of a catchpoint's functions. It selects the frame that threw or panicked.
func (b *Breakpoint) DescribeCatch(m inspect.Moment, stop *StopInfo) {
	stop.Note, stop.Focus.Choice = b.text, inspect.ByOwnCode
	if name := thrownType(m); name != "" {
		stop.Note += " " + name
	}
}

// thrownType names the type of a C++ exception, at the entry of the function that throws it.
func thrownType(m inspect.Moment) string {
	view, program := m.View(), m.Program()
	regs, err := view.Registers(view.Current().TID)
	if throw, _ := program.LookupSymbol(cxxThrow); err != nil || regs.Rip != throw.Address {
		return ""
	}
	const nameAt, prefix = 8, "typeinfo name for "
	var pointer [8]byte
	if _, err := view.ReadMemory(engine.Addr(regs.Rsi+nameAt), pointer[:]); err != nil {
		return ""
	}
	info, _ := program.SymbolAt(regs.Rsi)
	text, _ := program.SymbolAt(binary.LittleEndian.Uint64(pointer[:]))
	if name, ok := strings.CutPrefix(info.Name, "typeinfo for "); ok {
		return name
	} else if name, ok := strings.CutPrefix(text.Name, prefix); ok {
		return name
	}
	return ""
}

// Caught returns when the catchpoints are hit in the process of an image: all the times, or thousands spread evenly.
// It does not use the cursor's replay.
func (l *Breakpoints) Caught(ctx context.Context, image engine.ImageID) ([]engine.Position, error) {
	r := &l.Cursor.replay
	return events.WhileOpen(ctx, r.Recording, func(ctx context.Context) (all []engine.Position, _ error) {
		for _, b := range l.All() {
			if b.Catch == nil {
				continue
			}
			var sample events.Sample
			for _, image := range r.Recording.ProcessOf(image).Images {
				if err := b.sample(ctx, r.Moment, image, &sample); err != nil {
					return nil, err
				}
			}
			all = append(all, sample.Positions...)
		}
		return all, nil
	})
}

func (b *Breakpoint) sample(ctx context.Context, m inspect.Moment, image engine.Image, into *events.Sample) error {
	if b.Catch.Events != nil {
		return m.Recording.MomentsOf(ctx, b.Catch.Events, image.ID, into)
	}
	probes := &engine.Probes{Breakpoints: func(mappings []engine.Mapping) (all []engine.Breakpoint) {
		for _, site := range b.Sites(m.Programs.Of(mappings)) {
			all = append(all, engine.Breakpoint{Addr: engine.Addr(site.PC)})
		}
		return all
	}}
	const fewCheckpoints = 64 << 20 // one pass needs none
	options := m.Recording.ReplayOptions
	options.Memory = fewCheckpoints
	replay := m.Recording.File.Replay(options)
	defer replay.Close()
	if err := replay.Seek(ctx, image.Start); err != nil {
		return err
	}
	_, _, err := replay.Walk(ctx, engine.Walk{
		From: image.Start, To: image.End,
		Probes: func(engine.View) *engine.Probes { return probes },
		Visit: func(_ engine.View, hit engine.Hit) *engine.Probes {
			into.Add(hit.At)
			return probes
		},
	})
	return err
}
