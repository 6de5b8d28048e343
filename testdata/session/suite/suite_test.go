// Tests that go wrong in each way that they can, for one at a time to be recorded.
package suite

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"runtime"
	"testing"
)

func TestPasses(t *testing.T) {
	out := bufio.NewWriter(os.Stdout) // @first
	fmt.Fprintln(out, "held", 7)      // @buffered
	runtime.Gosched()                 // @yield
	fmt.Println("direct", 8)          // @print
	out.Flush()                       // @flush
}

func TestErrors(t *testing.T) {
	t.Log("starting", 9) // @log
	t.Run("inner", func(t *testing.T) {
		t.Errorf("got %d, want 4", 3) // @error
		t.Error("and so on")
	})
}

func TestFatal(t *testing.T) {
	t.Fatal("no use") // @fatal
}

func TestHangs(t *testing.T) {
	t.Run("inner", func(*testing.T) {
		<-make(chan int) // @hang
	})
}

func TestRaces(t *testing.T) {
	count, done := 0, make(chan bool)
	for range 2 {
		go func() {
			count++ // @race
			done <- true
		}()
	}
	<-done
	<-done
}

func TestRecovers(t *testing.T) {
	defer func() { log.Printf("panic: %v", recover()) }()
	var ages map[string]int
	ages["x"] = 1 // @recovered
}

// The one that fails first ends last.
func TestOverlap(t *testing.T) {
	new(testing.T).Fail() // as a helper's own test does
	failed, ended := make(chan bool), make(chan bool)
	t.Run("passes", func(t *testing.T) { t.Log("fine") })
	go func() {
		<-failed
		t.Run("second", func(t *testing.T) { t.Error("later") })
		close(ended)
	}()
	t.Run("first", func(t *testing.T) {
		t.Error("sooner") // @sooner
		for range 20 {
			t.Error("and so on")
		}
		close(failed)
		<-ended
	})
}
