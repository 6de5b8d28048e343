package syscalls

import (
	"fmt"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// arg is everything that the table knows about one argument. Its functions get the argument's index.
type arg struct {
	show   format
	role   role
	note   func(n *noter, at int)
	plan   func(p *planner, at int)
	sent   func(r reader, args [6]uint64, at int, result uint64) []base.Span
	data   dataFunc // for what is not sent
	path   func(p *printer) Path
	writes string    // what plan covers, for the manual
	filled condition // when a structure is overwritten, if it ever is

	timeUnit time.Duration // of a relative timeout
	field    Field         // that holds it, in an operation of io_uring

	fastOut  *FastOut  // plan as plain data, where that is possible
	fastNote *FastNote // likewise note
}

type role uint16

const (
	isDescriptor role = 1 << iota
	isDirectory       // that the path after it is relative to
	mayBlock          // the call waits only if this descriptor can block
	isTarget
	isSource
	isSourceOffset
	isClosed
	isOpenFlags
	isSent // a pointer to as many sent bytes as the result says
	isMask // leads to the signal mask for as long as the call waits, unless it is null
	selects
	holdsTimeout // a structure that may point to a relative timeout
)

func (a arg) is(r role) arg { a.role |= r; return a }

// Arguments passed by value.
var (
	integer  = arg{show: showInt}
	unsigned = arg{show: showUnsigned}
	long     = arg{show: showLong}
	size     = arg{show: showSize}
	hex      = arg{show: showHex}
	pointer  = arg{show: showPointer}
	mode     = arg{show: showOctal}
	signal   = arg{show: showSignal}
	millis   = integer.limiting(time.Millisecond)
	request  = arg{show: showRequest, role: selects}

	fd       = arg{show: showFD, role: isDescriptor}
	dirFD    = arg{show: showDirFD, role: isDescriptor | isDirectory}
	streamFD = fd.is(mayBlock)
	sinkFD   = fd.is(mayBlock | isTarget)
	targetFD = fd.is(isTarget)
	sourceFD = fd.is(isSource)
)

// Arguments that point to input.
var (
	str = arg{
		show:     func(p *printer, addr uint64) { p.cString(addr, maxPath) },
		note:     func(n *noter, at int) { n.addString(n.args[at], maxPath) },
		path:     filePath,
		fastNote: &FastNote{},
	}
	// plainStr is a string that is no path.
	plainStr = str.naming(nil)
	argv     = arg{show: showArgv, note: noteArgv}
	timeout  = in(timespec).limiting(time.Nanosecond)

	// sentData is followed by its length.
	sentData = arg{
		role: isSent,
		show: func(p *printer, addr uint64) { p.data(addr, amount(p.result), p.next()) },
		sent: func(_ reader, args [6]uint64, at int, result uint64) []base.Span {
			if args[at] == 0 { // /dev/null takes any pointer
				return nil
			}
			return []base.Span{span(args[at], result)}
		},
	}
	// sentVector is followed by its number of elements.
	sentVector = arg{
		show: showVector,
		note: noteVector,
		sent: func(r reader, args [6]uint64, at int, result uint64) []base.Span {
			return FirstBytes(r.iovecs(args[at], uint64(uint32(args[at+1]))), result)
		},
	}
	// inData is followed by its length, and is not output of the program.
	inData = arg{
		show: func(p *printer, addr uint64) { p.data(addr, p.next(), p.next()) },
		note: func(n *noter, at int) { n.add(n.args[at], min(n.args[at+1], NoteLimit)) },
		data: allBytes(0),
	}
)

func noteVector(n *noter, at int) { n.addIovecs(n.args[at], uint64(uint32(n.args[at+1]))) }

// in points to a structure that the kernel reads.
func in(s shape) arg {
	return arg{
		show: func(p *printer, addr uint64) {
			if p.overwritten(addr) {
				showPointer(p, addr)
			} else {
				s.at(p, addr)
			}
		},
		note:     func(n *noter, at int) { n.add(n.args[at], s.size) },
		fastNote: &FastNote{Size: uint32(s.size)},
	}
}

// out points to a structure that the kernel fills on success.
func out(s shape) arg {
	a := outIf(succeeded, s)
	a.fastOut = &FastOut{Size: uint32(s.size), CapArg: -1}
	return a
}

// outIf points to a structure that the kernel fills for some results.
func outIf(when condition, s shape) arg {
	a := planned(s, Buffer{wrote: whole(when)})
	a.show, a.filled = s.atIf(when), when
	return a
}

// inOut points to a structure that the kernel reads, and for some results writes back.
func inOut(when condition, s shape) arg {
	return changed(s, Buffer{In: true, wrote: whole(when)})
}

// changed points to a structure that is shown whatever the result, and written as b says.
func changed(s shape, b Buffer) arg {
	a := planned(s, b)
	a.show, a.note = s.at, in(s).note
	return a
}

func planned(s shape, b Buffer) arg {
	return arg{
		show:   showPointer,
		plan:   func(p *planner, at int) { p.arg(at, s.size, b) },
		writes: fmt.Sprintf("%d bytes", s.size),
	}
}

// custom points to output that needs code of its own.
func custom(writes string, plan func(p *planner, at int)) arg {
	return arg{show: showPointer, plan: plan, writes: writes}
}

func (a arg) shown(f format) arg { a.show = f; return a }

func (a arg) noted(f func(n *noter, at int)) arg { a.note = f; return a }

// outBytes points to a buffer whose size is argument sizeAt, of which the result counts the bytes written.
func outBytes(sizeAt int) arg { return countedBytes(sizeAt, func(*planner) bool { return false }) }

// countedBytes is outBytes for a call that sometimes skips bytes that it counts.
func countedBytes(sizeAt int, skips func(*planner) bool) arg {
	wrote := perResult(1)
	return arg{
		show: func(p *printer, addr uint64) {
			n := min(amount(p.result), p.args[sizeAt])
			if !p.succeeded() || n == 0 && p.result > 0 {
				showPointer(p, addr)
				return
			}
			p.data(addr, n, n)
		},
		plan: func(p *planner, at int) {
			p.arg(at, min(p.args[sizeAt], maxIO), Buffer{In: skips(p), wrote: wrote})
		},
		data:    resultBytes(0, sizeAt),
		writes:  "*result* bytes",
		fastOut: &FastOut{Size: 1, PerResult: true, CapArg: sizeAt},
	}
}

// outArray points to as many elements as the int in argument countAt, of which the result counts those written.
func outArray(s shape, countAt int) arg {
	wrote := perResult(s.size)
	return arg{
		show: func(p *printer, addr uint64) {
			if !p.succeeded() {
				showPointer(p, addr)
				return
			}
			p.array(s, addr, min(amount(p.result), count(p.args[countAt])))
		},
		plan: func(p *planner, at int) {
			p.arg(at, min(count(p.args[countAt]), maxIO/s.size)*s.size, Buffer{wrote: wrote})
		},
		writes:  fmt.Sprintf("*result* × %d bytes", s.size),
		fastOut: &FastOut{Size: uint32(s.size), PerResult: true, CapArg: countAt},
	}
}

// inArray points to as many elements as the next argument says.
func inArray(s shape) arg {
	return arg{
		show: func(p *printer, addr uint64) { p.array(s, addr, count(p.next())) },
		note: func(n *noter, at int) { n.add(n.args[at], min(count(n.args[at+1]), maxElements)*s.size) },
	}
}

// outSized points to as many bytes as argument sizeAt says, up to limit, all written on success.
func outSized(sizeAt int, limit uint64) arg {
	return custom(fmt.Sprintf("as many bytes as argument %d says", sizeAt+1), func(p *planner, at int) {
		p.arg(at, min(uint64(uint32(p.args[sizeAt])), limit), Buffer{In: true, wrote: whole(succeeded)})
	})
}

// maxCompared bounds the memory that is copied to find out what a call changed.
const maxCompared = 64 << 20

// outCompared points to output of irregular shape, no longer than length says.
func outCompared(length func(p *planner, at int) uint64) arg {
	return custom("the bytes that change", func(p *planner, at int) {
		p.compared(p.arg(at, min(length(p, at), maxCompared), Buffer{}))
	})
}

// Lengths for outCompared.
func upTo(n uint64) func(*planner, int) uint64 { return func(*planner, int) uint64 { return n } }
func nextArg(p *planner, at int) uint64        { return p.args[at+1] }

// outVector is an array of struct iovec to fill, followed by its number of elements.
var outVector = custom("*result* bytes, through the iovecs", func(p *planner, at int) {
	if n := uint64(uint32(p.args[at+1])); n <= maxIovecs {
		p.scatter(p.arg(at, n*iovecSize, Buffer{In: true}), false, (*report).amount)
	}
}).shown(showVector).noted(noteVector).holding(vectorData)
