// Package ui is the terminal interface to a session.
//
// The root model (internal/app) runs on Bubble Tea's loop and never waits. One worker (internal/work) makes the moves
// and then copies the moment out of the session (internal/snapshot); the panes (internal/pane) draw from that copy.
// Keys, hints, help and the key reference all come from one table (internal/action), and all text passes through
// internal/text, which escapes it.
package ui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/term"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/app"
	"github.com/ttd/ttd/ui/internal/config"
)

// Options tune the interface. The zero value follows the user's config file and terminal.
type Options struct {
	// Theme overrides the config file's: "auto", "dark", "light", "ansi", "plain", or one of the user's own.
	Theme string
	// At is where to open, as the command goto takes it. If there is no such moment, Run fails.
	At string
}

// OwnPatterns returns the config file's value for session.Options.Own.
func OwnPatterns() ([]string, error) {
	settings, err := config.Load(config.Dir())
	return settings.Own, err
}

// Run shows a session on the terminal until the user quits or ctx ends. It opens at the failure if there is one,
// else at main. The session should be opened with FollowSource, and is the caller's to close.
func Run(ctx context.Context, s *session.Session, options Options) error {
	if !term.IsTerminal(os.Stdout.Fd()) || os.Getenv("TERM") == "dumb" {
		return errors.New("the UI needs a terminal; in a script or a pipe use `ttd query`")
	}
	settings, err := config.Load(config.Dir())
	if err != nil {
		return err
	}
	if options.Theme != "" {
		settings.Theme = options.Theme
	}
	// Bubble Tea would catch only the first two, and perhaps not until it has drawn the screen.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	model, err := app.New(ctx, s, settings)
	if err != nil {
		return err
	}
	model.At = options.At
	programOptions := []tea.ProgramOption{tea.WithoutSignalHandler()}
	if os.Getenv("NO_COLOR") != "" { // any value counts, not only those that read as true
		programOptions = append(programOptions, tea.WithColorProfile(colorprofile.ASCII))
	}
	_, err = tea.NewProgram(model, programOptions...).Run()
	return errors.Join(model.Close(), err)
}
