// Loops over functions, whose bodies the compiler makes functions of.
package main

var sink int

func upTo(limit int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for n := range limit {
			if !yield(n) { // @yield
				return
			}
		}
	}
}

func main() {
	sink = 1                 // @first
	for n := range upTo(2) { // @outer
		sink += n                // @body
		for m := range upTo(2) { // @inner
			sink += m + 3 // @nested
		}
	}
	println(sink) // @last
}
