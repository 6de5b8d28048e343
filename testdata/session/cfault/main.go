// Faults in C code, or with an argument aborts there.
package main

/*
#cgo CFLAGS: -O0
#include <stdlib.h>

static int first(int *items, int refuse) {
	if (refuse) {
		abort(); // @abort
	}
	return items[0]; // @fault
}
*/
import "C"

import "os"

func main() { println(C.first(nil, C.int(len(os.Args)-1))) }
