// Indexes a slice on the heap with its own length.
package main

type stack struct{ items []int }

var s *stack

//go:noinline
func (s *stack) size() int {
	return len(s.items) // @load
}

//go:noinline
func (s *stack) at(i int) int {
	return s.items[i] // @use
}

func main() {
	s = &stack{make([]int, 3)}
	s.items = s.items[:2]
	n := s.size()    // @get
	println(s.at(n)) // @pass
}
