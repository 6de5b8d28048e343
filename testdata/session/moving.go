// Variables in registers, and on a stack that moves. Each line of output is a name and the values of one variable.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

//go:noinline
func deepen(depth int) int {
	var pad [64]int
	pad[depth%64] = depth
	if depth == 0 {
		runtime.Gosched()
		return 1
	}
	return deepen(depth-1) + pad[(depth+1)%64]
}

//go:noinline
func add(p *[4]int, n int) {
	p[1] += n // @add
}

//go:noinline
func work(seed int, box [4]int, done chan string) {
	var boxes, totals, words []any
	total, word := seed*100, "a"
	pointer := &box // @pointer
	for i := range 4 {
		add(pointer, i+1)
		total += deepen(20<<i) * (i + 2) // @total
		word = strings.Repeat(word, 2)
		boxes, totals, words = append(boxes, box[1]), append(totals, total), append(words, fmt.Sprintf("%q", word))
	}
	deepen(2000)
	done <- fmt.Sprintln(seed, "box", boxes) + fmt.Sprintln(seed, "total", totals) + fmt.Sprintln(seed, "word", words) // @done
	add(&box, total)
}

func main() {
	done := make(chan string)
	for seed := 1; seed <= 3; seed++ {
		go work(seed, [4]int{1: seed}, done)
	}
	for range 3 {
		fmt.Print(<-done)
	}
}
