package dapserver

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/symbols/spelling"
)

// maxMessage is go-dap's limit on a body, and room for a header, on which it has none.
const maxMessage = 4<<20 + 8<<10

// link reads and writes messages. Any goroutine may write.
type link struct {
	limit  *io.LimitedReader
	in     *bufio.Reader
	hangUp func() // called if the client cannot be written to

	mu  sync.Mutex
	out io.Writer
	seq int
}

func newLink(conn io.ReadWriter, hangUp func()) *link {
	limit := &io.LimitedReader{R: conn}
	return &link{limit: limit, in: bufio.NewReader(limit), out: conn, hangUp: hangUp}
}

// next returns the next request, after refusing any message that is none. It returns nil when there can be no more,
// with an error unless the client has merely hung up.
func (l *link) next() (*request, error) {
	for {
		l.limit.N = maxMessage
		content, err := dap.ReadBaseMessage(l.in)
		switch {
		case err != nil && l.limit.N == 0:
			err = errors.New("its header has no end")
		case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
			return nil, nil
		}
		r := new(request)
		if err != nil {
			// There is no telling where the next message would begin.
			err = fmt.Errorf("cannot read a message of the Debug Adapter Protocol: %w", err)
			l.respond(r, nil, err)
			return nil, err
		}
		switch err := json.Unmarshal(content, r); {
		case err != nil:
			l.respond(r, nil, fmt.Errorf("the message is malformed: %w", err))
		case r.Type != "request":
			l.respond(r, nil, errors.New(`the message's type is not "request"`))
		default:
			return r, nil
		}
	}
}

func (l *link) send(header *dap.ProtocolMessage, message dap.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seq++
	header.Seq = l.seq
	if dap.WriteProtocolMessage(l.out, message) != nil {
		l.hangUp()
	}
}

func (l *link) respond(to *request, body any, err error) {
	m := &struct {
		dap.Response
		Body any `json:"body,omitempty"`
	}{dap.Response{RequestSeq: to.Seq, Command: to.Command, Success: err == nil}, body}
	m.Type = "response"
	switch {
	case errors.Is(err, context.Canceled):
		m.Message, m.Body = "cancelled", dap.ErrorResponseBody{}
	case err != nil:
		m.Message = session.Escape(err.Error())
		// Braces in a format name variables, so the text has to be one.
		m.Body = dap.ErrorResponseBody{Error: &dap.ErrorMessage{
			Id: 1, Format: "{cause}", Variables: map[string]string{"cause": m.Message}, ShowUser: to.Command == "launch",
		}}
	}
	l.send(&m.ProtocolMessage, m)
}

func (l *link) event(name string, body any) {
	m := &struct {
		dap.Event
		Body any `json:"body,omitempty"`
	}{dap.Event{Event: name}, body}
	m.Type = "event"
	l.send(&m.ProtocolMessage, m)
}

// category says how the editor shows a line of output.
type category string

const (
	console   category = "console"
	important category = "important"
	stdout    category = "stdout"
	stderr    category = "stderr"
)

// print shows text in the debug console, which would act on escape sequences.
func (l *link) print(as category, text string) {
	l.event("output", dap.OutputEventBody{Category: string(as), Output: spelling.EscapeExcept(text, "\t\n") + "\n"})
}
