package snapshot

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
)

// Register is an integer register, and what its value points to if anything.
type Register struct {
	Name    string
	Value   uint64
	Meaning string
	Region  string // one short word for it: "stack", "heap", "code" or "data"
}

// Registers is the registers of the thread in focus.
type Registers struct {
	General []Register
	Flags   uint64
	Vectors []session.Vector
	Err     error
}

func (r *Reader) registers(ctx context.Context) Registers {
	regs, err := r.session.Registers(ctx, 0)
	if err != nil {
		return Registers{Err: err}
	}
	var names []string
	var values []uint64
	for name, value := range regs.General() {
		if name != "eflags" {
			names, values = append(names, name), append(values, value)
		}
	}
	// The values are worth showing even if what they mean, or the vectors, cannot be had.
	meanings, _ := r.session.Explain(ctx, values...)
	mappings, _ := r.session.Mappings(ctx)
	out := Registers{Flags: regs.Eflags}
	out.Vectors, _ = r.session.Vectors(ctx, 0)
	if i := slices.IndexFunc(out.Vectors, func(v session.Vector) bool { return v.Name == "xmm0" }); i > 0 {
		out.Vectors = slices.Concat(out.Vectors[i:], out.Vectors[:i]) // the x87's are seldom wanted
	}
	for i, name := range names {
		out.General = append(out.General, Register{Name: name, Value: values[i]})
		if i < len(meanings) {
			out.General[i].Meaning, out.General[i].Region = meanings[i], region(mappings, session.Addr(values[i]), meanings[i])
		}
	}
	return out
}

func region(mappings []session.Mapping, a session.Addr, meaning string) string {
	if first, _, _ := strings.Cut(meaning, " "); first == "" || first == "stack" || first == "heap" {
		return first
	}
	if slices.ContainsFunc(mappings, func(m session.Mapping) bool { return m.Execute && m.Start <= a && a < m.End }) {
		return "code"
	}
	return "data"
}
