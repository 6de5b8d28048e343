package gdb

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/listen"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/gdbserver"
)

// ServePipe serves one client on standard input and output.
func ServePipe(ctx context.Context, s *session.Session, say capture.Say) error {
	return serve(ctx, s, listen.Stdio, say)
}

func serve(ctx context.Context, s *session.Session, conn io.ReadWriter, say capture.Say) error {
	return gdbserver.Serve(ctx, s, conn, gdbserver.Options{Explain: func(reason string) { say("%s", reason) }})
}

// Listen serves one client after another until ctx ends. With no address it makes a Unix socket in a new private folder.
func Listen(ctx context.Context, s *session.Session, address listen.Address, say capture.Say) error {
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
	ready := func(at net.Addr) {
		say("listening; connect with: %s", text.ShellWords("gdb", "-x", script, "-ex", "target extended-remote "+at.String()))
	}
	address = cmp.Or(address, listen.Socket(filepath.Join(dir, "socket")))
	return address.Serve(ctx, say, ready, func(conn io.ReadWriter) error { return serve(ctx, s, conn, say) })
}
