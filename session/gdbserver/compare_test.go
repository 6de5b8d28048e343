package gdbserver

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"net"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
)

var (
	compareSeed    = flag.Uint64("seed", 1, "picks the moments that are compared with gdb")
	compareCount   = flag.Int("moments", 6, "how many moments of each program to compare with gdb")
	compareProgram = flag.String("program", "", "a single-threaded command line to compare with gdb, in place of the usual three")
)

// How far down the stack the frames are compared, and their variables.
const comparedFrames, detailedFrames = 60, 12

func TestMomentsAgreeWithGDB(t *testing.T) {
	if *compareProgram != "" {
		compareMoments(t, record(t, strings.Fields(*compareProgram)...))
		return
	}
	for source, optimise := range map[string]string{"words.c": "-O2", "words.cc": "-O2", "words.rs": "-Copt-level=2"} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			compareMoments(t, recordAlike(t, fixture.Build(t, "compare/"+source, optimise)))
		})
	}
}

// recordAlike makes the same run each time, so that a seed picks the same moments. The environment and the length of the
// program's path, which is random for a temporary one, would change its addresses and its count of ticks.
func recordAlike(t *testing.T, program string) *session.Session {
	const pathLength = 200
	padded := program + strings.Repeat("_", max(pathLength-len(program), 0))
	must(t, os.Rename(program, padded))
	return recordWith(t, []string{}, padded)
}

func compareMoments(t *testing.T, s *session.Session) {
	link := new(scrambler)
	d := connectThrough(t, s, func(conn net.Conn) net.Conn { link.Conn = conn; return link })
	d.do("source " + fixture.Path("compare/moment.py"))
	timeline, err := s.Timeline(t.Context(), s.State().Position.Image)
	must(t, err)
	random := rand.New(rand.NewPCG(*compareSeed, 0))
	c := comparison{debugger: d, link: link, session: s, counts: map[string]int{}}
	for n := range *compareCount {
		// One in each stretch of the run, so that the replay only goes forwards. Steps then lead away from the branch.
		_, err := s.SeekFraction(t.Context(), timeline, 0.1+0.85*(float64(n)+random.Float64())/float64(*compareCount))
		must(t, err)
		_, err = s.Move(t.Context(), session.StepInstruction, session.Forward, 1+random.Uint64N(40))
		must(t, err)
		c.stack()
	}
	for _, what := range slices.Sorted(maps.Keys(c.counts)) {
		t.Logf("%7d %s", c.counts[what], what)
	}
	if warnings := s.Warnings(); len(warnings) > 0 || c.counts[sameValue] < *compareCount {
		t.Errorf("%d values agree; warnings %q", c.counts[sameValue], warnings)
	}
}

type gdbFrame struct {
	PC             uint64
	Function, File string
	Home           string // the file in which the function is written
	Line           int
	Inlined        bool
	Variables      []struct {
		Name   string
		Placed bool              // it has a location or value, and is not static
		Leaves map[string]string // by expression: a number, an enumerator, "absent" or "synthetic"
	}
}

// comparison counts agreements and the differences that are explained, and fails on any other.
type comparison struct {
	*debugger
	link    *scrambler
	session *session.Session
	counts  map[string]int

	theirs, scrambled []gdbFrame // the second only once it is needed
	ours              []session.Frame
	passed            map[int]session.Registers // by frame, as they were at its call
	frame             session.Frame
	index             int // of the frame in theirs
}

func (c *comparison) ask() (frames []gdbFrame) {
	c.send(fmt.Sprintf("python moment(%d, %d)", comparedFrames, detailedFrames))
	text := c.readUntil(doneMark)
	_, answer, _ := strings.Cut(text, "moment: ")
	if err := json.NewDecoder(strings.NewReader(answer)).Decode(&frames); err != nil {
		c.Fatalf("at %v gdb said %s", c.session.State().Position, text)
	}
	return frames
}

const sameValue = "values agree"

func (c *comparison) differ(kind, format string, args ...any) {
	c.counts["UNEXPLAINED: "+kind]++
	f := c.frame
	c.Errorf("%s: at %v, frame %d, %#x %s:%d: %s", kind, c.session.State().Position, f.Number, f.PC, path.Base(f.File), f.Line, fmt.Sprintf(format, args...))
}

func (c *comparison) stack() {
	theirs := c.ask()
	c.theirs, c.scrambled = theirs, nil
	c.counts["moments"]++
	ours, _, err := c.session.Frames(c.Context(), 2*comparedFrames)
	must(c.T, err)
	ours = slices.DeleteFunc(ours, isTailCall)
	c.ours, c.passed = ours, map[int]session.Registers{}
	for i, want := range theirs {
		if i == len(ours) && want.Function == "" && want.PC < 4096 {
			c.counts["gdb's fault: it takes argc for the return address of the loader's entry point"]++
			return
		} else if i == len(ours) {
			c.differ("stack", "gdb goes on to %s", want.Function)
			return
		}
		c.frame, c.index = ours[i], i
		if c.frame.PC != want.PC || c.frame.Inlined != want.Inlined {
			c.differ("stack", "%s, but gdb has %s at %#x", c.frame.Function, want.Function, want.PC)
			return
		}
		if want.Function == "" && slices.ContainsFunc(ours, func(f session.Frame) bool { return f.Function == "dl_main" }) {
			c.counts["gdb's fault: it has no symbols while the loader is off its own list of libraries"]++
			return
		}
		c.counts["frames"]++
		c.place(want)
		if i < detailedFrames {
			c.variables(want)
		}
	}
	if len(ours) > len(theirs) && len(theirs) < comparedFrames {
		c.differ("stack", "gdb lacks %s", ours[len(theirs)].Function)
	}
}

var (
	brackets = regexp.MustCompile(`<[^<>]*>|\([^()]*\)|\[[^][]*\]`)
	word     = regexp.MustCompile(`\w+`)
)

// lastWord returns the part of a function's name that every debugger spells alike.
func lastWord(name string) string {
	if strings.Contains(name, "operator") {
		return "operator"
	}
	for brackets.MatchString(name) {
		name = brackets.ReplaceAllString(name, "")
	}
	words := word.FindAllString(strings.TrimSuffix(name, " const"), -1)
	return strings.Join(words[max(len(words)-1, 0):], "")
}

func (c *comparison) place(want gdbFrame) {
	switch got := c.frame; {
	case strings.Contains(want.Function, lastWord(got.Function)):
	case c.sameAddress(got.Function, want.Function):
		c.counts["no fault: the function has two names"]++
	default:
		c.differ("function", "%s, but gdb has %s", got.Function, want.Function)
	}
	switch got := c.frame; {
	case got.Line == want.Line && (got.Line == 0 || path.Base(got.File) == path.Base(want.File)):
	case path.Base(got.File) == path.Base(want.Home) && want.File != want.Home:
		c.counts["gdb's fault: its line is in another file than its function"]++
	case c.addr2lineAgrees():
		c.counts["gdb's fault: its line is not the instruction's, as addr2line confirms"]++
	default:
		c.differ("line", "gdb has %s:%d in %s", path.Base(want.File), want.Line, got.Function)
	}
}

func (c *comparison) variables(want gdbFrame) {
	frame := c.session.Inspect(c.session.State().TID, 0, c.frame.Number)
	locals, err := frame.Locals(c.Context())
	must(c.T, err)
	ours, placed, all := map[string]int{}, map[string]int{}, map[string]int{}
	for _, v := range locals {
		ours[v.Name]++
	}
	for _, v := range want.Variables {
		all[v.Name]++
		if v.Placed {
			placed[v.Name]++
		}
	}
	for _, v := range want.Variables {
		if !v.Placed && placed[v.Name] > 0 && ours[v.Name] < all[v.Name] {
			c.counts["gdb's fault: it lets a block with no code hide a variable"]++
			continue
		}
		// A pointer sorts after what it points to, which says nothing if the pointer itself differs.
		for _, expression := range slices.Backward(slices.Sorted(maps.Keys(v.Leaves))) {
			if ours[v.Name] == 0 {
				break
			}
			got, err := frame.Evaluate(c.Context(), expression)
			if err != nil {
				got.Value = "<" + err.Error() + ">"
			}
			if !c.value(expression, got.Value, v.Leaves[expression]) && expression == v.Name {
				break
			}
		}
	}
	for name, n := range ours {
		if n > all[name] {
			c.differ("extra local", "%s in %s", name, c.frame.Function)
		}
	}
	for name, n := range all {
		switch {
		case ours[name] >= n:
			c.counts["locals agree"]++
		case ours[name] >= placed[name]:
			c.counts["gdb's fault: it lists a name twice, or a block's with no code here, or the compiler's own"]++
		default:
			c.differ("missing local", "%s in %s", name, c.frame.Function)
		}
	}
}

func (c *comparison) value(expression, got, want string) (same bool) {
	absent := strings.HasPrefix(got, "<")
	variant, isVariant := strings.CutPrefix(want, "variant ")
	switch {
	case (want == "absent" || want == "synthetic") && absent:
		c.counts["values are absent in both"]++
		return true
	case isVariant && strings.Contains(got, variant) || sameNumber(got, want):
		c.counts[sameValue]++
		return true
	case want == "absent" && strings.HasPrefix(expression, "(*") && c.isPointee(got):
		c.counts["gdb's fault: it has the value, but not through a synthetic pointer"]++
	case want == "absent" && c.wasPassed(got):
		c.counts["gdb's fault: it lacks an entry value, which the registers at the call confirm"]++
	case want == "absent":
		c.differ("only ours", "%s is %s", expression, got)
	case strings.Contains(got, "the function is"):
		c.counts["gdb's fault: it reads a frame that is not set up yet, or is gone"]++
	case absent && c.fromScratch(expression, want):
		c.counts["gdb's fault: it reads a caller's value from a register that calls do not preserve"]++
	case absent:
		c.differ("only gdb's", "%s is %s, but gdb has %s", expression, got, want)
	case c.wasPassed(got) && !c.wasPassed(want):
		c.counts["gdb's fault: its entry value was in no register at the call, and ours was"]++
	default:
		c.differ("value", "%s is %s, but gdb has %s", expression, got, want)
	}
	return false
}

// isTailCall tells the frames that moment.py leaves out of gdb's, which it can only guess.
func isTailCall(f session.Frame) bool { return f.Tail }

func sameNumber(got, want string) bool {
	got, _, _ = strings.Cut(got, " ")
	got = strings.NewReplacer("true", "1", "false", "0").Replace(got)
	if n, ok := new(big.Int).SetString(got, 0); ok && n.String() == want || got == want || strings.HasSuffix(got, "::"+want) {
		return true
	}
	theirs, err := strconv.ParseFloat(want, 64)
	if err != nil || !strings.ContainsAny(want, ".en") {
		return false
	}
	double, err := strconv.ParseFloat(got, 64)
	single, _ := strconv.ParseFloat(got, 32)
	return err == nil && (double == theirs || single == theirs || math.IsNaN(double) && math.IsNaN(theirs))
}
