// Package script feeds lines of the debugger's command language to a session, and prints the answers.
package script

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/progress"
	"github.com/ttd/ttd/session"
)

const maxLine = 1 << 20

var errInterrupted = errors.New("interrupted")

// Runner runs commands one after another.
type Runner struct {
	Out  io.Writer
	Say  capture.Say
	JSON bool

	Failed bool // some command has failed

	ctrlC chan os.Signal // nil unless a person is at a terminal
}

func (r *Runner) interactive() bool { return r.ctrlC != nil }

// Run runs each line. Its error is not about the commands, but about printing their answers.
func (r *Runner) Run(ctx context.Context, s *session.Session, lines iter.Seq[string]) error {
	for line := range lines {
		if word := strings.TrimSpace(line); r.interactive() && (word == "q" || word == "quit") {
			break
		}
		answer := r.execute(ctx, s, line)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := r.print(answer); err != nil {
			return err
		}
	}
	return nil
}

// Read runs the lines of in as they arrive. For a person at a terminal it prompts, and Ctrl-C cancels only the
// command in hand, or starts a new line.
func (r *Runner) Read(ctx context.Context, s *session.Session, in io.Reader, interactive bool) error {
	if interactive {
		r.ctrlC = make(chan os.Signal, 1)
		signal.Notify(r.ctrlC, os.Interrupt)
		defer signal.Stop(r.ctrlC)
	}
	lines, failure := readLines(ctx, in)
	err := r.Run(ctx, s, func(yield func(string) bool) {
		for {
			if interactive {
				fmt.Fprint(os.Stderr, "(ttd) ")
			}
			select {
			case line, ok := <-lines:
				if !ok || !yield(line) {
					return
				}
			case <-r.ctrlC:
				fmt.Fprintln(os.Stderr)
			case <-ctx.Done():
				return
			}
		}
	})
	select {
	case readErr := <-failure:
		return errors.Join(err, readErr)
	default:
		return err
	}
}

// eager keeps a decoder from waiting for three bytes when the first line, such as "n", is shorter. Whoever sent that
// may be waiting for the answer.
type eager struct {
	transform.Transformer
	begun bool
}

func (e *eager) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	wholeLine := !e.begun && len(src) < 3 && bytes.HasSuffix(src, []byte("\n"))
	written, read, err = e.Transformer.Transform(dst, src, atEOF || wholeLine)
	e.begun = e.begun || read > 0
	return written, read, err
}

// readLines reads in the background, because a read of standard input cannot be cancelled.
func readLines(ctx context.Context, in io.Reader) (<-chan string, <-chan error) {
	lines, failure := make(chan string), make(chan error, 1)
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(transform.NewReader(in, &eager{Transformer: unicode.BOMOverride(transform.Nop)}))
		scanner.Buffer(nil, maxLine)
		for scanner.Scan() {
			select {
			case lines <- scanner.Text():
			case <-ctx.Done():
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			failure <- fmt.Errorf("a command is longer than %d bytes", maxLine)
		} else if err != nil {
			failure <- fmt.Errorf("cannot read commands: %w", err)
		}
	}()
	return lines, failure
}

func (r *Runner) execute(ctx context.Context, s *session.Session, line string) session.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	replaying := progress.Percent("replaying", func() float64 { return s.Progress().Move })
	defer progress.Show(func() string { return cmp.Or(s.Downloading(), replaying()) }).End()
	answers := make(chan session.Answer)
	go func() { answers <- s.Execute(ctx, line) }()
	select {
	case answer := <-answers:
		return answer
	case <-r.ctrlC:
	}
	cancel()
	s.AbandonDownload()
	fmt.Fprintln(os.Stderr)
	answer := <-answers
	if errors.Is(answer.Err, context.Canceled) {
		answer.Err = errInterrupted
	}
	return answer
}

func (r *Runner) print(answer session.Answer) (err error) {
	for _, warning := range answer.Warnings {
		r.Say("%s", warning)
	}
	r.Failed = r.Failed || answer.Err != nil
	switch {
	case r.JSON:
		_, err = r.Out.Write(append(answer.JSON(), '\n'))
	case answer.Err != nil:
		r.Say("%v", answer.Err)
	default:
		if text := answer.Text(); text != "" {
			_, err = fmt.Fprintln(r.Out, text)
		}
	}
	return err
}
