package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
)

type run struct {
	took   time.Duration
	memory uint64 // the peak of the process itself; rusage would mix in its children's
}

func (b bench) run(dir string, argv ...string) (r run, err error) {
	var stderr bytes.Buffer
	command := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, io.Discard, &stderr
	start := time.Now()
	if err := command.Start(); err != nil {
		return r, err
	}
	peak := watchPeak(20*time.Millisecond, func() uint64 { return workspace.Memory(command.Process.Pid, "status", "VmHWM") })
	err = command.Wait()
	r = run{time.Since(start), peak()}
	if err != nil {
		return r, fmt.Errorf("%q: %w: %.300q", argv, err, stderr.Bytes())
	}
	return r, nil
}

// watchPeak samples a figure until the function that it returns is called, which gives the highest.
func watchPeak(every time.Duration, sample func() uint64) func() uint64 {
	result := make(chan uint64)
	go func() {
		for peak := sample(); ; {
			select {
			case result <- peak:
				return
			case <-time.After(every):
				peak = max(peak, sample())
			}
		}
	}()
	return func() uint64 { return <-result }
}

// family returns a process and all that descend from it.
func family(root int) []int {
	children := map[int][]int{}
	for _, p := range workspace.Processes() {
		children[p.Parent] = append(children[p.Parent], p.PID)
	}
	members := []int{root}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}

// query is a running "ttd query". After a failure it does nothing more, and close reports that failure.
type query struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
	err     error
}

type answer struct {
	OK           bool
	Error, Value string
	New          string
	Count        uint64
	At           struct{ Tick uint64 }

	seconds float64
}

func (b bench) query(args ...string) (*query, error) {
	command := exec.CommandContext(b.ctx, b.TTD, append([]string{"query", "--json"}, args...)...)
	command.Stderr = os.Stderr
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &query{command: command, in: in, out: json.NewDecoder(bufio.NewReader(out))}, command.Start()
}

func (q *query) ask(format string, args ...any) (a answer) {
	if q.err != nil {
		return a
	}
	line, start := fmt.Sprintf(format, args...), time.Now()
	fmt.Fprintln(q.in, line)
	err := q.out.Decode(&a)
	a.seconds = time.Since(start).Seconds()
	if err != nil {
		q.err = fmt.Errorf("%s: %w", line, err)
	} else if !a.OK {
		q.err = fmt.Errorf("%s: %s", line, a.Error)
	}
	return a
}

// expect keeps a quick wrong answer from passing for a good figure.
func (q *query) expect(what, got, want string) {
	if q.err == nil && got != want {
		q.err = fmt.Errorf("%s is %s, not %s", what, got, want)
	}
}

func (q *query) close() error {
	q.in.Close()
	if err := q.command.Wait(); q.err == nil {
		return err
	}
	return q.err
}
