//go:build ignore

// Goroutines that share code, block, and outgrow their stacks; then the failure that the argument names.
package main

import (
	"os"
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

func work(id int, done *sync.WaitGroup) {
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
