// Each function's comment gives the result that a debugger must show.
package main

import "errors"

type point struct {
	x int
	y float32
	z uint8
}

var one = 1

//go:noinline
func r_int() int { return -one } // => -1

//go:noinline
func r_several() (int, float64, string, bool) { return one, 2.5, "s", true } // => (1, 2.5, "s", true)

//go:noinline
func r_named(_ int, _ string) (n int8, err error) { return int8(one), errors.New("bad") } // => (1, …"bad"…)

//go:noinline
func r_struct() point { return point{one, 2.5, 3} } // => {x: 1, y: 2.5, z: 3}

//go:noinline
func r_slice() []int { return []int{one, 2} } // => {1, 2}

//go:noinline
func r_map() map[string]int { return map[string]int{"k": one} } // => {"k": 1}

//go:noinline
func r_pointer() (*point, error) { return nil, nil } // => (…, nil)

//go:noinline
func r_complex() complex128 { return complex(float64(one), 2) } // => (1+2i)

//go:noinline
func r_array(_ [3]byte, n int) (int, [2]int, int) { return n, [2]int{one, 2}, 9 } // => (7, {1, 2}, 9)

//go:noinline
func r_many() (a, b, c []int, d string) { return nil, nil, []int{one}, "last" } // => (nil, nil, {1}, "last")

//go:noinline
func r_deferred() (int, int) { defer func() { _ = recover() }(); return one, 2 } // => (1, 2)

//go:noinline
func r_func() (func() int, int) { return r_int, one } // => (main.r_int, 1)

//go:noinline
func r_generic[T any](v T) (T, int) { return v, one } // => ("g", 1)

// This one has both inlined calls and code of its own.
func r_inlinable(_ int, n int) (_ int, s string, _ bool) { return n + one, "i", true } // => (3, "i", true)

var indirect = r_inlinable

func main() {
	r_int()
	r_several()
	r_named(1, "")
	r_struct()
	r_slice()
	r_map()
	r_pointer()
	r_complex()
	r_array([3]byte{}, 7)
	r_many()
	r_deferred()
	r_func()
	r_generic("g")
	indirect(1, 2)
	one, _, _ = r_inlinable(1, one)
}
