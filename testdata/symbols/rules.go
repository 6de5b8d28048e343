//go:build ignore

package main

var (
	one    uint8   = 1
	least  int8    = -128
	single float32 = 0.1
	list           = []int{5, 6}
)

func main() {
	println(one, least, single, list[one]) // @stop
}
