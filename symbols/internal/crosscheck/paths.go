package crosscheck

import "golang.org/x/arch/x86/x86asm"

// Paths says which instructions of a function can follow which, without going round a loop.
type Paths struct {
	code    Code
	onwards [][]int // by instruction; nil for one that is never reached
}

// Paths follows the code from its entry. An indirect jump may lead to whatever no other does.
func (c Code) Paths() Paths {
	var cases []int
	for n := 1; n < len(c); n++ {
		if c[n].reached == nil && c[n].depth != 0 {
			cases = append(cases, n)
		}
	}
	p, onPath := Paths{c, make([][]int, len(c))}, make([]bool, len(c))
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
			} else if p.onwards[n] = append(p.onwards[n], m); p.onwards[m] == nil {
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

// AreAlternatives reports whether both of two addresses can be reached, but neither from the other.
func (p Paths) AreAlternatives(a, b uint64) bool {
	m, n := p.code.at(a), p.code.at(b)
	return m >= 0 && n >= 0 && p.code[m].pc == a && p.code[n].pc == b && p.onwards[m] != nil && p.onwards[n] != nil && !p.leads(m, n) && !p.leads(n, m)
}

func (p Paths) leads(from, to int) bool {
	seen := make([]bool, len(p.code))
	for work := []int{from}; len(work) > 0 && !seen[to]; {
		n := work[len(work)-1]
		if work = work[:len(work)-1]; !seen[n] {
			seen[n], work = true, append(work, p.onwards[n]...)
		}
	}
	return seen[to]
}
