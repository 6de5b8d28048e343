package debuginfo

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/die"
)

// StatementsNear returns up to limit addresses of statements from the wanted files. It reads units outwards from the
// one that holds an address, since those of one crate or package are linked side by side.
func (in *Info) StatementsNear(address uint64, limit int, wanted func(file string) bool) (found []uint64) {
	middle := max(slices.Index(in.units, in.UnitAt(address)), 0)
	for distance := range len(in.units) {
		for _, n := range slices.Compact([]int{middle + distance, middle - distance}) {
			if n < 0 || n >= len(in.units) {
				continue
			}
			found = in.units[n].appendStatements(found, wanted)
			if len(found) >= limit {
				return found[:limit]
			}
		}
	}
	return found
}

func (u *Unit) appendStatements(found []uint64, wanted func(file string) bool) []uint64 {
	if !slices.ContainsFunc(u.program().Files, func(f die.SourceFile) bool { return f.Path != "" && wanted(f.Path) }) {
		return found
	}
	for _, row := range u.lines().rows {
		if row.Statement && wanted(row.File) {
			found = append(found, row.Start)
		}
	}
	return found
}
