package syscalls

import "slices"

// The differential test records programs, so it has to be outside the package, which the recorder imports.

var (
	AllRows = allRows
	Must    = must
)

// Label names a row: by its request if that is all that selects it, or else by its call and condition.
func (r *Row) Label() string {
	switch {
	case r.request == "":
		return r.Name
	case r.find(selects) >= 0:
		return r.request
	}
	return r.Name + " with " + r.request
}

// Simplest returns a call that Lookup gives the row for.
func (r *Row) Simplest() Call {
	c := callOf(r)
	if at := r.find(selects); at >= 0 && r.guards == nil {
		c.Args[at] = 0x7a7a
	}
	return c
}

// Names returns the values of the calls, requests and constants that the table has names for.
func Names() map[string]uint64 {
	names := map[string]uint64{}
	for _, c := range everyConstant() {
		names[c.name] = c.value
	}
	for _, r := range allRows() {
		names[r.Name] = r.number
		if r.guards != nil && r.find(selects) >= 0 {
			names[r.request] = uint64(r.guards[0].Value)
		}
	}
	return names
}

func everyConstant() constants {
	operations() // its rows name some too
	return slices.Concat(allConstants...)
}
