// Reads past a slice, with an index that was set elsewhere.
package main

var next int

//go:noinline
func skip() {
	next = 9 // @set
}

var names = []string{"a", "b"}

func main() {
	skip()
	println(names[next]) // @use
}
