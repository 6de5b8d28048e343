package events

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine"
)

// candidate is the event that a scan has come to. Its parts are decoded when a term first needs them.
type candidate struct {
	engine.Event
	decoded

	ctx       context.Context
	recording *Recording
	err       error // the first that a term met
	matcher   matcher
	lives     map[life]*openFile
}

type decoded struct {
	text    string
	data    *io.SectionReader
	source  engine.DataSource
	hasData bool
}

func (r *Recording) newCandidate(ctx context.Context) *candidate {
	return &candidate{ctx: ctx, recording: r, lives: map[life]*openFile{}}
}

func (c *candidate) moveTo(event engine.Event) { c.Event, c.decoded = event, decoded{} }

// consult runs use on the catalog, once that covers an event.
func (c *candidate) consult(through engine.EventNumber, use func(*Catalog)) {
	catalog := c.recording.Catalog
	c.err = cmp.Or(c.err, catalog.covering(c.ctx, through, func() { use(catalog) }))
}

// textWith shows the event, with each descriptor's name in some form.
func (c *candidate) textWith(form func(fileName) string) string {
	return c.Text(func(fd int32) string {
		var name fileName
		c.consult(c.Position.Event, func(catalog *Catalog) { name = catalog.argument(c.Event, fd).name(c.Position.Event) })
		return form(name)
	})
}

func (c *candidate) fullText() string {
	if c.text == "" {
		c.text = c.textWith(fileName.String)
	}
	return c.text
}

// holds looks in the text, and in the data if that is whole.
func (c *candidate) holds(p *pattern) bool {
	if _, found := c.matcher.findText(p, c.fullText()); found {
		return true
	}
	if !c.hasData {
		c.data, c.source = c.Data()
		c.hasData = true
	}
	if c.data == nil || c.source != engine.InLog {
		return false
	}
	_, found := c.matcher.findIn(c.ctx, p, c.data)
	return found
}

// settle makes some data count as the whole.
func (c *candidate) settle(data *io.SectionReader) {
	c.data, c.source, c.hasData = data, engine.InLog, true
}

// withFiles runs use on the catalog, unless that has given up on descriptors by this event.
func (c *candidate) withFiles(use func(*Catalog)) {
	var fullAt engine.EventNumber
	c.consult(c.Position.Event, func(catalog *Catalog) {
		if catalog.files.covers(c.Position.Event + 1) {
			use(catalog)
		} else {
			fullAt = catalog.files.fullAt
		}
	})
	if fullAt != 0 && c.err == nil {
		c.err = fmt.Errorf("too many descriptors were opened to follow them past event %d; `ttd trim` can make a recording that starts later", fullAt)
	}
}

// anyFile reports whether a test holds for a file that the call takes or makes.
func (c *candidate) anyFile(test func(*openFile) bool) (found bool) {
	taken, effects := c.Descriptors(), c.Effects()
	if len(taken)+len(effects) == 0 {
		return false
	}
	c.withFiles(func(catalog *Catalog) {
		found = slices.ContainsFunc(taken, func(fd int32) bool { return test(catalog.argument(c.Event, fd)) }) ||
			slices.ContainsFunc(effects, func(e engine.DescriptorEffect) bool { return !e.Closed && test(catalog.made(c.Event, e.FD)) })
	})
	return found
}

func pathKey(value string) (func(*candidate) bool, error) {
	wanted := literal(value)
	return func(c *candidate) bool {
		holds := func(name string) bool {
			_, found := c.matcher.findText(wanted, name)
			return found
		}
		for _, p := range c.Paths() {
			name := p.Name
			if !p.Address && !holds(name) {
				c.withFiles(func(catalog *Catalog) { name = catalog.files.resolve(c.Event, p.Under, p.Name) })
			}
			if holds(name) {
				return true
			}
		}
		return c.anyFile(func(f *openFile) bool { return holds(f.name(c.Position.Event + 1).String()) })
	}, nil
}

// life names an open file by a descriptor that an event takes or makes.
type life struct {
	fd    int32
	event engine.EventNumber
}

func (l life) String() string { return fmt.Sprintf("%d@%d", l.fd, l.event) }

func lifeKey(value string) (func(*candidate) bool, error) {
	var l life
	if _, err := fmt.Sscanf(value, "%d@%d", &l.fd, &l.event); err != nil || l.String() != value || l.fd < 0 {
		return nil, fmt.Errorf("needs a descriptor and an event, such as 7@120, not %q", value)
	}
	return func(c *candidate) bool {
		wanted := c.fileOf(l)
		return wanted != nil && c.anyFile(func(f *openFile) bool { return f == wanted })
	}, nil
}

func (c *candidate) fileOf(l life) *openFile {
	file, known := c.lives[l]
	if known {
		return file
	}
	event, err := c.recording.File.Event(l.event)
	if err == nil {
		opens := slices.ContainsFunc(event.Effects(), func(e engine.DescriptorEffect) bool { return e.FD == l.fd && !e.Closed })
		c.consult(l.event, func(catalog *Catalog) {
			file = catalog.argument(event, l.fd)
			if opens {
				file = catalog.made(event, l.fd)
			}
		})
	}
	if err == nil && file == nil {
		err = fmt.Errorf("descriptor %d is not known to be open at event %d", l.fd, l.event)
	}
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("life:%v: %w", l, err)
	}
	c.lives[l] = file
	return file
}

// lifeQuery returns the query for the life of the descriptor that an event is about, if it is about any.
func lifeQuery(e engine.Event) string {
	fds := e.Descriptors()
	if number, _ := e.Syscall(); number == syscall.SYS_EPOLL_CTL {
		slices.Reverse(fds)
	}
	if effects := e.Effects(); len(effects) > 0 && !effects[0].Closed {
		fds = []int32{effects[0].FD}
	}
	if len(fds) == 0 {
		return ""
	}
	return "life:" + life{fds[0], e.Position.Event}.String()
}
