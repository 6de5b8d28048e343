//go:build ignore

// Optimised, the search is inlined, and the compiler says that its j is in a slot which has h in it.
package main

import (
	"fmt"
	"sort"
	"sync"
)

var (
	mu    sync.RWMutex
	upper = 100 // j is never below this
)

//go:noinline
func isEnough(n int) bool {
	mu.RLock() // @lock
	if n >= 37 {
		upper = n
	}
	mu.RUnlock() // @unlock
	return n >= 37
}

//go:noinline
func sum(total, step int) int {
	for total < upper {
		total += step // @sum
	}
	return total
}

func main() {
	fmt.Println(sort.Search(100, func(n int) bool { return isEnough(n) })) // @search
	fmt.Println(sum(0, 5))
}
