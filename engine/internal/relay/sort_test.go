package relay

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestARunnableMemberGetsTimeForItsSecondHalf(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signal, sent := Signal{Number: unix.SIGTERM, Sender: unix.Gettid()}, time.Now()
	waiting := func() (s sorter) {
		s.add(signal, sent)
		s.lookAtSenders()
		if known, again := s.sort(sent.Add(2 * memberWait)); len(known) > 0 || again == 0 {
			t.Fatalf("it gives %v at once, and asks again in %v", known, again)
		}
		return s
	}

	s := waiting()
	s.add(signal, sent.Add(3*memberWait))
	s.witnessed = append(s.witnessed, timed{signal, sent.Add(3 * memberWait)})
	if known, _ := s.sort(sent.Add(3 * memberWait)); len(known) != 1 || !known[0].ToGroup {
		t.Errorf("the two halves give %v", known)
	}

	s = waiting()
	if known, _ := s.sort(sent.Add(memberWait + memory)); len(known) != 1 || known[0].ToGroup {
		t.Errorf("one half gives %v", known)
	}
}
