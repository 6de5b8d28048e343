package x86

// ForCall returns the state that a function expects on entry: the same modes, an empty x87 stack, and arguments from xmm0 on.
func (x XState) ForCall(arguments [][16]byte) XState {
	p := x.Portable()
	clear(p[statusAt : tagsAt+1])
	clear(p[stackAt:])
	for n, argument := range arguments {
		copy(p.vector(n), argument[:])
	}
	return p.XState()
}
