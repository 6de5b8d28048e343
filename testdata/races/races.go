// As races.c, in Go. A bug panics, or the runtime finds all goroutines asleep.
package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

func together(tasks ...func()) {
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(task)
	}
	group.Wait()
}

func assert(holds bool) {
	if !holds {
		panic("assertion failed")
	}
}

// The list is copied, extended and swapped in, with no compare.
func copyOnWrite() {
	var list atomic.Pointer[[]string]
	list.Store(new([]string))
	add := func(name string) func() {
		return func() {
			next := append([]string{name}, *list.Load()...)
			list.Store(&next)
		}
	}
	together(add("a"), add("b"), add("c"))
	assert(len(*list.Load()) == 3)
}

// Both callers can find the channel open.
func closeTwice() {
	done := make(chan struct{})
	stop := func() {
		select {
		case <-done:
		default:
			close(done)
		}
	}
	together(stop, stop)
}

// The store locks itself and then a replica. A replica that reports does the opposite.
func replicaReport() {
	type replica struct {
		sync.Mutex
		size int
	}
	var store sync.Mutex
	total, replicas := 0, []*replica{{}, {}, {}}
	together(func() {
		store.Lock()
		defer store.Unlock()
		for _, r := range replicas {
			r.Lock()
			total += r.size
			r.Unlock()
		}
	}, func() {
		r := replicas[1]
		r.Lock()
		defer r.Unlock()
		r.size++
		store.Lock()
		total++
		store.Unlock()
	})
}

// The wake-up is dropped unless the worker is already receiving.
func droppedSignal() {
	var pending atomic.Int32
	wake := make(chan struct{})
	together(func() {
		for pending.Load() == 0 {
			<-wake
		}
	}, func() {
		pending.Add(1)
		select {
		case wake <- struct{}{}:
		default:
		}
	})
}

// The monitor takes the lock between receives, and the last status is sent with it held.
func statusMonitor() {
	var lock sync.Mutex
	var seen int
	status, handled := make(chan int), make(chan bool, 2)
	go func() {
		for s := range status {
			handled <- true
			lock.Lock()
			seen = s
			lock.Unlock()
		}
	}()
	status <- 1
	<-handled
	lock.Lock()
	status <- seen + 1
	lock.Unlock()
}

// Add is called by the goroutine that is to be waited for.
func lateAdd() {
	var group sync.WaitGroup
	var finished atomic.Bool
	go func() {
		group.Add(1)
		defer group.Done()
		finished.Store(true)
	}()
	time.Sleep(5 * time.Millisecond)
	group.Wait()
	assert(finished.Load())
}

// A publisher takes the subscribers under the lock, and sends after it.
func unsubscribe() {
	var lock sync.RWMutex
	subscribers := map[int]chan string{1: make(chan string, 4), 2: make(chan string, 4)}
	together(func() {
		var targets []chan string
		lock.RLock()
		for _, c := range subscribers {
			targets = append(targets, c)
		}
		lock.RUnlock()
		for _, c := range targets {
			c <- "event"
		}
	}, func() {
		lock.Lock()
		defer lock.Unlock()
		close(subscribers[2])
		delete(subscribers, 2)
	})
}

// Stop waits for the loop with the lock held, and the loop takes the lock on a tick. It needs three goroutines in order.
func stopUnderLock() {
	var lock sync.Mutex
	ctx, cancel := context.WithCancel(context.Background())
	ticks, exited, count := make(chan struct{}, 1), make(chan struct{}), 0
	together(func() {
		defer close(exited)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-ticks:
				lock.Lock()
				count++
				lock.Unlock()
			}
		}
	}, func() {
		ticks <- struct{}{}
	}, func() {
		lock.Lock()
		defer lock.Unlock()
		cancel()
		<-exited
	})
}

// Held out: the scheduler was not tuned on the bugs from here on.

// A query holds the read lock and takes it again, while the configuration is replaced.
func nestedRead() {
	var lock sync.RWMutex
	settings := map[string]int{"limit": 1}
	get := func(name string) int {
		lock.RLock()
		defer lock.RUnlock()
		return settings[name]
	}
	together(func() {
		lock.RLock()
		defer lock.RUnlock()
		assert(get("limit") > 0)
	}, func() {
		lock.Lock()
		defer lock.Unlock()
		settings = map[string]int{"limit": 2}
	})
}

// The queue is closed by a flag of its own, and the broadcast is made without the condition's lock.
func closedQueue() {
	var closed atomic.Bool
	var items []int
	changed := sync.NewCond(new(sync.Mutex))
	together(func() {
		changed.L.Lock()
		defer changed.L.Unlock()
		for len(items) == 0 && !closed.Load() {
			changed.Wait()
		}
	}, func() {
		closed.Store(true)
		changed.Broadcast()
	})
}

// A watcher is told under the registry's lock, and takes that lock to leave once it is cancelled.
func leavingWatcher() {
	var lock sync.Mutex
	events, watching := make(chan int), true
	ctx, cancel := context.WithCancel(context.Background())
	together(func() {
		for {
			select {
			case <-events:
			case <-ctx.Done():
				lock.Lock()
				watching = false
				lock.Unlock()
				return
			}
		}
	}, func() {
		lock.Lock()
		defer lock.Unlock()
		if watching && ctx.Err() == nil {
			events <- 1
		}
	}, cancel)
}

var bugs = []struct {
	name, kind string
	run        func()
}{
	{"copy_on_write", "lost update", copyOnWrite},
	{"close_twice", "check then use", closeTwice},
	{"replica_report", "lock order", replicaReport},
	{"dropped_signal", "missed wake-up", droppedSignal},
	{"status_monitor", "channel against lock", statusMonitor},
	{"late_add", "use before start", lateAdd},
	{"unsubscribe", "use after close", unsubscribe},
	{"stop_under_lock", "channel against lock", stopUnderLock},
	{"nested_read", "lock order", nestedRead},
	{"closed_queue", "missed wake-up", closedQueue},
	{"leaving_watcher", "channel against lock", leavingWatcher},
}

func main() {
	for _, bug := range bugs {
		if len(os.Args) == 1 {
			fmt.Printf("%s\t%s\n", bug.name, bug.kind)
		} else if os.Args[1] == bug.name {
			bug.run()
		}
	}
}
