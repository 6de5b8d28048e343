//go:build ignore

// The optimiser makes a case's test once for each of its values, and a generic method is named as tracebacks have it.
package main

type counter[T any] struct{ kinds [4]int }

//go:noinline
func (c *counter[T]) add(verb rune) {
	switch verb {
	case 'b', 'v':
		c.kinds[0]++
	case 'f', 'E', 'z': // @case
		c.kinds[1]++
	case 'G', 'x', 'F':
		c.kinds[2]++
	}
}

func main() {
	c := new(counter[int])
	for _, verb := range "fEz" {
		c.add(verb)
	}
}
