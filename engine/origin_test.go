package engine_test

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// inquiry asks about the values at the end of an image of one of the programs in testdata/origin.
type inquiry struct {
	*cursor
	source, program string
}

func newInquiry(t *testing.T, r *Recording, image ImageID, source, program string) inquiry {
	q := inquiry{newCursor(t, r, image, ReplayOptions{}), source, program}
	q.seek(q.image.End)
	return q
}

func (q inquiry) variable(name string) Span { return findSymbol(q.t, q.program, 0, name) }

// origin also checks what holds of every chain: the cursor stays, and time runs backwards.
func (c *cursor) origin(place Place) Origin {
	c.t.Helper()
	before := c.at()
	origin, err := c.Origin(c.ctx, c.View().Current().TID, place)
	check(c.t, err)
	if c.at() != before {
		c.t.Fatalf("the cursor has moved from %v to %v", before, c.at())
	}
	for _, link := range origin.Chain {
		if order := link.At.Compare(before); order > 0 || order == 0 && origin.End != FromStart {
			c.t.Fatalf("%v is not before %v in\n%s", link.At, before, chainText(origin))
		}
		before = link.At
	}
	return origin
}

func chainText(origin Origin) (text string) {
	for _, link := range origin.Chain {
		text += fmt.Sprintf("%v thread %d: %s\n", link.At, link.TID, link.Text)
	}
	return text + string(origin.End)
}

func (q inquiry) lineAt(pc Addr) int {
	f, err := elf.Open(q.program)
	check(q.t, err)
	defer f.Close()
	data, err := f.DWARF()
	check(q.t, err)
	unit, err := data.Reader().SeekPC(uint64(pc))
	if err != nil {
		return 0
	}
	lines, err := data.LineReader(unit)
	check(q.t, err)
	for row, next := (dwarf.LineEntry{EndSequence: true}), (dwarf.LineEntry{}); lines.Next(&next) == nil; row = next {
		if !row.EndSequence && row.Address <= uint64(pc) && uint64(pc) < next.Address {
			return row.Line
		}
	}
	return 0
}

// outcome is what a test expects of a chain. Only end is required.
type outcome struct {
	end           Ending
	mark, syscall string // of the last link
	mentions      string // in any link
	threads       int
}

func (q inquiry) expect(what string, origin Origin, want outcome) {
	q.t.Helper()
	last, threads := origin.Chain[len(origin.Chain)-1], map[TID]bool{}
	for _, link := range origin.Chain {
		threads[link.TID] = true
	}
	if origin.End != want.end || last.Syscall != want.syscall || !strings.Contains(chainText(origin), want.mentions) ||
		len(threads) != max(want.threads, 1) || want.mark != "" && q.lineAt(last.At.PC) != fixture.Line(q.t, q.source, want.mark) {
		q.t.Errorf("%s: expected %+v, but the chain ends at line %d, call %q:\n%s", what, want, q.lineAt(last.At.PC), last.Syscall, chainText(origin))
	}
}

func madeVia(mentions string, threads int) outcome {
	return outcome{end: Computed, mark: "made", mentions: mentions, threads: threads}
}

var travels = map[string]outcome{
	"to_struct": madeVia("copied from", 1), "to_stack": madeVia("", 1), "to_vector": madeVia("xmm2[8:16]", 1),
	"to_saved": madeVia("to rbx (the latest of 20 times)", 1), "to_waiter": madeVia("from rbx", 1),
	"to_widened": madeVia("", 1), "to_filled": madeVia("", 1),
	"to_thread": madeVia("", 2), "to_clone": madeVia("inherited in rbx through clone()", 2),
	"to_context": madeVia("by the delivery of SIGUSR1", 1), "to_resumed": madeVia("to rbx by rt_sigreturn()", 1),
	"to_resumed_vector": madeVia("to xmm5[0:8] by rt_sigreturn()", 1),
	"to_remapped":       madeVia("by mremap()", 1), "to_alias": madeVia("", 1),

	"to_read":     {end: CameIn, syscall: "read"},
	"to_result":   {end: CameIn, syscall: "read", mentions: "put in rax"},
	"to_mapped":   {end: CameIn, syscall: "mmap"},
	"to_handler":  {end: CameIn, mentions: "SIGUSR1"},
	"to_shared":   {end: CameIn, mentions: "another process"},
	"to_clock":    {end: CameIn, mark: "clock", mentions: "rdtsc"},
	"to_constant": {end: Constant, mark: "constant"},
	"to_x87":      {end: NotModelled, mark: "x87", mentions: "fistp"},
	"to_initial":  {end: FromStart},
	"to_halves":   {end: Assembled, mark: "halves", mentions: "the rest is older"},
	"half_read":   {end: Assembled, syscall: "read"},
}

func TestOriginFollowsCopies(t *testing.T) {
	const source = "origin/travels.c"
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			program := fixture.Build(t, source, level)
			k := recordRun(t, RecordOptions{}, 0, program)
			q := newInquiry(t, k.Recording, 1, source, program)
			for name, want := range travels {
				q.expect(name, q.origin(Place{Memory: q.variable(name)}), want)
			}
			for all := q.variable("to_memcpy"); all.Len > 0; all.Addr, all.Len = all.Addr+8, all.Len-8 {
				q.expect(fmt.Sprint("memcpy ", 8-all.Len/8), q.origin(Place{Memory: Span{Addr: all.Addr, Len: 8}}), madeVia("", 1))
			}

			// A whole struct is copied a part at a time, and is whole again in the one that it came from.
			whole := q.origin(Place{Memory: q.variable("second")})
			q.expect("second", whole, outcome{end: Assembled, mentions: fmt.Sprintf("to %#x; the rest is older", q.variable("first").Addr+40)})

			child := newInquiry(t, k.Recording, 2, source, program)
			for _, name := range []string{"to_child", "to_child_register"} {
				origin := child.origin(Place{Memory: q.variable(name)})
				child.expect(name, origin, madeVia("through fork()", 2))
				if first, last := origin.Chain[0], origin.Chain[len(origin.Chain)-1]; first.At.Image != 2 || last.At.Image != 1 || first.PID == last.PID {
					t.Errorf("%s does not lead from the child to the parent:\n%s", name, chainText(origin))
				}
			}
		})
	}
}

func TestOriginOfABadAddress(t *testing.T) {
	const source, segv = "origin/faults.c", 139
	program := fixture.Build(t, source)
	for how, want := range map[string]outcome{
		"null":       {end: Constant, mark: "null", mentions: "accesses 0x0 through"},
		"call":       {end: Constant, mark: "callback", mentions: "leads to 0x0"},
		"wild":       {end: Computed, mark: "wild", mentions: "accesses 0x3c3c3c3c3c3c3c3c"},
		"jump":       {end: Computed, mark: "wild", mentions: "leads to 0x3c3c3c3c3c3c3c3c"},
		"return":     {end: Computed, mark: "wild", mentions: "`ret` leads to"},
		"small":      {end: Computed, mark: "small", mentions: "`ret` leads to 0x3000"},
		"fixed":      {end: Constant, mark: "fixed", mentions: "a fixed address"},
		"aligned":    {end: Computed, mark: "misaligned", mentions: "movaps"},
		"index":      {end: Computed, mark: "wild"},
		"handler":    {end: CameIn, mentions: "sent to 0x5000 by the delivery of SIGUSR1"},
		"privileged": {end: NotModelled, mark: "privileged"},
		"movs":       {end: Computed, mark: "destination", mentions: "through rdi"},
	} {
		t.Run(how, func(t *testing.T) {
			q := newInquiry(t, recordRun(t, RecordOptions{}, segv, program, how).Recording, 1, source, program)
			origin, err := q.FaultOrigin(q.ctx)
			check(t, err)
			q.expect(how, origin, want)
		})
	}
}

func TestOriginRefusesWhatHasNone(t *testing.T) {
	const source, fpe = "origin/faults.c", 136
	program := fixture.Build(t, source)
	q := newInquiry(t, recordRun(t, RecordOptions{}, fpe, program, "divide").Recording, 1, source, program)
	refused := func(want string) func(Origin, error) {
		return func(_ Origin, err error) {
			t.Helper()
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("expected an error about %q, but got %v", want, err)
			}
		}
	}
	tid := q.View().Current().TID
	refused("SIGFPE is not about an address")(q.FaultOrigin(q.ctx))
	refused("$eflags")(q.Origin(q.ctx, tid, Place{Register: "eflags"}))
	refused("no thread")(q.Origin(q.ctx, tid+1, Place{Register: "rax"}))
	refused("0x10")(q.Origin(q.ctx, tid, Place{Memory: Span{Addr: 16, Len: 8}}))
	refused("empty")(q.Origin(q.ctx, tid, Place{}))
	q.seek(q.image.Start)
	refused("no fault")(q.FaultOrigin(q.ctx))
	q.expect("rsp", q.origin(Place{Register: "rsp"}), outcome{end: FromStart})
}

func TestOriginOfARegisterSetLongAgo(t *testing.T) {
	const source, ill = "origin/distant.c", 132
	program := fixture.Build(t, source)
	q := newInquiry(t, recordRun(t, RecordOptions{}, ill, program).Recording, 1, source, program)
	q.expect("passed_on", q.origin(Place{Memory: q.variable("passed_on")}), outcome{end: TooLong, mentions: "of 500 times"})

	cancelled, cancel := context.WithCancel(q.ctx)
	cancel()
	if _, err := q.Origin(cancelled, q.View().Current().TID, Place{Register: "r14"}); !errors.Is(err, context.Canceled) || q.at() != q.image.End {
		t.Errorf("a cancelled search gave %v, and left the cursor at %v", err, q.at())
	}

	q.expect("r13", q.origin(Place{Register: "r13"}), outcome{end: Computed, mentions: "inc r13"})
	often, once := q.origin(Place{Register: "r14"}), q.origin(Place{Register: "r15"})
	q.expect("r14", often, outcome{end: Computed, mark: "often"})
	q.expect("r15", once, outcome{end: Computed, mark: "once"})
	q.seek(often.Chain[len(often.Chain)-1].At)
	q.step(Forward, 1)
	if q.regs().R14 != 30_000_000 {
		t.Errorf("the write that was found sets r14 to %d, so it is not the last", q.regs().R14)
	}
	if !slices.ContainsFunc(once.Chain[0].Mappings, func(m Mapping) bool { return m.Name == program }) {
		t.Errorf("the link's mappings lack the program: %v", once.Chain[0].Mappings)
	}
}
