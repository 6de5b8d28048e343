package cursor

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// owner is the one thread or goroutine that a breakpoint is for. The zero value is everyone.
type owner struct {
	thread    engine.TID
	goroutine int64
}

var ownerClause = regexp.MustCompile(`^(.*[\w)\]>])\s+(thread|goroutine)(?:\s+(-?\w+))?$`)

// cutOwner reads the "thread TID" or "goroutine ID" that a location or place may end in.
func cutOwner(m inspect.Moment, text string) (subject string, o owner, err error) {
	text = strings.TrimSpace(text)
	parts := ownerClause.FindStringSubmatch(text)
	if parts == nil {
		return text, o, nil
	}
	id, err := strconv.ParseInt(parts[3], 10, 64)
	images := m.Recording.File.Images()
	hasThread := func(image engine.Image) bool {
		return slices.ContainsFunc(image.Threads, func(tid engine.TID) bool { return int64(tid) == id })
	}
	switch kind := parts[2]; {
	case ownerClause.MatchString(parts[1]):
		return "", o, errors.New("name only one thread or goroutine")
	case err != nil || id <= 0:
		return "", o, fmt.Errorf("`%s` needs an id after it; `%[1]ss` lists them", kind)
	case kind == "thread" && !slices.ContainsFunc(images, hasThread):
		return "", o, fmt.Errorf("the recording has no thread %d; `threads` lists those that are alive", id)
	case kind == "thread":
		return parts[1], owner{thread: engine.TID(id)}, nil
	case len(images) == 1 && !m.Program().IsGo():
		return "", o, errors.New("this is not a Go program, so it has no goroutines")
	}
	return parts[1], owner{goroutine: id}, nil
}

// narrow adds the owner to a test that is made anywhere.
func (o owner) narrow(test engine.Condition) engine.Condition {
	test.Thread, test.Ask = o.thread, test.Ask || o.goroutine != 0
	return test
}

// narrowAt does the same for one location. In most Go code the program can tell its goroutine with no stop.
func (o owner) narrowAt(program *symbols.Program, pc uint64, test engine.Condition) engine.Condition {
	if o.goroutine == 0 {
		return o.narrow(test)
	}
	id, ok := program.GoroutineIDAt(pc)
	if !ok {
		return o.narrow(test)
	}
	operand := engine.Operand{Register: engine.Register(id.Register), InMemory: true, Offset: id.Offset, Size: id.Size}
	test.When = append(slices.Clip(test.When), engine.Comparison{Operand: operand, Relation: engine.Equal, Constant: uint64(o.goroutine)})
	return test
}

// runsOn reports whether the owner is a thread, or the goroutine that it runs.
func (o owner) runsOn(m inspect.Moment, tid engine.TID) bool {
	if o.goroutine != 0 {
		return m.Program().GoroutineID(inspect.ThreadOf(m.View(), tid)) == o.goroutine
	}
	return o.thread == 0 || o.thread == tid
}

// IsConditional reports whether Holds can be false.
func (b *Breakpoint) IsConditional() bool { return b.Condition != nil || b.owner != owner{} }
