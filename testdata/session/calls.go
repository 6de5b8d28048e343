// Calls in goroutines whose stacks move, and one that panics.
package main

import (
	"errors"
	"runtime"
	"sync"
)

type order struct {
	name  string
	items []int
	price float64
}

//go:noinline
func descend(id, depth int) int {
	var room [512]byte
	room[depth] = 1
	if depth == 0 {
		runtime.Gosched()
		return id
	}
	return descend(id, depth-1) + int(room[depth])
}

//go:noinline
func check(o *order, n int8) (int, error) {
	if n == 5 { // @check
		panic("five")
	}
	if n%4 == 0 {
		return 0, errors.New("even")
	}
	return int(n) * len(o.name), nil
}

func try(o *order, n int8) {
	defer func() { _ = recover() }()
	_, _ = check(o, n)
}

func apply(f func(int) int) int { return f(1) }

func double(n int) int { return 2 * n }

func main() {
	defer apply(double)
	var all sync.WaitGroup
	for id := range 4 {
		all.Go(func() { descend(id*1000, 30) })
	}
	all.Wait()
	orders := []*order{{"tea", []int{1, 2}, 2.5}, {"coffee", nil, -1}, {"", []int{7}, 0}}
	for n := range 12 {
		try(orders[n%3], int8(n))
	}
}
