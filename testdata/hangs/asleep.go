// A goroutine locks a mutex twice, and the runtime finds that all are asleep.
package main

import "sync"

var accounts sync.Mutex

func audit() {
	accounts.Lock() // @waits
}

func main() {
	accounts.Lock() // @holds
	audit()
}
