package trace

import "github.com/ttd/ttd/engine/internal/base"

// Surroundings are what the kernel knew of a process where its log begins, and no call in the log tells.
type Surroundings struct {
	Dir         string    // the working directory
	Arguments   base.Span // the memory that holds the command line
	Threads     []ThreadName
	Descriptors []OpenFile // all that are open
}

// ThreadName is what /proc shows as a thread's comm.
type ThreadName struct {
	TID  base.TID
	Name string
}

// OpenFile is what a descriptor is open on. Any of the texts may be empty.
type OpenFile struct {
	FD                int32
	Name, Local, Peer string // as /proc names it; a socket's addresses
}

func (s *Surroundings) fields(c *codec) {
	c.text(&s.Dir)
	number(c, &s.Arguments.Addr)
	number(c, &s.Arguments.Len)
	sequence(c, &s.Threads, func(t *ThreadName) {
		number(c, &t.TID)
		c.text(&t.Name)
	})
	sequence(c, &s.Descriptors, func(f *OpenFile) {
		number(c, &f.FD)
		c.text(&f.Name)
		c.text(&f.Local)
		c.text(&f.Peer)
	})
}

// AddSurroundings appends a Process chunk.
func (r Record) AddSurroundings(s *Surroundings) Record { return r.Add(Process, 0, marshal(nil, s)) }

// Surroundings decodes a Process chunk.
func (c Chunk) Surroundings() (s Surroundings) {
	_ = unmarshal(c.Data, &s) // the reader has checked it
	return s
}
