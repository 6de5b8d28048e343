package calls

import (
	"go/token"
	"slices"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// site is a routine whose calls are followed.
type site struct {
	*symbols.Routine
	branches []engine.Branch
	key      *engine.Term // at Body
	caller   *engine.Term // the return address, at Body
	filter   filter
	result   func() (*symbols.Result, error)
	routes   map[engine.Addr]*route // by return address
}

var stackPointer = &symbols.Formula{Kind: symbols.FormulaRegister, Number: uint64(symbols.RSP)}

// newSite returns nil if the routine's frame cannot be found.
func newSite(r *symbols.Routine) *site {
	cfa := r.CFAAt(r.Body)
	if cfa == nil {
		return nil
	}
	s := &site{Routine: r, branches: branchesOf(r), routes: map[engine.Addr]*route{}}
	s.key, s.caller = inspect.TermOf(r.Key(cfa)), inspect.TermOf(cfa).Plus(-8).Word()
	s.result = sync.OnceValues(func() (*symbols.Result, error) {
		if r.Inlined {
			return nil, errInlined
		}
		return r.Program().ResultOf(r.Entry)
	})
	return s
}

func branchesOf(r *symbols.Routine) (all []engine.Branch) {
	for _, part := range r.Ranges {
		all = append(all, engine.Branches(r.Program().Code(part), engine.Addr(part.Start))...)
	}
	return all
}

// keyAt returns the key of the routine's frame for a thread at one of its addresses, or nil.
func keyAt(r *symbols.Routine, pc engine.Addr) *engine.Term {
	return inspect.TermOf(r.Key(r.CFAAt(uint64(pc))))
}

func equals(t *engine.Term, n uint64) *engine.Term { return t.Do(token.EQL, engine.ConstantTerm(n)) }

// leaves reports whether a branch may be a tail call.
func (s *site) leaves(b engine.Branch) bool {
	return !b.Call && !b.Return && !s.Contains(uint64(b.Target))
}

// mayReturn is false for a routine that only throws or exits. What follows a call of it is often a landing pad.
func (s *site) mayReturn() bool {
	return len(s.branches) == 0 || slices.ContainsFunc(s.branches, func(b engine.Branch) bool { return b.Return || s.leaves(b) })
}

// loops returns the jumps by which a thread may come to Body again within one call.
func (s *site) loops() []engine.Branch {
	return slices.DeleteFunc(slices.Clone(s.branches), func(b engine.Branch) bool { return b.Call || uint64(b.Target) != s.Body })
}

// route is the ways in which the calls of a site that have one return address can end.
type route struct {
	*site
	back  engine.Addr
	exits []exit
}

// exit ends the call whose key it finds.
type exit struct {
	pc      engine.Addr
	key     *engine.Term
	returns bool // else the call is known to have been unwound
	// The next call shows all that this does, so it is needless where the starts of calls are tapped.
	implied bool
}

func (s *site) route(back engine.Addr) *route {
	if s.routes[back] == nil {
		s.routes[back] = &route{s, back, s.exits(back)}
	}
	return s.routes[back]
}

func (s *site) exits(back engine.Addr) (all []exit) {
	outside, host := inspect.TermOf(s.Key(stackPointer)), s.Host()
	if s.Inlined || s.mayReturn() {
		all = append(all, exit{pc: back, key: outside, returns: true})
	}
	if s.Inlined {
		// As for finish, it is over at the next statement outside it.
		for _, row := range s.Program().Statements(host.Entry) {
			if key := keyAt(host, engine.Addr(row.Start)); key != nil && !s.Contains(row.Start) && row.Start != host.Entry {
				all = append(all, exit{pc: engine.Addr(row.Start), key: key, returns: true})
			}
		}
	}
	if caller := s.Program().RoutineAt(uint64(back-1), 0); caller != nil {
		for _, b := range branchesOf(caller.Host()) {
			if b.Call && b.Next == back {
				direct := !s.Inlined && uint64(b.Target) == s.Entry && !slices.ContainsFunc(s.branches, s.leaves)
				all = append(all, exit{pc: b.PC, key: outside, implied: direct})
			} else if !b.Call && !b.Return && (b.Target == back || b.Target == 0) {
				all = append(all, exit{pc: b.PC, key: outside})
			}
		}
	}
	return all
}
