package gdbserver

import (
	"context"
	"errors"
	"html"

	"github.com/ttd/ttd/session"
)

var errNoSignal = errors.New("the thread is not about to get a signal")

// signalInfo returns the inspected thread's $_siginfo.
func (g *server) signalInfo(context.Context) ([]byte, error) {
	at := g.session.State()
	if at.Signal == nil || g.inspected != 0 && g.inspected != at.TID {
		return nil, errNoSignal
	}
	return at.Signal.Info[:], nil
}

// nameAttribute returns what gives a thread its name in the list of threads.
func nameAttribute(name string) string {
	if name == "" {
		return ""
	}
	return ` name="` + html.EscapeString(session.Escape(name)) + `"`
}
