package debuginfo

import (
	"path"
	"slices"
	"strings"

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

// statementsFrom returns the statement rows of the unit's lowest line that is not before the wanted one.
func (u *Unit) statementsFrom(file string, line int) (rows []die.LineRow, known bool) {
	wanted := map[uint32]bool{}
	for i, f := range u.program().Files {
		if FileMatches(f.Path, file) {
			wanted[uint32(i)] = true
		}
	}
	if len(wanted) == 0 {
		return nil, false
	}
	for _, row := range u.opened().lines().raw {
		if !row.Statement || int(row.Line) < line || len(rows) > 0 && row.Line > rows[0].Line || !wanted[row.File] {
			continue
		}
		if len(rows) > 0 && row.Line < rows[0].Line {
			rows = rows[:0]
		}
		rows = append(rows, row)
	}
	return rows, true
}

// sites picks from the rows of one line those that are passed once each time the line runs: the first in
// each function or inlined call and, where GCC marks statements exactly, every copy of that statement.
func (u *Unit) sites(rows []die.LineRow) []Site {
	first := map[*Function]die.LineRow{}
	owners := make([]*Function, len(rows))
	for i, row := range rows {
		f := u.info.InnermostAt(row.Address)
		owners[i] = f
		// Cold code comes at lower addresses, but is not where a line starts.
		if other, seen := first[f]; !seen || f != nil && other.Address < f.Outermost().Entry && row.Address >= f.Outermost().Entry {
			first[f] = row
		}
	}
	var sites []Site
	for i, row := range rows {
		f := owners[i]
		if row != first[f] && !(u.Tracked && row.Column == first[f].Column) || f != nil && u.info.UnitAt(row.Address) != u {
			continue
		}
		site := Site{row.Address, u.fileName(uint64(row.File))}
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
