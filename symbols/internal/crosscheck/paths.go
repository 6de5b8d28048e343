package crosscheck

import "golang.org/x/arch/x86/x86asm"

// Paths says which instructions of a function can follow which, without going round a loop.
type Paths struct {
	code      Code
	onwards   [][]int // by instruction; nil for one that is never reached
	backwards [][]int
}

// Paths follows the code from its entry. An indirect jump may lead to whatever no other does.
func (c Code) Paths() Paths {
	var cases []int
	for n := 1; n < len(c); n++ {
		if c[n].reached == nil && c[n].depth != 0 {
			cases = append(cases, n)
		}
	}
	p, onPath := Paths{c, make([][]int, len(c)), make([][]int, len(c))}, make([]bool, len(c))
	var visit func(n int)
	visit = func(n int) {
		next := c.successors(n)
		if _, direct := c[n].target(); c[n].Op == x86asm.JMP && !direct {
			next = cases
		}
		p.onwards[n], onPath[n] = []int{}, true
		for _, m := range next {
			if onPath[m] {
				continue
			}
			p.onwards[n], p.backwards[m] = append(p.onwards[n], m), append(p.backwards[m], n)
			if p.onwards[m] == nil {
				visit(m)
			}
		}
		onPath[n] = false
	}
	if len(c) > 0 {
		visit(0)
	}
	return p
}

// Alternatives is a set of addresses of which none can be reached from another.
type Alternatives struct {
	paths         Paths
	after, before []bool // by instruction: one of the set leads to it, or it to one of them
}

// Alternatives begins a set with an address. If that is never reached, no other can join.
func (p Paths) Alternatives(first uint64) *Alternatives {
	a := &Alternatives{p, make([]bool, len(p.code)), make([]bool, len(p.code))}
	if !a.Add(first) {
		return &Alternatives{}
	}
	return a
}

// Add adds an address if it fits, and reports whether it did.
func (a *Alternatives) Add(address uint64) bool {
	n := a.paths.code.at(address)
	if n < 0 || a.paths.code[n].pc != address || a.paths.onwards[n] == nil || a.after[n] || a.before[n] {
		return false
	}
	mark(a.after, a.paths.onwards, n)
	mark(a.before, a.paths.backwards, n)
	return true
}

func mark(marks []bool, next [][]int, from int) {
	for work := []int{from}; len(work) > 0; {
		n := work[len(work)-1]
		if work = work[:len(work)-1]; !marks[n] {
			marks[n], work = true, append(work, next[n]...)
		}
	}
}
