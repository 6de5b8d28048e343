package syscalls

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/syscalls.md")

const manualPath = "../../../docs/syscalls.md"

const manualIntro = `# System calls

<!-- Generated from the table by "go generate ./engine/internal/syscalls". Do not edit. -->

ttd has a row for each x86-64 system call up to number %d. A call or request without a row is refused, because
the kernel might write memory that the recording would miss. That includes x32 calls.

| Column | Meaning |
|---|---|
| Recording | **logged**: the call runs, and replay supplies its result and the memory it wrote. **fast**: logged, and able to skip the stop in the recorder. **special**: it changes threads or the address space, and has code of its own. **refused**: it fails with the error shown, and ttd warns once. A **quiet** refusal has no warning, because ordinary runtimes probe for the call and cope. |
| Waits | Whether it can wait for another thread or process. Disk I/O does not count. |
| Memory written | By argument, counted from 1. Null pointers are skipped. |

` + "`last-write`" + ` names a call as the writer of the memory in the last column. These cases are not exact:

- After a failure that can come late, such as EFAULT or EIO, a copy that meets a bad page, or a direct read, the kernel does
  not say how far it got. Then the bytes that change count as written or, for a fast call or a large buffer, all that could have.
- Padding in directory entries and control messages counts as written. So do bytes that TCP discards under MSG_TRUNC,
  and the whole array of a poll of more than 64 descriptors.
- Where a row says "the bytes that change", a byte overwritten with the same value does not count.
- Bytes of a UDP datagram whose checksum turns out wrong during the copy are not logged.
`

func TestDocs(t *testing.T) {
	want := manual()
	if *update {
		must(t, os.WriteFile(manualPath, []byte(want), 0o644))
	}
	if got, err := os.ReadFile(manualPath); err != nil || string(got) != want {
		t.Errorf("docs/syscalls.md is stale (%v): run go generate ./engine/internal/syscalls", err)
	}
}

func manual() string {
	const columns = " Recording | Waits | Memory written |\n|---|---|---|---|---|\n"
	var calls, requests strings.Builder
	var last uint64
	for _, f := range families {
		fmt.Fprintf(&calls, "\n## %s\n\n| Number | Call |%s", f.title, columns)
		for _, r := range slices.SortedFunc(slices.Values(f.rows), func(a, b *Row) int { return int(a.number) - int(b.number) }) {
			last = max(last, r.number)
			if r.find(selects) < 0 {
				describeCall(&calls, r)
				continue
			}
			fmt.Fprintf(&calls, "| %d | `%s` | [by request](#%[2]s) | | |\n", r.number, r.Name)
			fmt.Fprintf(&requests, "\n### %s\n\nAny other request gets %s and a warning.\n\n| Value | Request |%s",
				r.Name, ErrnoName(-int64(r.Errno)), columns)
			for _, v := range r.variants {
				fmt.Fprintf(&requests, "| %#x | `%s` | %s |\n", v.guards[0].Value, v.request, describe(v))
			}
		}
	}
	return fmt.Sprintf(manualIntro, last) + calls.String() + "\n## Requests\n" + requests.String() + operationsManual()
}

const operationsIntro = `
## Operations of io_uring

Each completion is an event, which shows the operation's fields in the order of the call that it resembles. Any other
operation fails with EINVAL and a warning, and is absent from the answer to a probe.

| Opcode | Operation | Memory written |
|---|---|---|
`

func operationsManual() string {
	page := operationsIntro
	for code, r := range operations() {
		if r.Policy != Refuse {
			page += fmt.Sprintf("| %d | `%s` | %s |\n", code, r.Name, writesOf(r))
		}
	}
	return page
}

func describeCall(page *strings.Builder, r *Row) {
	fmt.Fprintf(page, "| %d | `%s` | %s |\n", r.number, r.Name, describe(r))
	for _, v := range r.variants {
		if v.traits&shortcut == 0 {
			fmt.Fprintf(page, "| | `%s` with %s | %s |\n", r.Name, v.request, describe(v))
		}
	}
}

// describe returns the last three columns.
func describe(r *Row) string {
	if r.Policy == Refuse {
		how := map[bool]string{false: "refused", true: "quiet"}[r.Quiet]
		return fmt.Sprintf("%s, %s: %s | |", how, ErrnoName(-int64(r.Errno)), r.reason)
	}
	how := "logged"
	switch {
	case r.Policy != Emulate:
		how = "special"
	case r.traits&runsFast != 0:
		how = "fast"
		for _, g := range r.fastIf {
			if g.Wide {
				how += fmt.Sprintf(", if %d is null", g.Arg+1)
			} else {
				how += fmt.Sprintf(", if %d lacks flag %#x", g.Arg+1, g.Mask)
			}
		}
	}
	waits := [...]string{Never: "", Maybe: "maybe", Usually: "usually"}[r.Wait]
	var shortcuts []string
	for _, v := range r.variants {
		if v.traits&shortcut != 0 {
			shortcuts = append(shortcuts, v.request)
		}
	}
	if shortcuts != nil {
		waits += "; not with " + strings.Join(shortcuts, ", ")
	}
	return how + " | " + waits + " | " + writesOf(r)
}

func writesOf(r *Row) string {
	var writes []string
	for at, a := range r.args {
		if a.writes != "" {
			writes = append(writes, fmt.Sprintf("%d: %s", at+1, a.writes))
		}
	}
	return strings.Join(writes, ". ")
}
