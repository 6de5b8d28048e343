package uring

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/syscalls"
)

// token is what the kernel has as a request's user_data. A program's own need not tell its requests apart.
type token uint64

// noToken is below all tokens, and far from what a program would choose as the tag of a registered resource.
const noToken token = 0x7474_6400_0000_0000

// pending is the requests that the kernel has.
type pending struct {
	byToken    map[token]*request
	byUserData map[uint64]map[token]*request
	issued     token
	barrier    token // of the latest request that drains the ring, while it is pending
}

func (all *pending) add(q *request) {
	if all.byToken == nil {
		all.byToken, all.byUserData = map[token]*request{}, map[uint64]map[token]*request{}
	}
	all.issued++
	q.token = noToken + all.issued
	q.entry.Set(syscalls.SQEUserData, uint64(q.token))
	if q.has(drains) {
		all.barrier = q.token
	}
	all.index(q)
}

func (all *pending) index(q *request) {
	key := q.Args[syscalls.UserDataArg]
	if all.byUserData[key] == nil {
		all.byUserData[key] = map[token]*request{}
	}
	all.byToken[q.token], all.byUserData[key][q.token] = q, q
}

func (all *pending) remove(q *request) {
	key := q.Args[syscalls.UserDataArg]
	delete(all.byToken, q.token)
	delete(all.byUserData[key], q.token)
	if len(all.byUserData[key]) == 0 {
		delete(all.byUserData, key)
	}
}

// relabel changes the user_data of a request, if it is still pending.
func (all *pending) relabel(q *request, userData uint64) {
	if q != nil && all.byToken[q.token] == q {
		all.remove(q)
		q.Args[syscalls.UserDataArg] = userData
		all.index(q)
	}
}

func oldestFirst(requests map[token]*request) []*request {
	return slices.SortedFunc(maps.Values(requests), func(a, b *request) int { return cmp.Compare(a.token, b.token) })
}

// drained returns the requests that are sure to be over before one that sends data begins, apart from its chain.
func (all *pending) drained(q *request) []*request {
	if q.row.Flow != syscalls.Sends || all.byToken[all.barrier] == nil {
		return nil
	}
	return slices.DeleteFunc(oldestFirst(all.byToken), func(other *request) bool { return other == q || other.token > all.barrier })
}

// aim makes a request name its target by token. It returns all that it might have meant, the target first.
func (all *pending) aim(q *request, fits func(*request) bool) []*request {
	targets := slices.DeleteFunc(oldestFirst(all.byUserData[q.Args[0]]), func(other *request) bool { return !fits(other) })
	q.entry.Set(syscalls.SQEAddr, uint64(noToken))
	if len(targets) > 0 {
		q.entry.Set(syscalls.SQEAddr, uint64(targets[0].token))
	}
	return targets
}

func (r *Ring) aimAtPoll(_ Process, q *request) {
	const updatesUserData = 4
	targets := r.pending.aim(q, func(other *request) bool { return other.opcode == syscalls.OpPollAdd })
	if len(targets) > 0 && q.entry.Get(syscalls.SQELen)&updatesUserData != 0 {
		q.updates = targets[0]
		q.entry.Set(syscalls.SQEOff, uint64(q.updates.token))
	}
}

func (r *Ring) aimAtTimeout(_ Process, q *request) {
	const updatesLinked = 1 << 4
	wanted := syscalls.OpTimeout
	if q.entry.Get(syscalls.SQEOpFlags)&updatesLinked != 0 {
		wanted = syscalls.OpLinkTimeout
	}
	r.pending.aim(q, func(other *request) bool { return other.opcode == wanted })
}

// criteria says what to cancel. It is struct io_uring_sync_cancel_reg.
type criteria [64]byte

const (
	criteriaFlagsAt   = 12
	criteriaTimeoutAt = 16

	cancelAll        = 1 << 0
	cancelByFD       = 1 << 1
	cancelAny        = 1 << 2
	cancelByUserData = 1 << 4
	cancelByOpcode   = 1 << 5
)

func cancelsByUserData(flags uint64) bool {
	return flags&cancelByUserData != 0 || flags&(cancelByFD|cancelAny|cancelByOpcode) == 0
}

func (r *Ring) aimAtAny(_ Process, q *request) {
	flags := q.entry.Get(syscalls.SQEOpFlags)
	if !cancelsByUserData(flags) {
		return
	}
	targets := r.pending.aim(q, func(other *request) bool {
		return other.opcode != syscalls.OpCancel && (flags&cancelByFD == 0 || uint32(other.Args[0]) == uint32(q.entry.Get(syscalls.SQEFD))) &&
			(flags&cancelByOpcode == 0 || uint64(other.opcode) == q.entry.Get(syscalls.SQELen))
	})
	if flags&cancelAll != 0 && len(targets) > 1 {
		q.alsoEnds = targets[1:]
	}
}

// cancelOthers ends the targets that a cancel's one entry could not name.
func (q *request) cancelOthers(p Process, fd uint64) {
	if len(q.alsoEnds) == 0 {
		return
	}
	var c criteria
	le.PutUint32(c[criteriaFlagsAt:], cancelAll)
	le.PutUint64(c[criteriaTimeoutAt:], ^uint64(0))
	le.PutUint64(c[criteriaTimeoutAt+8:], ^uint64(0))
	q.cancelled = c.cancel(p, fd, q.alsoEnds)
	if q.cancelled < 0 {
		p.Warn("IORING_ASYNC_CANCEL_ALL has ended only one of the requests with its user_data; the rest need Linux 6.0")
	}
	q.cancelled, q.alsoEnds = max(q.cancelled, 0), nil
}

// cancel applies criteria to each target in turn, and returns what one call would for them all.
func (c criteria) cancel(p Process, fd uint64, targets []*request) int64 {
	all := le.Uint32(c[criteriaFlagsAt:])&cancelAll != 0
	var total int64
	for _, target := range slices.Concat(targets, []*request{{token: noToken}}) { // the last gives the result for no match
		le.PutUint64(c[:], uint64(target.token))
		result := registerCopy(p, fd, registerSyncCancel, c[:])
		if result == failure(unix.ENOENT) && target.token != noToken {
			continue
		} else if result < 0 || !all {
			return result
		}
		total += result
	}
	return total
}
