//go:build ignore

// A result and a parameter that move to the heap.
package main

var kept *int

func double(n int) (result int) {
	kept = &result
	result = 2 * n
	return
}

func next(n int) int {
	kept = &n
	return n + 1
}

func main() { println(double(3), double(4), next(7), next(8)) }
