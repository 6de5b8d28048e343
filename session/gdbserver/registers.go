package gdbserver

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
)

// A register is one of gdb's, and where among the session's its bytes are.
type register struct {
	name   string
	size   int
	kind   string // gdb's name for its type
	source string // a key of registerValues
	offset int
}

// A feature is a group of registers that gdb knows by name. Their order here is their order in the g packet.
type feature struct {
	name      string
	types     string // XML for the types that gdb does not predefine
	registers []register
}

func whole(size int, kind string, names ...string) (list []register) {
	for _, name := range names {
		list = append(list, register{name, size, kind, name, 0})
	}
	return list
}

// series lists registers with numbered names, each a part of the source with the same number.
func series(first, end int, pattern register) (list []register) {
	for n := first; n < end; n++ {
		r := pattern
		r.name, r.source = fmt.Sprintf(r.name, n), fmt.Sprintf(r.source, n)
		list = append(list, r)
	}
	return list
}

// features lists what a machine with these registers has.
func features(values registerValues) []feature {
	list := []feature{
		{"core", flagsType("eflags_bits", "CF", "", "PF", "", "AF", "", "ZF", "SF", "TF", "IF", "DF", "OF"), slices.Concat(
			whole(8, "int64", "rax", "rbx", "rcx", "rdx", "rsi", "rdi"),
			whole(8, "data_ptr", "rbp", "rsp"),
			series(8, 16, register{"r%d", 8, "int64", "r%d", 0}),
			whole(8, "code_ptr", "rip"),
			whole(4, "eflags_bits", "eflags"),
			whole(4, "int32", "cs", "ss", "ds", "es", "fs", "gs"),
			series(0, 8, register{"st%d", 10, "i387_ext", "st%d", 0}),
			whole(4, "int", "fctrl", "fstat", "ftag", "fiseg", "fioff", "foseg", "fooff", "fop"))},
		{"sse", vectorType() + flagsType("mxcsr_bits", "IE", "DE", "ZE", "OE", "UE", "PE", "DAZ", "IM", "DM", "ZM", "OM", "UM", "PM", "", "", "FZ"), slices.Concat(
			series(0, 16, register{"xmm%d", 16, "vec128", "xmm%d", 0}),
			whole(4, "mxcsr_bits", "mxcsr"))},
		{"linux", "", whole(8, "int", "orig_rax")},
		{"segments", "", whole(8, "int", "fs_base", "gs_base")},
	}
	if values["ymm0"] != nil {
		list = append(list, feature{"avx", "", series(0, 16, register{"ymm%dh", 16, "uint128", "ymm%d", 16})})
	}
	if values["zmm0"] != nil {
		list = append(list, feature{"avx512", vectorType() + `<vector id="v2ui128" type="uint128" count="2"/>`, slices.Concat(
			series(16, 32, register{"xmm%d", 16, "vec128", "zmm%d", 0}),
			series(16, 32, register{"ymm%dh", 16, "uint128", "zmm%d", 16}),
			series(0, 8, register{"k%d", 8, "uint64", "k%d", 0}),
			series(0, 32, register{"zmm%dh", 32, "v2ui128", "zmm%d", 32}))})
	}
	return list
}

// flagsType names the bits of a 32-bit register, from bit 0.
func flagsType(id string, bits ...string) string {
	xml := fmt.Sprintf(`<flags id=%q size="4">`, id)
	for n, name := range bits {
		if name != "" {
			xml += fmt.Sprintf(`<field name=%q start="%d" end="%[2]d"/>`, name, n)
		}
	}
	return xml + "</flags>"
}

// vectorType gives an xmm register the members that gdb's users know, such as v4_float.
func vectorType() string {
	var vectors, members string
	for _, lane := range []struct {
		name, kind string
		count      int
	}{{"float", "ieee_single", 4}, {"double", "ieee_double", 2},
		{"int8", "int8", 16}, {"int16", "int16", 8}, {"int32", "int32", 4}, {"int64", "int64", 2}} {
		name := fmt.Sprintf("v%d_%s", lane.count, lane.name)
		vectors += fmt.Sprintf(`<vector id=%q type=%q count="%d"/>`, name, lane.kind, lane.count)
		members += fmt.Sprintf(`<field name=%q type=%[1]q/>`, name)
	}
	return vectors + `<union id="vec128">` + members + `<field name="uint128" type="uint128"/></union>`
}

// registerValues holds a thread's registers by name, in memory order.
type registerValues map[string][]byte

func readValues(ctx context.Context, s *session.Session, tid session.TID) (registerValues, error) {
	r, err := s.Registers(ctx, tid)
	if err != nil {
		return nil, err
	}
	vectors, err := s.Vectors(ctx, tid)
	if err != nil {
		return nil, err
	}
	return valuesOf(r, vectors), nil
}

func valuesOf(r session.Registers, vectors []session.Vector) registerValues {
	values := registerValues{}
	words := map[string]uint64{"cs": r.Cs, "ss": r.Ss, "ds": r.Ds, "es": r.Es, "fs": r.Fs, "gs": r.Gs, "orig_rax": r.OrigRax}
	maps.Insert(words, r.General())
	for name, value := range words {
		values[name] = binary.LittleEndian.AppendUint64(nil, value)
	}
	for _, vector := range vectors {
		values[vector.Name] = vector.Bytes
	}
	return values
}

func (values registerValues) clone() registerValues {
	copied := registerValues{}
	for name, value := range values {
		copied[name] = slices.Clone(value)
	}
	return copied
}

// describe returns the target description.
func (values registerValues) describe() []byte {
	xml := []byte(`<target version="1.0"><architecture>i386:x86-64</architecture><osabi>GNU/Linux</osabi>`)
	for _, f := range features(values) {
		xml = fmt.Appendf(xml, `<feature name="org.gnu.gdb.i386.%s">%s`, f.name, f.types)
		for _, r := range f.registers {
			xml = fmt.Appendf(xml, `<reg name=%q bitsize="%d" type=%q/>`, r.name, 8*r.size, r.kind)
		}
		xml = append(xml, "</feature>"...)
	}
	return append(xml, "</target>"...)
}

// encode returns the reply to g. A register that the session lacks is marked as unavailable, not made up.
func (values registerValues) encode() string {
	var out strings.Builder
	for _, f := range features(values) {
		for _, r := range f.registers {
			source, known := values[r.source]
			if !known {
				out.WriteString(strings.Repeat("xx", r.size))
				continue
			}
			value := make([]byte, r.size)
			copy(value, source[r.offset:])
			out.WriteString(hex.EncodeToString(value))
		}
	}
	return out.String()
}

func (p process) targetDescription(ctx context.Context) ([]byte, error) {
	values, err := readValues(ctx, p.session, 0)
	return values.describe(), err
}

func (g *server) readRegisters(ctx context.Context, _ string) (string, error) {
	values, err := g.calls.valuesOf(ctx, g.inspected)
	if !g.readsXML { // it takes the features up to these for granted, and knows no more
		values = maps.Clone(values)
		delete(values, "ymm0")
		delete(values, "zmm0")
	}
	return values.encode(), err
}
