//go:build ignore

// Go that calls C.
package main

/*
int c_total = 12;
__attribute__((noinline)) int add(int a, int b) {
	return a + b + c_total; // @add
}
*/
import "C"

var witness = 3

func main() {
	witness += int(C.add(1, 2)) // @call
}
