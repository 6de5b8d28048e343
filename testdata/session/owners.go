// Three goroutines call one function in turn.
package main

var total int

//go:noinline
func add(worker, round int) {
	total += worker // @add
}

func main() {
	done := make(chan bool)
	var turns [3]chan int
	for worker := range turns {
		turns[worker] = make(chan int)
		go func() {
			for round := range turns[worker] {
				add(worker+1, round)
				done <- true
			}
		}()
	}
	for round := range 4 {
		for _, turn := range turns {
			turn <- round
			<-done
		}
	}
}
