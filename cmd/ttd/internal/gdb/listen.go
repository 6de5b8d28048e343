package gdb

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/gdbserver"
)

// Address is where to listen. It serves as a flag. The zero value is a Unix socket in a new private folder.
type Address struct{ network, address string }

// Set accepts a socket's path, PORT or :PORT on loopback, or HOST:PORT.
func (a *Address) Set(text string) error {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		port = text
	}
	switch _, portErr := strconv.ParseUint(port, 10, 16); {
	case strings.Contains(text, "/"):
		*a = Address{"unix", text}
	case portErr == nil:
		*a = Address{"tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)}
	default:
		return errors.New("expected PORT, HOST:PORT, or a socket's path with a / in it")
	}
	return nil
}

func (a *Address) String() string { return a.address }

// Type names the kind of flag.
func (a *Address) Type() string { return "address" }

func (a Address) listen() (net.Listener, error) {
	// A socket takes its mode from the mask, and is open to callers as soon as it exists.
	defer syscall.Umask(syscall.Umask(0o077))
	return net.Listen(a.network, a.address)
}

// ServePipe serves one client on standard input and output.
func ServePipe(ctx context.Context, s *session.Session, say capture.Say) error {
	return serve(ctx, s, struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}, say)
}

func serve(ctx context.Context, s *session.Session, conn io.ReadWriter, say capture.Say) error {
	return gdbserver.Serve(ctx, s, conn, gdbserver.Options{Explain: func(reason string) { say("%s", reason) }})
}

// Listen serves one client after another until ctx ends.
func Listen(ctx context.Context, s *session.Session, address Address, say capture.Say) error {
	if _, err := s.Where(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ttd-gdb-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	script, err := writeScript(dir, s, nil)
	if err != nil {
		return err
	}
	listener, err := cmp.Or(address, Address{"unix", filepath.Join(dir, "socket")}).listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		say("anyone who can reach %v can read this recording, with the program's environment and data", tcp)
	}
	say("listening; connect with: %s", text.ShellWords("gdb", "-x", script, "-ex", "target extended-remote "+listener.Addr().String()))
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		// Closing is what frees a write to a client that has stopped reading.
		keep := context.AfterFunc(ctx, func() { conn.Close() })
		if err := serve(ctx, s, conn, say); err != nil && ctx.Err() == nil {
			say("%v", err)
		}
		keep()
		conn.Close()
	}
}
