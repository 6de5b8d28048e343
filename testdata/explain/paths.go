// Fails in the way that its argument names.
package main

import (
	"bytes"
	"errors"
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

var word = []byte("replay")

func equal() {
	word[4] = 'e'                                            // @equal_set
	if !bytes.Equal(word, []byte(os.Args[1][:0]+"replay")) { // @equal_test
		panic("differ")
	}
}

type ends struct{ in, out chan int }

//go:noinline
func (e *ends) receive() {
	<-e.in // @crossed_wait
}

var pipe = &ends{make(chan int, 1), make(chan int, 1)}

func crossed() {
	pipe.in <- 1
	pipe.in = pipe.out // @crossed_set
	pipe.receive()
}

//go:noinline
func relock() {
	mu.Lock() // @again_wait
}

//go:noinline
func between() {
	relock()
}

func again() {
	mu.Lock() // @again_take
	between() // @again_call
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

var table sync.RWMutex

func written() {
	table.Lock() // @written_take
	table.RLock()
}

func counted() {
	var done sync.WaitGroup
	done.Add(3) // @counted_add
	for range 2 {
		go func() {
			done.Done() // @counted_done
		}()
	}
	done.Wait() // @counted_wait
}

//go:noinline
func halve(n int, pad [1 << 10]int) int {
	if n == 0 {
		return pad[0]
	}
	return halve(n/2|1, pad) + 1 // @shallow_call
}

func shallow() {
	debug.SetMaxStack(1 << 20)
	halve(64, [1 << 10]int{})
}

var errFull = errors.New("full")

//go:noinline
func add(n int) (sum int, err error) {
	if n > len(rows) { // @refused_test
		return 0, errFull // @refused_return
	}
	return n + 1, nil
}

func refused() {
	if _, err := add(len(word)); err != nil {
		panic(err) // @refused_use
	}
}

func huge() {
	debug.SetMaxStack(64 << 20)
	n := &node{new(node)}
	n.left.left = n // @huge_link
	depth(n)
}

func late() {
	stop := make(chan int)
	defer close(stop) // @late_defer

	<-stop // @late_wait
}

//go:noinline
func tryAdd() bool {
	mu.Lock()           // @left_take
	if len(rows) == 2 { // @left_test
		return false // @left_return
	}
	mu.Unlock()
	return true
}

func left() {
	tryAdd()
	relock()
}

//go:noinline
func spend() {
	defer copy(rows[0], rows[1][1:]) // @spent_copy
}

func spent() {
	spend()
	println(rows[rows[0][0]]) // @spent_use
}

func main() {
	map[string]func(){
		"deep": deep, "checked": checked, "deferred": deferred, "equal": equal, "crossed": crossed, "again": again, "written": written,
		"counted": counted, "shallow": shallow, "refused": refused, "huge": huge, "late": late, "left": left, "spent": spent,
	}[os.Args[1]]()
}
