package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessage = 1 << 20
	// parting is how long the calls that a client made before it hung up may still take.
	parting = time.Second
)

// link carries one message a line. The SDK's own transport hangs up on a bad message without a word; this one
// answers it with an error, and reads on.
type link struct {
	ctx      context.Context
	hangUp   context.CancelFunc
	in       *bufio.Reader
	messages chan jsonrpc.Message

	mu         sync.Mutex
	out        io.Writer
	unanswered map[jsonrpc.ID]bool
	ended      bool // there will be no more calls
}

func newLink(ctx context.Context, conn io.ReadWriter) *link {
	l := &link{in: bufio.NewReaderSize(conn, maxMessage), out: conn, messages: make(chan jsonrpc.Message), unanswered: map[jsonrpc.ID]bool{}}
	l.ctx, l.hangUp = context.WithCancel(ctx)
	return l
}

func (l *link) Connect(context.Context) (mcp.Connection, error) {
	go func() {
		l.receive()
		l.update(func() { l.ended = true })
		time.AfterFunc(parting, l.hangUp)
	}()
	return l, nil
}

func (l *link) receive() {
	for {
		line, err := l.in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			l.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is longer than %d bytes", maxMessage))
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = l.in.ReadSlice('\n')
			}
		} else if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			l.deliver(bytes.Clone(line))
		}
		if err != nil {
			return
		}
	}
}

func (l *link) deliver(line []byte) {
	if !json.Valid(line) {
		l.refuse(nil, jsonrpc.CodeParseError, "the message is not JSON")
		return
	}
	var envelope struct{ ID any }
	_ = json.Unmarshal(line, &envelope) // with no id, an error has none
	// The SDK would drop the fraction, and answer under another call's id.
	if number, ok := envelope.ID.(float64); ok && number != math.Trunc(number) {
		l.refuse(nil, jsonrpc.CodeInvalidRequest, "an id must be a string or a whole number")
		return
	}
	message, err := jsonrpc.DecodeMessage(line)
	if err != nil {
		id, _ := jsonrpc.MakeID(envelope.ID)
		l.refuse(id.Raw(), jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is not one JSON-RPC request: %.200v", err))
		return
	}
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		l.update(func() { l.unanswered[request.ID] = true })
	}
	select {
	case l.messages <- message:
	case <-l.ctx.Done():
	}
}

// update changes what the link waits for, and hangs up if that is nothing.
func (l *link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	if l.ended && len(l.unanswered) == 0 {
		l.hangUp()
	}
}

func (l *link) refuse(id any, code int64, reason string) {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "error": jsonrpc.Error{Code: code, Message: reason}}) // these always can be
	l.writeLine(line)
}

func (l *link) writeLine(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, err := l.out.Write(append(line, '\n')); err != nil {
		l.hangUp()
	}
}

func (l *link) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.messages:
		return message, nil
	case <-l.ctx.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	l.writeLine(line)
	if response, ok := message.(*jsonrpc.Response); ok {
		l.update(func() { delete(l.unanswered, response.ID) })
	}
	return nil
}

func (l *link) Close() error {
	l.hangUp()
	return nil
}

func (l *link) SessionID() string { return "" }
