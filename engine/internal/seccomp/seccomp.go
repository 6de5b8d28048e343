// Package seccomp keeps and evaluates the filters that a recorded program installs.
//
// The kernel never gets them. There they would judge ttd's own calls, and see ttd's address as the caller of all others.
package seccomp

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// Verdict is what a filter returns: an action, and 16 bits of data.
type Verdict uint32

// Action is what becomes of a call. Of two actions the lower prevails.
type Action int32

// The actions. Any other kills the process.
const (
	KillProcess Action = -1 << 31
	KillThread  Action = unix.SECCOMP_RET_KILL_THREAD
	Trap        Action = unix.SECCOMP_RET_TRAP
	Fail        Action = unix.SECCOMP_RET_ERRNO
	Notify      Action = unix.SECCOMP_RET_USER_NOTIF
	Trace       Action = unix.SECCOMP_RET_TRACE
	Log         Action = unix.SECCOMP_RET_LOG
	Allow       Action = unix.SECCOMP_RET_ALLOW
)

// Action returns the verdict without its data.
func (v Verdict) Action() Action { return Action(v & unix.SECCOMP_RET_ACTION_FULL) }

// Data returns the error number of Fail, or the si_errno of Trap.
func (v Verdict) Data() uint16 { return uint16(v) }

// Permits reports whether the call is to be made.
func (v Verdict) Permits() bool { return v.Action() == Allow || v.Action() == Log }

// CallSet has a bit for each call number that the fast path knows.
type CallSet [64]byte

// Add puts calls in the set.
func (s *CallSet) Add(numbers ...uint32) {
	for _, number := range numbers {
		s[number/8] |= 1 << (number % 8)
	}
}

// AddAllBut puts every other call in the set.
func (s *CallSet) AddAllBut(numbers ...uint32) {
	var spared CallSet
	spared.Add(numbers...)
	for i := range s {
		s[i] |= ^spared[i]
	}
}

// Filters is all that confines a thread: its newest filter and those before. It never changes, and nil is none.
type Filters struct {
	program program
	earlier *Filters
	cost    int
	judged  CallSet
}

// Strict is strict mode, whose KillThread is by SIGKILL.
var Strict = (*Filters)(nil).with(allowingOnly(unix.SYS_READ, unix.SYS_WRITE, unix.SYS_EXIT, unix.SYS_RT_SIGRETURN))

func allowingOnly(numbers ...uint32) program {
	p := program{{Code: unix.BPF_LD | unix.BPF_ABS}}
	for i, number := range numbers {
		p = append(p, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: number, Jt: uint8(len(numbers) - i)})
	}
	return append(p, unix.SockFilter{Code: unix.BPF_RET, K: uint32(KillThread)}, unix.SockFilter{Code: unix.BPF_RET, K: uint32(Allow)})
}

func (f *Filters) with(p program) *Filters {
	const penalty = 4 // for each filter but the newest
	added := &Filters{program: p, earlier: f, cost: p.cost(), judged: f.Judged()}
	if f != nil {
		added.cost += f.cost + penalty
	}
	for number := range uint32(8 * len(added.judged)) {
		if verdict, known := p.run([]uint32{number, unix.AUDIT_ARCH_X86_64}); !known || !verdict.Permits() {
			added.judged.Add(number)
		}
	}
	return added
}

// Judged returns the calls that some arguments or callers might not be permitted.
func (f *Filters) Judged() CallSet {
	if f == nil {
		return CallSet{}
	}
	return f.judged
}

// Judge returns the verdict on a call that is to return to an address.
func (f *Filters) Judge(c syscalls.Call, returnTo base.Addr) Verdict {
	data := make([]uint32, numberWords, dataWords)
	data[0], data[1] = uint32(c.Number), unix.AUDIT_ARCH_X86_64
	for _, word := range slices.Concat([]uint64{uint64(returnTo)}, c.Args[:]) {
		data = append(data, uint32(word), uint32(word>>32))
	}
	result := Verdict(Allow)
	for ; f != nil; f = f.earlier {
		if verdict, _ := f.program.run(data); verdict.Action() < result.Action() {
			result = verdict
		}
	}
	return result
}

// Extends reports whether f is other with any number of filters added.
func (f *Filters) Extends(other *Filters) bool {
	for f != nil && f != other {
		f = f.earlier
	}
	return f == other
}

// Add returns f and the filter that a struct sock_fprog describes, or the kernel's error. privileged says that
// the thread has no_new_privs or CAP_SYS_ADMIN.
func (f *Filters) Add(mem base.Memory, at base.Addr, privileged bool) (*Filters, unix.Errno) {
	const maxCost = 1 << 15
	var header [unix.SizeofSockFprog]byte
	if _, err := mem.ReadMemory(at, header[:]); err != nil {
		return nil, unix.EFAULT
	}
	length, code := int(binary.LittleEndian.Uint16(header[:])), base.Addr(binary.LittleEndian.Uint64(header[8:]))
	switch {
	case length == 0 || length > unix.BPF_MAXINSNS:
		return nil, unix.EINVAL
	case !privileged:
		return nil, unix.EACCES
	case code == 0:
		return nil, unix.EINVAL
	}
	raw := make([]byte, length*unix.SizeofSockFilter)
	if _, err := mem.ReadMemory(code, raw); err != nil {
		return nil, unix.EFAULT
	}
	p := decode(raw)
	if !p.valid() {
		return nil, unix.EINVAL
	}
	added := f.with(p)
	if added.cost > maxCost {
		return nil, unix.ENOMEM
	}
	return added, 0
}
