// Two goroutines work, one after the other.
package main

var total int

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ { // @spin
		total += i
	}
}

func first(done chan bool) {
	spin(5_000_000)
	done <- true
}

func second(done chan bool) {
	spin(6_000_000)
	done <- true
}

func main() {
	done := make(chan bool)
	go first(done)
	<-done
	go second(done)
	<-done
}
