package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/symbols/internal/die"
)

// FunctionsNamed returns every function and inlined call that a name matches.
func (in *Info) FunctionsNamed(name string) []*Function {
	var found []*Function
	for _, e := range in.Lookup(Functions, name) {
		if u := in.unitOf(e.Unit); u != nil {
			if f := u.find(e); f != nil {
				found = append(found, f)
			}
		}
	}
	return found
}

// find returns the function that an entry describes, unless its code was dropped or it only continues a call.
func (u *Unit) find(e die.Entry) *Function {
	ranges := u.info.liveRanges(e)
	if len(ranges) == 0 {
		return nil
	}
	for f := u.functions().find(ranges[0].Start); f != nil; f = f.inlined().find(ranges[0].Start) {
		if f.DIE == e && !f.isOutlinedPart() {
			return f
		}
	}
	return nil
}

// isOutlinedPart reports whether GCC split this code from a function whose start, and breakpoint, is elsewhere.
func (f *Function) isOutlinedPart() bool {
	if !f.Unit.Tracked {
		return false
	}
	if f.Caller != nil {
		_, line := f.CallSite()
		return f.DIE.Declaration() == f.Caller.DIE.Declaration() && line == f.declarationLine()
	}
	symbol, _ := f.Unit.info.file.SymbolAt(f.Entry)
	return symbol.IsFragment()
}

// FileMatches reports whether what a user typed is a source path or its last components.
func FileMatches(full, typed string) bool {
	typed = path.Clean(typed)
	return full == typed || strings.HasSuffix(full, "/"+typed)
}

// LineMatch is the code for the first line that has any, at or after a wanted one.
type LineMatch struct {
	KnownFile bool
	Line      int // 0 if there is no such line
	Sites     []Site
}

// Site is an address at which a line starts.
type Site struct {
	Address uint64
	File    string
	In      *Function // or nil
}

// MatchLine finds where breakpoints on a line belong.
func (in *Info) MatchLine(file string, line int) LineMatch {
	var m LineMatch
	for _, u := range in.units {
		rows, known := u.statementsFrom(file, line)
		m.KnownFile = m.KnownFile || known
		if len(rows) == 0 || m.Line != 0 && int(rows[0].Line) > m.Line {
			continue
		}
		if int(rows[0].Line) != m.Line {
			m.Line, m.Sites = int(rows[0].Line), nil
		}
		m.Sites = append(m.Sites, u.sites(rows)...)
	}
	return m
}

// start is where a line may begin, in a function or an inlined call.
type start struct {
	die.LineRow
	owner *Function
}

// statementsFrom returns the starts of the unit's lowest line that is not before the wanted one.
func (u *Unit) statementsFrom(file string, line int) (starts []start, known bool) {
	const near = 32 // lines
	wanted := map[uint32]bool{}
	for i, f := range u.program().Files {
		if FileMatches(f.Path, file) {
			wanted[uint32(i)] = true
		}
	}
	if len(wanted) == 0 {
		return nil, false
	}
	consider := func(s start) {
		if int(s.Line) < line || len(starts) > 0 && s.Line > starts[0].Line || !wanted[s.File] {
			return
		} else if len(starts) > 0 && s.Line < starts[0].Line {
			starts = starts[:0]
		}
		starts = append(starts, s)
	}
	var hosts []*Function
	for _, row := range u.opened().lines().raw {
		if row.Statement {
			consider(start{LineRow: row})
		}
		if wanted[row.File] && !u.Tracked && max(int(row.Line)-line, line-int(row.Line)) <= near {
			if f := u.functions().find(row.Address); f != nil && !slices.Contains(hosts, f) {
				hosts = append(hosts, f)
			}
		}
	}
	for i, s := range starts {
		starts[i].owner = u.info.InnermostAt(s.Address)
	}
	for _, f := range hosts {
		f.eachInlinedCall(consider)
	}
	if u.Language == Go { // its own row may be on a path that the inlined code seldom takes
		slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(u.rank(a), u.rank(b)) })
	}
	return starts, true
}

// rank orders Go's starts by address, but puts last those that only reload a register. The compiler gives such an instruction
// the line that next needs the register, wherever it has put it.
func (u *Unit) rank(s start) uint64 {
	const longest, last = 8, 1 << 63
	in, err := x86asm.Decode(u.info.file.Read(s.Address, longest), 64)
	from, _ := in.Args[1].(x86asm.Mem)
	next, _ := u.info.RowAt(s.Address + uint64(in.Len))
	if err == nil && in.Op == x86asm.MOV && from.Base == x86asm.RSP && next.Line != int(s.Line) && u.OptimisedGo {
		return last | s.Address
	}
	return s.Address
}

// eachInlinedCall shows the first statement of each as a start of the line that makes the call. Only GCC gives every such line a row.
func (f *Function) eachInlinedCall(visit func(start)) {
	for _, call := range f.Inlines() {
		for _, row := range call.beginnings() {
			row.File, row.Line = uint32(call.DIE.Attr(dwarf.AttrCallFile).Number), uint32(call.DIE.Attr(dwarf.AttrCallLine).Number)
			visit(start{row, f})
		}
		call.eachInlinedCall(visit)
	}
}

// beginnings returns the first statement of an inlined call, and the rows that repeat it.
func (f *Function) beginnings() (all []die.LineRow) {
	for _, r := range slices.SortedFunc(slices.Values(f.Ranges), func(a, b die.Range) int { return cmp.Compare(a.Start, b.Start) }) {
		for _, row := range f.Unit.lines().rawIn(r) {
			if row.Statement && (all == nil || row.File == all[0].File && row.Line == all[0].Line && row.Column == all[0].Column) {
				all = append(all, row)
			}
		}
	}
	return all
}

// sites picks from the rows of one line those that are passed once each time the line runs: the first in
// each function or inlined call, and every copy of that statement. GCC marks those exactly.
func (u *Unit) sites(rows []start) []Site {
	first := map[*Function]start{}
	for _, row := range rows {
		f := row.owner
		// Cold code comes at lower addresses, but is not where a line starts.
		if other, seen := first[f]; !seen || f != nil && other.Address < f.Outermost().Entry && row.Address >= f.Outermost().Entry {
			first[f] = row
		}
	}
	var sites []Site
	copies := map[*Function]func(uint64) bool{}
	isCopy := func(row start) bool {
		f := row.owner
		switch {
		case row.Column != first[f].Column:
			return false
		case u.Tracked:
			return true
		case f == nil || u.Language == Go && u.rank(row) != row.Address:
			return false
		case copies[f] == nil:
			copies[f] = f.copiesOf(first[f].Address)
		}
		return copies[f](row.Address)
	}
	for _, row := range rows {
		f := row.owner
		if row != first[f] && !isCopy(row) || f != nil && u.info.UnitAt(row.Address) != u {
			continue
		}
		site := Site{row.Address, u.fileName(uint64(row.File)), f}
		if f != nil && site.Address >= f.Entry {
			if f.Unit.Language == Go && f.IsTrampoline() {
				continue
			}
			site.Address = max(site.Address, f.Body())
		}
		if !slices.Contains(sites, site) {
			sites = append(sites, site)
		}
	}
	return sites
}
