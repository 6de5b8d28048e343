//go:build ignore

package main

var (
	one        uint8   = 1
	least      int8    = -128
	single     float32 = 0.1
	double     float64 = 0.1
	wide, zero uint64  = 1<<64 - 6, 0
	list               = []int{5, 6}
)

func main() {
	println(one, least, single, double, wide, zero, list[one]) // @stop
}
