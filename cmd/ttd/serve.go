package main

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/dapserver"
	"github.com/ttd/ttd/cmd/ttd/internal/gdb"
	"github.com/ttd/ttd/cmd/ttd/internal/listen"
	"github.com/ttd/ttd/cmd/ttd/internal/mcpserver"
	"github.com/ttd/ttd/session"
)

// serveFlags are the flags of serve.
type serveFlags struct {
	sessionFlags
	gdb, dap, mcp bool
	stdio         bool
	address       listen.Address
}

func serveCommand() *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve (--dap | --mcp | --gdb) [--listen ADDRESS | --stdio] [flags] [TRACE]",
		Short: "Offer a recording to an editor or a coding assistant",
		Long: `Serve speaks one of three protocols.

  --dap   the Debug Adapter Protocol, for editors; on standard input and output unless --listen is given
  --mcp   the Model Context Protocol, for coding assistants; on standard input and output
  --gdb   gdb's remote protocol; by default on a Unix socket that only you can reach

On standard input and output it ends with its client. On a socket it serves one client at a time, until it
is interrupted. ADDRESS is a socket's path, a PORT on loopback (0 for any), or HOST:PORT. There is no
password: whoever can reach a port can read all that the recorded program did.`,
		Example: `  ttd serve --dap
  ttd serve --mcp crash.ttd
  ttd serve --gdb --listen 2345 crash.ttd
  gdb -ex 'target extended-remote | ttd serve --gdb --stdio'`,
		PreRunE: func(*cobra.Command, []string) error { return flags.check() },
		RunE: func(command *cobra.Command, args []string) error {
			serve := flags.serveGDB
			switch {
			case flags.dap:
				serve = flags.serveDAP
			case flags.mcp:
				serve = flags.serveMCP
			}
			if len(args) > 0 || flags.gdb || flags.address.Shared() {
				return onTrace(serve)(command, args)
			}
			// The client will say which recording it wants.
			return action(func(*cobra.Command, []string) error { return serve("") })(command, args)
		},
	}
	set := command.Flags()
	set.BoolVar(&flags.dap, "dap", false, "speak the Debug Adapter Protocol")
	set.BoolVar(&flags.mcp, "mcp", false, "speak the Model Context Protocol")
	set.BoolVar(&flags.gdb, "gdb", false, "speak gdb's remote protocol")
	set.Var(&flags.address, "listen", "listen on `ADDRESS`")
	set.BoolVar(&flags.stdio, "stdio", false, "serve one client on standard input and output")
	flags.addTo(command)
	return takesTrace(command)
}

func (f *serveFlags) listens() bool { return f.address != listen.Address{} }

func (f *serveFlags) check() error {
	switch {
	case !f.gdb && !f.dap && !f.mcp, f.gdb && f.dap, f.gdb && f.mcp, f.dap && f.mcp:
		return errors.New("name one protocol: --dap, --mcp or --gdb")
	case f.stdio && f.listens():
		return errors.New("--stdio and --listen cannot go together")
	case f.mcp && f.listens():
		return errors.New("--mcp serves on standard input and output, and cannot --listen")
	}
	return nil
}

func (f *serveFlags) serveGDB(path string) error {
	return f.with(path, func(ctx context.Context, s *session.Session) error {
		if f.stdio {
			return gdb.ServePipe(ctx, s, say)
		}
		return gdb.Listen(ctx, s, f.address, say)
	})
}

func (f *serveFlags) serveDAP(path string) error {
	options := dapserver.Options{Trace: path, Confined: f.address.Shared(), Session: f.options()}
	return cancellably(false, func(ctx context.Context) error {
		serve := func(conn io.ReadWriter) error { return dapserver.Serve(ctx, conn, options) }
		if !f.listens() {
			return serve(listen.Stdio)
		}
		if path != "" { // a recording that cannot be opened is better refused now than at launch
			s, err := session.Open(path, options.Session)
			if err != nil {
				return err
			}
			s.Close()
		}
		return f.address.Serve(ctx, say, func(at net.Addr) { say("listening on %v", at) }, serve)
	})
}

func (f *serveFlags) serveMCP(path string) error {
	options := mcpserver.Options{Trace: path, Version: version(), Session: f.options()}
	return cancellably(false, func(ctx context.Context) error { return mcpserver.Serve(ctx, listen.Stdio, options) })
}
