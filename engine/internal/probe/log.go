package probe

import (
	"sync/atomic"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/term"
)

// Tap is a breakpoint that logs some words, and does not stop unless its condition Asks.
type Tap struct {
	Breakpoint
	Words []*term.Term // at most MaxWords
}

// MaxWords is the most that one tap logs.
const MaxWords = 32

// Entry is one pass of a thread through a tap whose condition held.
type Entry struct {
	ID      int
	At      base.Position // just before the instruction
	TID     base.TID
	Words   []uint64
	Missing uint32 // has a bit for each word that has no value, and is zero
}

// Log is one pass over a stretch of an image. It has the moment From, and To only if that ends the image.
type Log struct {
	From, To base.Position
	// Taps is called as Set.Breakpoints is. Taps at one address log in their order here.
	Taps func([]Mapping) []Tap
	// Accept is as in a Set.
	Accept func(View, Hit) bool
	// Read is given the entries in order of time, and ends the pass by returning false.
	// An entry and its words are good until it returns.
	Read func(*Entry) bool
	// Look, if not nil, is shown the program at some entries before they are Read, in any order and on several
	// goroutines at once. Each costs a stop and takes one from Looks, until that is used up.
	Look  func(View, *Entry)
	Looks *atomic.Int64
	// Share, if set, is the progress to report at the start and at the end, where the pass is part of a larger job.
	Share [2]float64
}
