// Package progress shows on a terminal how far long work has got.
package progress

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/ttd/ttd/cmd/ttd/internal/text"
)

const (
	delay    = time.Second // quick work shows nothing
	interval = 200 * time.Millisecond
	erase    = "\r\x1b[K"
)

// Line is one line of standard error that is redrawn until End.
type Line struct {
	out     io.Writer
	mu      sync.Mutex
	timer   *time.Timer
	shown   bool
	midLine bool // other output has left the cursor after some text
	ended   bool
}

// Show starts a line with what status returns, unless that is empty. It shows nothing unless standard error is a terminal.
func Show(status func() string) *Line {
	l := &Line{out: os.Stderr, ended: !text.IsTerminal(os.Stderr)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(delay, func() { l.draw(status) })
	return l
}

// Percent returns a status for work whose share done is known.
func Percent(doing string, done func() float64) func() string {
	return func() string { return fmt.Sprintf("%s, %d%%", doing, int(100*done())) }
}

func (l *Line) draw(status func() string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return
	}
	if text := status(); text == "" {
		l.clear()
	} else if !l.midLine {
		fmt.Fprint(l.out, erase+"ttd: "+text)
		l.shown = true
	}
	l.timer.Reset(interval)
}

func (l *Line) clear() {
	if l.shown {
		fmt.Fprint(l.out, erase)
		l.shown = false
	}
}

// End erases the line.
func (l *Line) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.timer.Stop()
	l.clear()
}

// Above makes room for print, which writes whole lines.
func (l *Line) Above(print func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clear()
	print()
}

// Around returns a writer to f that keeps out of the line's way.
func (l *Line) Around(f *os.File) io.Writer {
	if !text.IsTerminal(f) {
		return f
	}
	return around{l, f}
}

type around struct {
	*Line
	to io.Writer
}

func (a around) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(p) > 0 {
		a.clear()
		a.midLine = p[len(p)-1] != '\n'
	}
	return a.to.Write(p)
}
