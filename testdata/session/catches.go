// Two panics that are recovered from.
package main

//go:noinline
func fail(n int) byte {
	defer func() { _ = recover() }()
	return []byte{1}[n] // @panic
}

func main() {
	for n := range 3 {
		fail(n)
	}
}
