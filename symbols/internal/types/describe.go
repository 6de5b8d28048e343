package types

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/wire"
)

const maxDescribedLines, maxDescribedDepth = 10_000, 16

// Describe spells the type, and then defines the struct or enum that it is, points to or is an array of.
func (t *Type) Describe() []string {
	var d description
	core := t.Underlying()
	for core.Elem != nil && core.Kind != Function {
		core = core.Elem.Underlying()
	}
	defined := (core.Kind == Struct || core.Kind == Enum) && !core.Incomplete()
	heading := t.String()
	if resolved := t.Underlying().String(); t.Kind == Typedef && resolved != heading && t.Underlying().Name+core.Name != "" {
		heading += " = " + resolved
	}
	switch {
	case core.Incomplete():
		d.lines = append(d.lines, heading+"  // the debug information does not define "+core.String())
	case !defined || heading != core.String():
		d.lines = append(d.lines, heading+sizeComment(t))
	}
	switch {
	case defined && core.Kind == Enum:
		d.enum(core)
	case defined:
		d.lines = append(d.lines, "offset   size  "+title(core)+" {"+sizeComment(core))
		if end, exact := d.members(core, 0, 1); exact && end > 0 && core.Size() > end {
			d.row(end, core.Size()-end, 1, "// padding")
		}
		d.row("", "", 0, "}")
	}
	return d.lines
}

type description struct{ lines []string }

func sizeComment(t *Type) string {
	if t.Is(Function) || t.Is(Void) || t.Is(Array) && t.Underlying().Count < 0 {
		return ""
	}
	return fmt.Sprintf("  // size %d, alignment %d", t.Size(), t.Align())
}

func title(t *Type) string {
	if t.Layout().Tagged {
		return "enum " + t.Name
	}
	return strings.TrimSpace(t.keyword + " " + t.Name)
}

func (d *description) row(offset, size any, depth int, text string) {
	if len(d.lines) < maxDescribedLines {
		d.lines = append(d.lines, fmt.Sprintf("%6v %6v  %s%s", offset, size, strings.Repeat("  ", depth), text))
	} else if len(d.lines) == maxDescribedLines {
		d.lines = append(d.lines, "...")
	}
}

func (d *description) enum(t *Type) {
	d.lines = append(d.lines, title(t)+" {"+sizeComment(t))
	for _, e := range t.Enumerators {
		d.lines = append(d.lines, fmt.Sprintf("  %s = %s,", e.Name, wire.Big(e.Value[:t.size], t.Signed)))
	}
	d.lines = append(d.lines, "}")
}

// members lists what is in a struct that starts at an offset of the outermost one, and returns where that ends.
func (d *description) members(t *Type, start uint64, depth int) (end uint64, exact bool) {
	if depth > maxDescribedDepth || len(d.lines) > maxDescribedLines {
		return 0, false
	}
	l := t.Layout()
	if l.Tagged {
		d.variants(l, depth)
		return 0, false
	}
	fields := slices.Clone(l.Fields)
	if t.Language == debuginfo.Rust { // which orders them as it likes
		slices.SortStableFunc(fields, func(a, b Field) int { return int(a.Offset - b.Offset) })
	}
	// Where a virtual base lies depends on the whole object, so what seems unused may not be.
	exact = !slices.ContainsFunc(fields, func(f Field) bool { return f.Locator != nil || f.Type.Incomplete() })
	for _, f := range fields {
		if exact && f.Offset > end {
			d.row(start+end, f.Offset-end, depth, "// hole")
		}
		d.field(f, t.Language, start, depth)
		if f.Bits != 0 {
			end = max(end, f.Offset+(f.BitOffset+f.Bits+7)/8)
		} else {
			end = max(end, f.Offset+f.Type.Size())
		}
	}
	return end, exact
}

func (d *description) field(f Field, language debuginfo.Language, start uint64, depth int) {
	offset, size := start+f.Offset, f.Type.Size()
	switch inner := f.Type.Underlying(); {
	case f.Locator != nil:
		d.row("", size, depth, "virtual base "+f.Type.String())
	case f.Base && f.Type.Incomplete():
		d.row(offset, "", depth, "base "+f.Type.String())
	case f.Base || f.Type.Kind == Struct && f.Type.Name == "":
		heading := title(inner)
		if f.Base {
			heading = "base " + f.Type.String()
		}
		d.row(offset, size, depth, heading+" {")
		d.members(inner, offset, depth+1)
		d.row("", "", depth, strings.TrimSpace("} "+f.Name))
	case f.Bits != 0:
		d.row(fmt.Sprintf("%d:%d", offset, f.BitOffset), size, depth, fmt.Sprintf("%s : %d;", f.Type.declare(f.Name), f.Bits))
	case language == debuginfo.Rust:
		d.row(offset, size, depth, fmt.Sprintf("%s: %s,", f.Label(), f.Type))
	case language == debuginfo.Go:
		d.row(offset, size, depth, fmt.Sprintf("%s %s", f.Name, f.Type))
	default:
		d.row(offset, size, depth, f.Type.declare(f.Name)+";")
	}
}

func (d *description) variants(l *Layout, depth int) {
	tag := l.Discriminant
	if tag != nil {
		d.row(tag.Offset, tag.Type.Size(), depth, "// tag")
	}
	for _, v := range l.Variants {
		heading := names.Base(v.Type.Name)
		if v.Type.Uninhabited() {
			heading += "  // cannot exist"
		} else if tag != nil && v.Tag != nil {
			heading += fmt.Sprintf("  // tag %s", wire.Big(v.Tag[:min(tag.Type.Size(), 16)], tag.Type.Underlying().Signed))
		}
		d.row("", "", depth, heading)
		for _, f := range v.Type.Layout().Fields {
			d.field(f, debuginfo.Rust, v.Offset, depth+1)
		}
	}
}
