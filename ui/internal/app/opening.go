package app

import (
	"context"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/work"
)

// open makes the first move, which has nothing before it to undo to.
func (m *Model) open() {
	label := "Replaying to main"
	if m.At != "" {
		label = "Seeking"
	} else if m.session.Failed() {
		label = "Replaying to the failure"
	}
	m.worker.submit(work.Seek, label, func(ctx context.Context) (func(), error) {
		if m.At == "" {
			if _, err := m.session.SeekOpening(ctx); err != nil {
				return nil, err
			}
		} else if err := m.session.Execute(ctx, "goto "+m.At).Err; ctx.Err() != nil {
			return nil, err
		} else if err != nil {
			return func() { m.fail(fmt.Errorf("--at: %w", err)) }, nil
		}
		// A failure with a cause of its own is enough to be going on with.
		noCause := !m.session.Failed() || m.session.State().Stop == session.StopEnd
		then := func() {
			if noCause {
				m.offerRecovered()
			}
			if m.At == "" && m.session.Failed() {
				m.analysis.offerWaits()
			}
		}
		return then, m.session.ForgetMoves(context.WithoutCancel(ctx))
	}, nil)
}

// fail closes the screen.
func (m *Model) fail(err error) {
	m.err = err
	m.send(tea.Quit)
}

func (m *Model) offerRecovered() {
	m.offer.Start(m.group, func(ctx context.Context, post func(func())) {
		// The Events pane reports a log that cannot be read.
		if headline, _ := m.session.Recovered(ctx); headline != "" {
			post(func() { m.screen.say(":goto panic goes to a panic that was " + headline) })
		}
	})
}
