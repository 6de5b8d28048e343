//go:build ignore

// The values and goroutines of Go.
package main

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"time"
)

type pair struct {
	Name string
	Next *pair
}

var (
	witness uint64 = 41
	ticks          = 7 // the runtime has a variable of this name too
	ring    pair
)

//go:noinline
func wait(c chan int, id int) {
	<-c // @wait
}

//go:noinline
func grow(depth int) int {
	var room [256]int
	if room[depth] = depth; depth == 0 {
		return 0 // @deep
	}
	return grow(depth-1) + room[depth]
}

//go:noinline
func largest[T int | string](a, b T) T {
	return max(a, b) // @generic
}

func scaled(n int) int {
	return grow(n) * 2 // @scaled
}

//go:noinline
func crash(p *pair) string {
	return p.Name // @crash
}

// awaitReceivers returns once so many goroutines are parked on a channel.
func awaitReceivers(count int) {
	stacks := make([]byte, 8<<10)
	for parked := 0; parked < count; {
		time.Sleep(time.Millisecond)
		parked = bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("[chan receive"))
	}
}

func main() {
	gate := make(chan int, 2)
	for id := range 3 {
		go wait(gate, id)
	}
	awaitReceivers(3)
	ring = pair{"loop", &ring}
	witness += uint64(ticks)
	many := make([]int, 1000)
	many[500] = 5
	ages := map[string]int{"ann": 31}
	var boxed any = 2.5
	failure := errors.New("no\x1b")
	var nothing error
	small := int8(-3)
	total := scaled(100)   // @stop
	total += largest(3, 4) // @grown
	runtime.KeepAlive([]any{many, ages, boxed, failure, nothing, small})
	if len(os.Args) > 1 {
		crash(nil)
	}
	os.Exit(total & 0)
}
