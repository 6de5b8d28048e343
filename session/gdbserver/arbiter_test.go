package gdbserver

// Where ttd and gdb differ, these find out which is right.

import (
	"bytes"
	"debug/elf"
	"fmt"
	"net"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
)

// scrambler changes, while it is on, the registers that no call preserves. A caller's variable cannot depend on them.
type scrambler struct {
	net.Conn
	on, asked atomic.Bool
}

func (s *scrambler) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.asked.Store(bytes.Contains(p[:n], []byte("$g#")))
	return n, err
}

func (s *scrambler) Write(p []byte) (int, error) {
	if !s.on.Load() || !s.asked.Load() {
		return s.Conn.Write(p)
	}
	p, at := slices.Clone(p), 1 // gdb does not check the sum on a reliable link
	for _, f := range features(nil) {
		for _, r := range f.registers {
			if scratchRegister.MatchString(r.name) {
				copy(p[at:], strings.Repeat("5b", r.size))
			}
			at += 2 * r.size
		}
	}
	return s.Conn.Write(p)
}

var scratchRegister = regexp.MustCompile(`^(r[acd]x|r[sd]i|r[89]|r1[01]|xmm\d|xmm1[0-5])$`)

// fromScratch reports whether gdb takes a caller's value from what a callee has left in a register.
func (c *comparison) fromScratch(expression, value string) bool {
	if !c.isCaller() {
		return false
	}
	if c.scrambled == nil {
		c.link.on.Store(true)
		c.scrambled = c.ask()
		c.link.on.Store(false)
	}
	return c.index < len(c.scrambled) && c.scrambled[c.index].PC == c.frame.PC && c.scrambled[c.index].leaf(expression) != value
}

func (f gdbFrame) leaf(expression string) string {
	for _, v := range f.Variables {
		if value, ok := v.Leaves[expression]; ok {
			return value
		}
	}
	return ""
}

// isPointee reports whether gdb has a value in a variable of a function that this one is inlined in, but does not
// reach it through a synthetic pointer.
func (c *comparison) isPointee(value string) bool {
	for i := c.index; c.theirs[i].Inlined && i+1 < len(c.theirs); i++ {
		for _, v := range c.theirs[i+1].Variables {
			for _, leaf := range v.Leaves {
				if sameNumber(value, leaf) {
					return true
				}
			}
		}
	}
	return false
}

func (c *comparison) sameAddress(a, b string) bool {
	first, err := c.session.Evaluate(c.Context(), "'"+a+"'")
	second, _ := c.session.Evaluate(c.Context(), "'"+b+"'")
	return err == nil && first.Value == second.Value
}

// addr2lineAgrees reports whether binutils puts the frame on the line that ttd does.
func (c *comparison) addr2lineAgrees() bool {
	f := c.frame
	mappings, err := c.session.Mappings(c.Context())
	must(c.T, err)
	first := mappings[slices.IndexFunc(mappings, func(m session.Mapping) bool { return m.Name == f.Module })]
	file, err := elf.Open(f.Module)
	must(c.T, err)
	defer file.Close()
	address := f.PC
	if file.Type == elf.ET_DYN {
		address -= uint64(first.Start)
	}
	if c.isCaller() {
		address--
	}
	text, err := exec.Command(fixture.Need(c.T, "addr2line"), "-s", "-e", f.Module, fmt.Sprintf("%#x", address)).Output()
	must(c.T, err)
	return strings.Fields(string(text))[0] == fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
}

func (c *comparison) isCaller() bool {
	return slices.ContainsFunc(c.theirs[:c.index], func(f gdbFrame) bool { return !f.Inlined })
}

// wasPassed goes back to the call that made the frame, and reports whether a value was in an argument's register.
func (c *comparison) wasPassed(value string) bool {
	holder := c.index + slices.IndexFunc(c.theirs[c.index:], func(f gdbFrame) bool { return !f.Inlined })
	if _, known := c.passed[holder]; !known {
		c.passed[holder] = c.registersAtCall(holder)
	}
	r := c.passed[holder]
	return slices.ContainsFunc([]uint64{r.Rdi, r.Rsi, r.Rdx, r.Rcx, r.R8, r.R9}, func(n uint64) bool {
		widths := []string{strconv.FormatUint(n, 10), fmt.Sprint(int64(n)), fmt.Sprint(uint32(n)), fmt.Sprint(int32(n)), fmt.Sprint(uint8(n))}
		return slices.ContainsFunc(widths, func(text string) bool { return sameNumber(value, text) }) || isFieldOf(value, n)
	})
}

// isFieldOf allows for a variable that the compiler describes as an argument plus a constant, such as &argument->field.
func isFieldOf(value string, pointer uint64) bool {
	const lowestPointer, furthestField = 1 << 32, 64
	value, _, _ = strings.Cut(value, " ")
	addr, err := strconv.ParseUint(value, 0, 64)
	return err == nil && pointer >= lowestPointer && addr-pointer <= furthestField
}

func (c *comparison) registersAtCall(frame int) session.Registers {
	ctx, here := c.Context(), c.session.State()
	_, err := c.session.SelectFrame(ctx, c.ours[frame].Number)
	must(c.T, err)
	_, err = c.session.Move(ctx, session.Finish, session.Backward, 1)
	must(c.T, err)
	r, err := c.session.Registers(ctx, here.TID)
	must(c.T, err)
	_, err = c.session.Restore(ctx, here)
	must(c.T, err)
	return r
}
