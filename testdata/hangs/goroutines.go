// Goroutines that wait for ever, each in another way.
package main

import (
	"os"
	"runtime"
	"sync"
	"time"
)

type store struct {
	size    int
	entries sync.RWMutex
	log     sync.Mutex
}

var ready = sync.NewCond(new(sync.Mutex))

// reread takes a read lock twice, and a writer comes in between.
func reread(s *store) {
	s.entries.RLock() // @reads
	go func() {
		s.entries.Lock() // @writer
	}()
	for s.entries.TryRLock() {
		s.entries.RUnlock()
		runtime.Gosched()
	}
	s.entries.RLock() // @rereads
}

func main() {
	s, results, quit := new(store), make(chan int), make(chan bool)
	go reread(s)
	s.log.Lock() // @logs
	for range 20 {
		go func() {
			s.log.Lock() // @queues
		}()
	}
	go func() {
		results <- 1 // @sends
	}()
	go func() {
		select { // @selects
		case <-quit:
		case results <- 2:
		}
	}()
	go func() {
		ready.L.Lock()
		ready.Wait() // @sleeps
	}()
	in, out, _ := os.Pipe()
	defer out.Close()
	go func() {
		in.Read(make([]byte, 1)) // @pipe
	}()
	go time.Sleep(time.Hour)
	var group sync.WaitGroup
	group.Add(3)
	group.Wait() // @group
}
