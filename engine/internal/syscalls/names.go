package syscalls

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type constant struct {
	name  string
	value uint64
}

// constants is a list of C names with their values.
type constants []constant

// allConstants lets a test compare every name with the C headers.
var allConstants []constants

// parseConstants reads a list like a C enum's: a name without "=value" follows on from the one before.
func parseConstants(prefix, list string, value uint64, next func(uint64) uint64) constants {
	var cs constants
	for word := range strings.FieldsSeq(list) {
		name, given, ok := strings.Cut(word, "=")
		if ok {
			value, _ = strconv.ParseUint(given, 0, 64)
		}
		cs = append(cs, constant{prefix + name, value})
		value = next(value)
	}
	allConstants = append(allConstants, cs)
	return cs
}

// values counts up from 0.
func values(prefix, list string) constants {
	return parseConstants(prefix, list, 0, func(v uint64) uint64 { return v + 1 })
}

// bits doubles from 1.
func bits(prefix, list string) constants {
	return parseConstants(prefix, list, 1, func(v uint64) uint64 { return v << 1 })
}

func (cs constants) name(v uint64) string {
	for _, c := range cs {
		if c.value == v {
			return c.name
		}
	}
	return ""
}

// enum is an int that has one of the values.
func enum(prefix, list string) arg { return arg{show: values(prefix, list).showOne} }

// flags is an int that has any of the bits.
func flags(prefix, list string) arg { return arg{show: bits(prefix, list).showSet} }

// mixed is an int with a value in the masked bits and flags in the others.
func mixed(mask uint64, value arg, others constants) arg {
	return arg{show: func(p *printer, v uint64) {
		value.show(p, v&mask)
		if rest := uint64(uint32(v)) &^ mask; rest != 0 {
			p.put("|")
			others.showSet(p, rest)
		}
	}}
}

func (cs constants) showOne(p *printer, v uint64) {
	if name := cs.name(uint64(uint32(v))); name != "" {
		p.put(name)
		return
	}
	showInt(p, v)
}

func (cs constants) showSet(p *printer, v uint64) { cs.showWideSet(p, uint64(uint32(v))) }

func (cs constants) showWideSet(p *printer, v uint64) {
	start := len(p.text)
	for _, c := range cs {
		if v == 0 && c.value == 0 && len(p.text) == start || c.value != 0 && v&c.value == c.value {
			p.put(c.name)
			p.put("|")
			v &^= c.value
		}
	}
	if v != 0 || len(p.text) == start {
		showHex(p, v)
	} else {
		p.text = p.text[:len(p.text)-1]
	}
}

// Errors that only a tracer sees: the kernel converts them to a restart or EINTR.
const (
	restartSys    = 512
	restartNoIntr = 513
	restartNoHand = 514
	restartBlock  = 516

	maxErrno = 4095
)

var restarts = map[int64]struct{ name, meaning string }{
	-restartSys:    {"ERESTARTSYS", "interrupted; restarts unless a handler lacks SA_RESTART"},
	-restartNoIntr: {"ERESTARTNOINTR", "interrupted; restarts"},
	-restartNoHand: {"ERESTARTNOHAND", "interrupted; restarts unless a handler runs"},
	-restartBlock:  {"ERESTART_RESTARTBLOCK", "interrupted; resumes unless a handler runs"},
}

// NoResult stands for the result of a call that never returned. It is no success, and has no name.
const NoResult = -maxErrno

// ErrnoName returns the name of the error in a result, or "" for a success.
func ErrnoName(result int64) string {
	if succeeded(result) || result == NoResult {
		return ""
	}
	if result == -int64(unix.EOPNOTSUPP) { // x/sys prefers its alias ENOTSUP
		return "EOPNOTSUPP"
	}
	if name := unix.ErrnoName(unix.Errno(-result)); name != "" {
		return name
	}
	if restart, ok := restarts[result]; ok {
		return restart.name
	}
	return "E" + strconv.Itoa(int(-result))
}

func errorText(result int64) string {
	if result == NoResult {
		return "?"
	}
	if restart, ok := restarts[result]; ok {
		return "? " + restart.name + " (" + restart.meaning + ")"
	}
	meaning := unix.Errno(-result).Error()
	return "-1 " + ErrnoName(result) + " (" + strings.ToUpper(meaning[:1]) + meaning[1:] + ")"
}
