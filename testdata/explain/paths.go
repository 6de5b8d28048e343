// Fails in the way that its argument names.
package main

import (
	"os"
	"runtime/debug"
	"sync"
)

type node struct{ left *node }

func depth(n *node) int {
	if n == nil {
		return 0
	}
	return depth(n.left) + 1 // @deep_call
}

func deep() {
	debug.SetMaxStack(4 << 20)
	n := new(node)
	n.left = n
	depth(n)
}

var rows = [][]int{{1, 2}, {3, 4}}

//go:noinline
func differ(want, i int) {
	if rows[0][i] != want { // @checked_test
		panic(rows[1][i]) // @checked_use
	}
}

func checked() {
	rows[0][1] = 7 // @checked_set
	differ(2, 1)
}

var mu sync.Mutex

func deferred() {
	var done sync.WaitGroup
	mu.Lock()         // @deferred_take
	defer mu.Unlock() // @deferred_defer
	done.Go(func() {
		mu.Lock() // @deferred_lock
	})
	done.Wait() // @deferred_wait
}

func main() {
	map[string]func(){"deep": deep, "checked": checked, "deferred": deferred}[os.Args[1]]()
}
