//go:build ignore

// Goroutines that share code, block, and outgrow their stacks; then the failure that the argument names.
package main

import (
	"bytes"
	"os"
	"runtime"
	"sync"
	"time"
)

func deep(n int) int {
	var pad [64]int
	if n == 0 {
		return pad[0]
	}
	pad[n%64] = deep(n - 1) // @deep
	return pad[n%64] + 1    // @unwound
}

// awaitMain returns once the main goroutine is parked, which it then stays until the caller is done.
func awaitMain() {
	stacks := make([]byte, 8<<10)
	for !bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("[sync.WaitGroup.Wait")) {
		time.Sleep(time.Millisecond)
	}
}

func work(id int, done *sync.WaitGroup) {
	awaitMain()
	time.Sleep(time.Millisecond) // @sleep
	depth := deep(300)           // @call
	_ = depth                    // @called
	done.Done()                  // @done
}

func main() {
	var done sync.WaitGroup
	for id := range 4 {
		done.Add(1)
		go work(id, &done)
	}
	done.Wait() // @wait
	// A goroutine that is done has yet to get to its end.
	for runtime.NumGoroutine() > 1 {
		time.Sleep(time.Millisecond)
	}
	var list []int
	switch os.Args[1] {
	case "panic":
		defer func() { panic(recover()) }()
		panic("gave up") // @panic
	case "index":
		println(list[len(os.Args)]) // @index
	case "deadlock":
		<-make(chan int) // @deadlock
	}
}
