// Package listen holds the rules of every socket that ttd serves on: private unless the user says otherwise, and one
// client at a time.
package listen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
)

// Stdio is the connection to the process that started ttd.
var Stdio io.ReadWriter = struct {
	io.Reader
	io.Writer
}{os.Stdin, os.Stdout}

// Address is where to listen. It serves as a flag.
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

// Socket returns the address of a Unix socket.
func Socket(path string) Address { return Address{"unix", path} }

// Shared reports whether other users can connect.
func (a Address) Shared() bool { return a.network == "tcp" }

func (a Address) listen() (net.Listener, error) {
	// A socket takes its mode from the mask, and is open to callers as soon as it exists.
	defer syscall.Umask(syscall.Umask(0o077))
	return net.Listen(a.network, a.address)
}

// Serve calls ready once clients can connect, then serves one after another until ctx ends.
func (a Address) Serve(ctx context.Context, say capture.Say, ready func(net.Addr), serve func(io.ReadWriter) error) error {
	listener, err := a.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if tcp, ok := listener.Addr().(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		say("anyone who can reach %v can read this recording, with the program's environment and data", tcp)
	}
	ready(listener.Addr())
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		// Closing is what frees a write to a client that has stopped reading.
		keep := context.AfterFunc(ctx, func() { conn.Close() })
		if err := serve(conn); err != nil && ctx.Err() == nil {
			say("%v", err)
		}
		keep()
		conn.Close()
	}
}
