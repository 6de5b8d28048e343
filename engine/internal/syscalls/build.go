package syscalls

import (
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

// Reasons for refusals.
const (
	unknown      = "ttd does not know what memory it writes"
	obsolete     = "current kernels do not have it"
	writesLater  = "the kernel would write memory at moments that cannot be logged"
	changesSpace = "it changes the address space in a way that replay cannot rebuild"
	breaksTracer = "it conflicts with the way ttd controls the program"
	changesCPU   = "it changes processor state that is not recorded"
)

func call(number uint64, name string, args ...arg) *Row {
	return &Row{number: number, Name: name, args: args}
}

// removed is a number that the kernel reserves and does not implement.
func removed(number uint64, name string) *Row {
	return call(number, name).refuse(unix.ENOSYS, obsolete).quietly()
}

func (r *Row) as(p Policy) *Row         { r.Policy = p; return r }
func (r *Row) waits(w Wait) *Row        { r.Wait = w; return r }
func (r *Row) quietly() *Row            { r.Quiet = true; return r }
func (r *Row) yields() *Row             { r.Yields = true; return r }
func (r *Row) locks() *Row              { r.KernelLock = true; return r.waits(Usually) }
func (r *Row) with(t trait) *Row        { r.traits |= t; return r }
func (r *Row) returns(a arg) *Row       { r.result = a.show; return r }
func (r *Row) causes(e effectFunc) *Row { r.effect = e; return r }

func (r *Row) refuse(errno unix.Errno, reason string) *Row {
	r.Policy, r.Errno, r.reason = Refuse, errno, reason
	return r
}

// fast lets the call run inside the program while the guards hold. The recorder then sees only its record.
func (r *Row) fast(guards ...Guard) *Row {
	r.fastIf = guards
	return r.with(runsFast)
}

// when adds a variant: a copy of the row so far, which edit then changes.
func (r *Row) when(label string, edit func(*Row), guards ...Guard) *Row {
	v := *r
	v.request, v.guards, v.variants, v.args = label, guards, nil, slices.Clone(r.args)
	edit(&v)
	r.variants = append(r.variants, &v)
	return r
}

// unless adds a variant that never waits.
func (r *Row) unless(label string, guards ...Guard) *Row {
	return r.when(label, func(v *Row) { v.waits(Never).with(shortcut) }, guards...)
}

// except adds a variant that is refused.
func (r *Row) except(label string, errno unix.Errno, reason string, guards ...Guard) *Row {
	return r.when(label, func(v *Row) { v.refuse(errno, reason) }, guards...)
}

// on starts the row of one request. Its arguments are the ones after the request itself.
func on(value uint32, name string, args ...arg) *Row {
	return &Row{request: name, args: args, guards: []Guard{{Mask: allBits, Value: value}}}
}

// requests makes the row a multiplexer on the masked bits of its selecting argument.
// The row itself remains to refuse the other values.
func (r *Row) requests(mask uint32, otherwise unix.Errno, rows ...*Row) *Row {
	at := r.find(selects)
	for _, v := range rows {
		v.number, v.Name = r.number, r.Name
		v.args = slices.Concat(r.args[:at+1], v.args)
		v.guards[0].Arg = at
		v.guards[0].Mask &= mask
		if v.traits&changesFirst != 0 {
			v.args[0].role |= isTarget
		}
	}
	r.variants = rows
	return r.refuse(otherwise, unknown)
}

const allBits = math.MaxUint32

func equal(at int, value uint32) Guard { return Guard{Arg: at, Mask: allBits, Value: value} }
func set(at int, flags uint32) Guard   { return Guard{Arg: at, Mask: flags, Value: flags} }
func null(at int) Guard                { return Guard{Arg: at, Mask: allBits, Wide: true} }
