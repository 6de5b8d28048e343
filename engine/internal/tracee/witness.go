package tracee

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/x86"
)

// Witness is a process in ttd's group that stays stopped, and so keeps every signal that is sent to it.
type Witness struct{ thread *Thread }

// StartWitness makes a witness. None of its program ever runs, so any will do. It is ttd's own only as a last resort,
// since "kill $(pidof ttd)" would then look like a signal to the group.
func StartWitness() (w *Witness, err error) {
	const spin = 0xfeeb // jmp .
	for _, path := range []string{"/bin/true", "/bin/sh", "/proc/self/exe"} {
		var t *Thread
		if t, err = Start(Program{Path: path, Args: []string{"signal-witness"}}); err != nil {
			continue
		}
		err = Catch(func() {
			var regs x86.Regs
			t.Regs(&regs)
			t.poke(regs.Rip, spin)
			t.SetMask(0)
		})
		if err == nil {
			return &Witness{t}, nil
		}
		Kill(t.ID)
	}
	return nil, err
}

// Take returns the signals that have come since the last time. It fails if the witness has been killed.
func (w *Witness) Take() (seen []SigInfo, err error) {
	err = Catch(func() {
		for { // a step ends only after every pending signal has been offered
			if w.thread.Run(OneStep, 0).Kind != AtSignal {
				continue
			}
			info := w.thread.SigInfo()
			if info.IsFault() {
				return
			}
			seen = append(seen, info)
		}
	})
	return seen, err
}

// Close ends the witness, unless a wait for any child has already seen it out.
func (w *Witness) Close() {
	if ended, _, err := WaitFor(w.thread.ID, unix.WNOHANG); err == nil && ended == 0 {
		Kill(w.thread.ID)
	}
}
