package events

import (
	"bytes"
	"context"
	"path"
	"slices"
	"sort"
	"strings"
	"syscall"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// Catalog is what one pass over the events has learnt so far: what descriptors were open on, what threads were called,
// and where the output is. The pass goes only as far as it has been asked about.
type Catalog struct {
	recording *Recording
	lock      *semaphore.Weighted // guards the rest
	through   engine.EventNumber  // the last event read
	begun     bool

	files   fileTables
	threads threadNames
	output  []eventRun
	names   map[string]bool // of the events
	called  [1 << 16]bool   // the calls that are among those, by number

	// A call that blocks is logged when it returns, by when another thread may have closed its descriptor.
	blockedAt   map[engine.TID]engine.EventNumber
	filesChange engine.EventNumber                        // the latest event that changed a descriptor
	began       map[engine.EventNumber]engine.EventNumber // of the calls to which that happened
}

func newCatalog(r *Recording) *Catalog {
	return &Catalog{
		recording: r, lock: semaphore.NewWeighted(1), threads: threadNames{}, names: map[string]bool{},
		files:     fileTables{byProcess: map[engine.TID]history[*fileTable]{}},
		blockedAt: map[engine.TID]engine.EventNumber{}, began: map[engine.EventNumber]engine.EventNumber{},
	}
}

// eventRun is a range of events in which output is dense.
type eventRun struct{ first, last engine.EventNumber }

const outputGap = 256

// covering runs use with the lock held, once the catalog covers an event.
func (c *Catalog) covering(ctx context.Context, through engine.EventNumber, use func()) error {
	if !c.lock.TryAcquire(1) {
		if err := c.lock.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	defer c.lock.Release(1)
	if c.through < through {
		if err := c.read(ctx, through); err != nil {
			return err
		}
	}
	use()
	return nil
}

func (c *Catalog) read(ctx context.Context, through engine.EventNumber) error {
	const ahead = 4096 // so that a list read forwards does not start the pass again for each row
	if !c.begun {
		c.begun = true
		for _, image := range c.recording.File.Images() {
			if image.Resumed {
				c.addSurroundings(image, image.Start.Event-1)
			}
		}
	}
	for event, err := range c.recording.Events(ctx, engine.EventRange{From: c.through + 1, Unfinished: true}) {
		if err != nil && c.through < through {
			return err
		}
		if n := event.Position.Event; err != nil || n > through && n-through > ahead {
			break
		}
		c.add(event)
	}
	c.through = max(c.through, through)
	return nil
}

func (c *Catalog) add(event engine.Event) {
	c.through = event.Position.Event
	if number, isCall := event.Syscall(); !isCall || !c.called[uint16(number)] {
		c.names[event.Name()] = true
		c.called[uint16(number)] = c.called[uint16(number)] || isCall
	}
	switch {
	case event.Kind == engine.SyscallEvent:
		c.addCall(event)
	case event.Kind == engine.ExecEvent:
		c.addSurroundings(c.recording.Image(event.Position.Image), c.through)
	case event.Blocks():
		c.blockedAt[event.TID] = c.through
	}
}

func (c *Catalog) addSurroundings(image engine.Image, after engine.EventNumber) {
	s, _ := c.recording.File.Surroundings(image.ID) // the pass reports damage when it gets there
	if s != nil {
		c.files.begin(image.PID, after, s)
		for _, t := range s.Threads {
			c.threads.set(t.TID, after, t.Name)
		}
	} else if info := c.recording.File.Info(); image.Parent == 0 && !image.Resumed && len(info.Command) > 0 {
		c.files.begin(image.PID, after, &engine.Surroundings{Dir: info.Dir})
		c.threads.set(image.PID, after, path.Base(info.Command[0]))
	}
}

func (c *Catalog) addCall(event engine.Event) {
	n := event.Position.Event
	if stream, _ := event.Output(); stream != 0 {
		if last := len(c.output) - 1; last >= 0 && n-c.output[last].last <= outputGap {
			c.output[last].last = n
		} else {
			c.output = append(c.output, eventRun{n, n})
		}
	}
	c.noteWait(event)
	for _, child := range event.Children() {
		name, _ := c.threads[event.TID].before(n)
		c.threads.set(child.TID, n, name)
		if child.PID != event.PID {
			c.files.fork(event.PID, child.PID, n)
		}
	}
	if c.files.apply(event) {
		c.filesChange = n
	}
	if number, _ := event.Syscall(); number <= execveat && specialCalls[number] != nil && event.Error() == "" {
		specialCalls[number](c, event)
	}
}

// execveat is the highest number of a special call.
const execveat = 322

// specialCalls follow the calls that change a working directory or a thread's name.
var specialCalls = [execveat + 1]func(*Catalog, engine.Event){
	syscall.SYS_CHDIR: (*Catalog).addChdir, syscall.SYS_FCHDIR: (*Catalog).addChdir,
	syscall.SYS_EXECVE: (*Catalog).addExec, execveat: (*Catalog).addExec,
	syscall.SYS_PRCTL: (*Catalog).addPrctl, syscall.SYS_WRITE: (*Catalog).addWrite,
}

func (c *Catalog) addChdir(event engine.Event) { c.files.changeDirectory(event) }

func (c *Catalog) addExec(event engine.Event) {
	for _, p := range event.Paths() {
		c.threads.set(event.PID, event.Position.Event, path.Base(p.Name))
	}
}

func (c *Catalog) addPrctl(event engine.Event) {
	if name, ok := event.NewName(); ok {
		c.threads.set(event.TID, event.Position.Event, name)
	}
}

func (c *Catalog) addWrite(event engine.Event) {
	if !c.files.namesThreads {
		return
	}
	n := event.Position.Event
	for _, fd := range event.Descriptors() {
		c.threads.written(event, c.files.file(event.PID, fd, n).name(n).text)
	}
}

func (c *Catalog) noteWait(event engine.Event) {
	began, waited := event.Submitted()
	if !waited {
		began, waited = c.blockedAt[event.TID]
		delete(c.blockedAt, event.TID)
	}
	if !waited {
		return
	}
	n := event.Position.Event
	changed := func(fd int32) bool { return c.files.file(event.PID, fd, began) != c.files.file(event.PID, fd, n) }
	if c.filesChange >= began && slices.ContainsFunc(event.Descriptors(), changed) {
		c.began[n] = began
	}
}

// argument returns what one of a call's descriptors is open on. The lock must be held, as for the next.
func (c *Catalog) argument(event engine.Event, fd int32) *openFile {
	n := event.Position.Event
	if began, changed := c.began[n]; changed {
		n = began
	}
	return c.files.file(event.PID, fd, n)
}

// made returns what a descriptor is open on once a call has had its effect on it.
func (c *Catalog) made(event engine.Event, fd int32) *openFile {
	return c.files.file(event.PID, fd, event.Position.Event+1)
}

// OutputLine is a line that the program printed.
type OutputLine struct {
	Position engine.Position // of the event that began it
	Offset   int             // of its first byte, in what that event wrote
	Stream   int             // 1 or 2
	Text     string          // with no line end
}

// printed is the output of one event.
type printed struct {
	position engine.Position
	stream   int
	data     []byte
	size     int // of all that it wrote, of which data is the end
}

const maxLineLength = 2048

// Output returns the last lines, at most limit, that all processes had printed before a position.
func (c *Catalog) Output(ctx context.Context, before engine.Position, limit int) ([]OutputLine, error) {
	return WhileOpen(ctx, c.recording, func(ctx context.Context) ([]OutputLine, error) {
		var runs []eventRun
		err := c.covering(ctx, before.Event, func() {
			runs = slices.Clone(c.output[:sort.Search(len(c.output), func(n int) bool { return c.output[n].first >= before.Event })])
		})
		if err != nil || limit <= 0 {
			return nil, err
		}
		pieces, err := c.lastOutput(ctx, runs, before.Event, limit)
		lines := splitLines(pieces)
		return lines[max(len(lines)-limit, 0):], err
	})
}

// lastOutput returns enough of the output before an event to fill some lines, newest first.
func (c *Catalog) lastOutput(ctx context.Context, runs []eventRun, before engine.EventNumber, lines int) ([]printed, error) {
	var pieces []printed
	budget := (lines + 1) * maxLineLength
	for _, run := range slices.Backward(runs) {
		for event, err := range c.recording.Events(ctx, engine.EventRange{From: min(run.last, before-1), Backward: true}) {
			if err != nil {
				return nil, err
			}
			if event.Position.Event < run.first {
				break
			}
			if stream, data := event.Output(); stream != 0 {
				size := len(data)
				data = bytes.Clone(data[max(size-budget, 0):])
				pieces = append(pieces, printed{event.Position, stream, data, size})
				lines, budget = lines-bytes.Count(data, []byte{'\n'}), budget-len(data)
				if lines < 0 || budget <= 0 {
					return pieces, nil
				}
			}
		}
	}
	return pieces, nil
}

// splitLines takes pieces newest first. A line ends at a line end, at a change of stream, or when it is too long.
func splitLines(pieces []printed) []OutputLine {
	var lines []OutputLine
	open := false
	for _, piece := range slices.Backward(pieces) {
		for data := piece.data; len(data) > 0; {
			if last := len(lines) - 1; !open || lines[last].Stream != piece.stream || len(lines[last].Text) == maxLineLength {
				lines = append(lines, OutputLine{Position: piece.position, Offset: piece.size - len(data), Stream: piece.stream})
			}
			line := &lines[len(lines)-1]
			text, _, ended := bytes.Cut(data[:min(len(data), maxLineLength-len(line.Text))], []byte{'\n'})
			line.Text += string(text)
			data, open = data[len(text):], !ended
			if ended {
				data = data[1:]
			}
		}
	}
	for n := range lines {
		lines[n].Text = spelling.Escape(strings.ReplaceAll(strings.TrimSuffix(lines[n].Text, "\r"), "\t", "    "))
	}
	return lines
}
