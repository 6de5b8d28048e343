// Go calls C, which calls Go, twice over. The innermost call moves the goroutine's stack.
package main

/*
extern int back(int);
static int relay(int depth) {
	int kept = depth * 11; // @relay
	return back(depth) + kept; // @call
}
*/
import "C"

func grow(n int) int {
	var pad [256]int
	if n > 0 {
		pad[n] = grow(n - 1)
	}
	return pad[n]
}

//export back
func back(depth C.int) C.int {
	if depth > 1 { // @back
		return C.relay(depth - 1)
	}
	grow(200)
	return 5 // @deepest
}

func main() {
	result := C.relay(2) // @first
	println(result)      // @last
}
