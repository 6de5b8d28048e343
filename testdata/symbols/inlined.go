//go:build ignore

// A go statement whose function is small enough to be inlined into the compiler's wrapper.
package main

import "time"

var total int

func count(n int) {
	total += n // @count
}

func main() {
	go count(2)
	time.Sleep(time.Minute)
}
