package session

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

type blockReply struct {
	Size      uint64
	Allocated replyAt
	Freed     replyAt
}

func (d driver) lives(address string) (count uint64, blocks []blockReply) {
	d.Helper()
	var r struct {
		Error  string
		Count  uint64
		Blocks []blockReply
	}
	if err := json.Unmarshal(d.Execute(d.Context(), "heap "+address).JSON(), &r); err != nil || r.Error != "" {
		d.Fatalf("heap %s: %v %s", address, err, r.Error)
	}
	return r.Count, r.Blocks
}

// hasLife takes the marks of the lines that allocate and free a block.
func (d driver) hasLife(address string, size uint64, allocated, freed string) {
	d.Helper()
	want := [3]int{int(size), d.line(allocated)}
	if freed != "" {
		want[2] = d.line(freed)
	}
	var got [][3]int
	_, blocks := d.lives(address)
	for _, b := range blocks {
		got = append(got, [3]int{int(b.Size), b.Allocated.Line, b.Freed.Line})
	}
	if !slices.Contains(got, want) {
		d.Errorf("heap %s: got sizes and lines %v, want %v among them", address, got, want)
	}
}

func (d driver) findings(leaks bool) (list []string) {
	d.Helper()
	for _, f := range must(d.Check(d.Context(), CheckOptions{Leaks: leaks})).Findings {
		list = append(list, fmt.Sprintf("%s@%d", f.Kind, f.Own.Line))
	}
	return list
}

// allocators gives the flags that link each.
func allocators(t *testing.T) map[string][]string {
	all := map[string][]string{"glibc": nil, "static glibc": {"-static"}}
	for name, library := range map[string]string{"jemalloc": "libjemalloc.so", "static jemalloc": "libjemalloc_pic.a", "tcmalloc": "libtcmalloc_minimal.so"} {
		path := strings.TrimSpace(string(must(exec.Command(fixture.Need(t, "cc"), "-print-file-name="+library).Output())))
		all[name] = []string{"-Wl,--whole-archive,--no-as-needed", path, "-Wl,--no-whole-archive", "-lm"}
	}
	return all
}

func TestLivesUnderEachAllocator(t *testing.T) {
	for name, flags := range allocators(t) {
		t.Run(name, func(t *testing.T) {
			if len(flags) > 1 && !filepath.IsAbs(flags[1]) {
				fixture.Need(t, flags[1]) // it is missing
			}
			d := debug(t, "session/lives.cc", flags...)
			d.ask("break stop")
			d.ask("continue")
			d.hasLife("blocks[0]", 41, "malloc", "free")
			d.hasLife("(char *)blocks[1] + 41", 42, "new", "delete")
			d.hasLife("blocks[2]", 129, "calloc", "realloc")
			d.hasLife("(char *)blocks[3] + 69999", 70000, "realloc", "")
			d.hasLife("blocks[4]", 45, "posix", "")
			d.hasLife("blocks[5]", 512, "aligned", "")
			d.hasLife("blocks[6]", 256, "wide", "")
			d.hasLife("blocks[7]", 47, "nothrow", "")
			d.hasLife("blocks[8]", 48, "thread", "joined")
			count, _ := d.lives("&done")
			equal(d, "lives of a global", count, 0)
			d.ask("process %d", d.ask("processes").Processes[1].PID)
			d.ask("goto end")
			d.hasLife("blocks[5]", 512, "aligned", "child")
			equal(d, "findings", fmt.Sprint(d.findings(false)), "[]")
		})
	}
}

func TestLivesOfRust(t *testing.T) {
	d := debug(t, "session/boxes.rs")
	d.reach("end")
	d.hasLife("stale", 40, "with", "reserve")
	equal(d, "findings", fmt.Sprint(d.findings(true)), fmt.Sprintf("[use-after-free@%d]", d.line("stale")))
}

func TestCheckFindsEachMisuse(t *testing.T) {
	const source = "session/misuse.c"
	program := fixture.Build(t, source)
	var common []string
	expect := func(kind string, marks ...string) (list []string) {
		for _, mark := range marks {
			list = append(list, fmt.Sprintf("%s@%d", kind, fixture.Line(t, source, mark)))
		}
		return list
	}
	common = slices.Concat(expect("overflow", "byte", "strlen", "straddle", "memcpy", "strcpy", "rep", "read"),
		expect("use-after-free", "stale"), expect("overflow", "big"), expect("use-after-free", "moved", "child"))
	for ending, last := range map[string][]string{"well": expect("leak", "leak"), "double": expect("double-free", "double"), "invalid": expect("invalid-free", "invalid")} {
		d := open(t, record(t, "", program, ending), source)
		equal(t, ending, fmt.Sprint(d.findings(true)), fmt.Sprint(slices.Concat(common, last)))
	}

	static := open(t, record(t, "", fixture.Build(t, source, "-static")), source)
	equal(t, "static", fmt.Sprint(static.findings(true)), fmt.Sprint(slices.Concat(common, expect("leak", "leak"))))

	report, _ := exec.Command(fixture.Need(t, "valgrind"), "-q", program).CombinedOutput() // its status is the program's
	var theirs []int
	for _, first := range regexp.MustCompile(`(?s)== (?:Invalid|Syscall param).*?main \(misuse.c:(\d+)`).FindAllSubmatch(report, -1) {
		theirs = append(theirs, must(strconv.Atoi(string(first[1]))))
	}
	var ours []int
	for _, f := range common {
		ours = append(ours, must(strconv.Atoi(f[strings.Index(f, "@")+1:])))
	}
	equal(t, "valgrind's lines", fmt.Sprint(slices.Compact(theirs)), fmt.Sprint(ours))
}

func TestAFaultWhereTheHeapOnceWasIsNoFinding(t *testing.T) {
	equal(t, "findings", fmt.Sprint(debug(t, "session/committed.c").findings(false)), "[]")
}

func TestWhatAHookMapsForItselfIsNotHeap(t *testing.T) {
	d := debug(t, "session/hooked.c")
	equal(t, "findings", fmt.Sprint(d.findings(false)), fmt.Sprintf("[overflow@%d]", d.line("past")))
}

func TestCheckFollowsMimalloc(t *testing.T) {
	fixture.NeedFile(t, "/usr/include/mimalloc*")
	d := debug(t, "session/mimalloc.c")
	equal(t, "findings", fmt.Sprint(d.findings(false)), fmt.Sprintf("[use-after-free@%d]", d.line("stale")))
}

func TestCheckOfAnAllocatorThatItDoesNotKnow(t *testing.T) {
	const source = "session/pool.cc"
	program := fixture.Build(t, source)
	for way, want := range map[string]struct{ findings, warning string }{
		"sound":  {"[]", "[]"},
		"past":   {fmt.Sprintf("[overflow@%d]", fixture.Line(t, source, "past")), "only by the usual names"},
		"hidden": {"[]", "was not checked"},
	} {
		d := open(t, record(t, "", program, way), source)
		equal(t, way, fmt.Sprint(d.findings(false)), want.findings)
		if warnings := fmt.Sprint(must(d.Check(t.Context(), CheckOptions{})).Unchecked); !strings.Contains(warnings, want.warning) {
			t.Errorf("%s: the warnings are %s, want %q", way, warnings, want.warning)
		}
	}
}

func TestLivesPastTheLimitOfAHistory(t *testing.T) {
	const source, rounds = "session/lives.cc", 1_200_000
	d := open(t, record(t, "", fixture.Build(t, source), strconv.Itoa(rounds)), source)
	d.ask("break stop")
	d.ask("continue")
	d.hasLife("blocks[4]", 45, "posix", "")
	found := must(d.heap.Lives(d.Context(), d.State().Position, must(d.Address(d.Context(), "(char *)hot + 899"))))
	equal(t, "all are counted", found.Count >= rounds, true)
	equal(t, "listed", len(found.Blocks), 10_000)
	last := found.Blocks[len(found.Blocks)-1]
	equal(t, "the latest is listed", d.State().Position.Tick-last.Freed.Tick < 2000, true)
}
