package gdbserver

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	packetSize = 256 << 10
	// maxData is how many bytes fit in a reply when each may take two.
	maxData = packetSize/2 - 32

	interruptByte = 0x03
	// framing holds the bytes that a packet's body may not.
	framing = "$#}*"
)

// link frames packets. It goes on reading while a request is in hand, because that is when Ctrl-C comes.
type link struct {
	in         *bufio.Reader
	packets    chan string
	interrupts chan struct{}
	quiet      atomic.Bool // packets are no longer acknowledged

	mu   sync.Mutex
	out  io.Writer
	last []byte // to send again if gdb asks
}

// linkError is why a link stopped receiving.
type linkError struct{ error }

func newLink(conn io.ReadWriter) *link {
	return &link{in: bufio.NewReader(conn), out: conn, packets: make(chan string), interrupts: make(chan struct{}, 1)}
}

func unlessHungUp(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		return nil
	}
	return err
}

// receive delivers packets and interrupts until the connection fails.
func (l *link) receive(ctx context.Context) error {
	for {
		b, err := l.in.ReadByte()
		switch {
		case err != nil:
		case b == '$':
			err = l.receivePacket(ctx)
		case b == '-':
			err = l.resend()
		case b == interruptByte:
			l.interrupt()
		}
		if err != nil {
			return err
		}
	}
}

func (l *link) receivePacket(ctx context.Context) error {
	body, intact, err := readPacket(l.in)
	if err != nil {
		return err
	}
	if !l.quiet.Load() {
		if err := l.acknowledge(intact); err != nil || !intact {
			return err
		}
	} else if !intact {
		return errors.New("gdb sent a packet with a wrong checksum")
	}
	select {
	case l.packets <- body:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// readPacket reads what follows a packet's opening $.
func readPacket(in *bufio.Reader) (body string, intact bool, err error) {
	var text []byte
	for more := true; more; {
		part, err := in.ReadSlice('#')
		more = err == bufio.ErrBufferFull
		if err != nil && !more {
			return "", false, err
		}
		if text = append(text, part...); len(text) > packetSize {
			return "", false, fmt.Errorf("gdb sent a packet of over %d bytes", packetSize)
		}
	}
	var sum [2]byte
	if _, err := io.ReadFull(in, sum[:]); err != nil {
		return "", false, err
	}
	body = string(text[:len(text)-1])
	return body, strings.EqualFold(string(sum[:]), checksum(body)), nil
}

func checksum(body string) string {
	var sum byte
	for i := range len(body) {
		sum += body[i]
	}
	return hex.EncodeToString([]byte{sum})
}

func (l *link) acknowledge(intact bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	mark := "-"
	if intact {
		mark = "+"
	}
	_, err := io.WriteString(l.out, mark)
	return err
}

func (l *link) send(body string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = fmt.Appendf(l.last[:0], "$%s#%s", body, checksum(body))
	_, err := l.out.Write(l.last)
	return err
}

func (l *link) resend() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, err := l.out.Write(l.last)
	return err
}

// print shows lines on gdb's console. The protocol allows it only during a resume or a monitor command.
// A failure to send is left for the reply to meet.
func (l *link) print(text string) {
	for text += "\n"; text != ""; {
		n := min(len(text), maxData)
		_ = l.send("O" + hexText(text[:n]))
		text = text[n:]
	}
}

func (l *link) interrupt() {
	select {
	case l.interrupts <- struct{}{}:
	default:
	}
}

// interruptible returns a context that gdb's Ctrl-C cancels. One that came between two resumes counts for the next,
// since one command of gdb's may resume many times. done reports whether one was taken.
func (l *link) interruptible(ctx context.Context) (_ context.Context, done func() (interrupted bool)) {
	ctx, cancel := context.WithCancel(ctx)
	taken := len(l.interrupts) > 0
	if taken {
		<-l.interrupts
		cancel()
	}
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-l.interrupts:
			taken = true
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() bool {
		cancel()
		watcher.Wait()
		return taken
	}
}

func escapeBinary(data []byte) string {
	out := make([]byte, 0, len(data)+len(data)/16)
	for _, b := range data {
		if strings.IndexByte(framing, b) >= 0 {
			out, b = append(out, '}'), b^0x20
		}
		out = append(out, b)
	}
	return string(out)
}

func hexText(text string) string { return hex.EncodeToString([]byte(text)) }

func parseHexText(digits string) (string, error) {
	text, err := hex.DecodeString(digits)
	if err != nil {
		return "", errMalformed
	}
	return string(text), nil
}

func hexNumber[N ~int | ~int32 | ~uint64](n N) string { return strconv.FormatUint(uint64(n), 16) }

// parseNumbers reads hexadecimal numbers with commas between them, one for each pointer.
func parseNumbers(text string, into ...*uint64) (err error) {
	fields := strings.Split(text, ",")
	if len(fields) != len(into) {
		return errMalformed
	}
	for i, field := range fields {
		if *into[i], err = strconv.ParseUint(field, 16, 64); err != nil {
			return errMalformed
		}
	}
	return nil
}
