package debuginfo

import (
	"cmp"
	"debug/dwarf"

	"github.com/ttd/ttd/symbols/internal/die"
)

// What GCC used before DWARF 5 gave call sites their own numbers.
const (
	tagOldCallSite       dwarf.Tag  = 0x4109
	attrOldCallValue     dwarf.Attr = 0x2111
	attrOldCallDataValue dwarf.Attr = 0x2112
	attrOldTarget        dwarf.Attr = 0x2113
	attrOldTailCall      dwarf.Attr = 0x2115
)

// Call is the compiler's note of a call that a function makes.
type Call struct {
	die.Entry
	Return uint64 // the address after the instruction; 0 if that is not given
	Tail   bool
}

// Calls lists the calls in a function and in all that is inlined in it. The caller must not change them.
func (f *Function) Calls() []Call { return f.calls() }

func (f *Function) readCalls() (calls []Call) {
	for e := range f.DIE.Descendants() {
		if tag := e.Tag(); tag == dwarf.TagCallSite || tag == tagOldCallSite {
			after := cmp.Or(e.Attr(dwarf.AttrCallReturnPC).Address(), e.Attr(dwarf.AttrLowpc).Address())
			calls = append(calls, Call{e, after, e.Has(dwarf.AttrCallTailCall) || e.Has(attrOldTailCall)})
		}
	}
	return calls
}

// End returns an address just past the instruction's first byte at least. LLVM gives only the start of a tail call.
func (c Call) End() uint64 { return cmp.Or(c.Return, c.Attr(dwarf.AttrCallPC).Address()+1) }

// Callee returns the function that a direct call names, which may be only a declaration.
func (c Call) Callee() die.Entry { return cmp.Or(c.Attr(dwarf.AttrCallOrigin).Entry(), c.Origin()) }

// Target returns the expression for where a call through a pointer goes, or nil.
func (c Call) Target() []byte { return either(c.Entry, dwarf.AttrCallTarget, attrOldTarget) }

// Passed returns the expression for the value of one of a Call's children, or for what that points to.
func Passed(parameter die.Entry, pointee bool) []byte {
	if pointee {
		return either(parameter, dwarf.AttrCallDataValue, attrOldCallDataValue)
	}
	return either(parameter, dwarf.AttrCallValue, attrOldCallValue)
}

func either(e die.Entry, standard, old dwarf.Attr) []byte {
	if e.Has(standard) {
		return e.Attr(standard).Bytes
	}
	return e.Attr(old).Bytes
}
