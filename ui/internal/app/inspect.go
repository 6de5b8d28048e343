package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/work"
)

func (m *Model) toggleBreakpoint(location string) {
	existing := 0
	if location == "" {
		location = m.focused().Selection().Location
		if p, ok := m.focused().(interface{ BreakpointHere() int }); ok {
			existing = p.BreakpointHere()
		}
	}
	switch {
	case existing != 0:
		m.report(m.session.Delete(existing))
		m.showMarks()
	case location != "":
		m.execute("break " + location)
	default:
		q := m.ask("break ", "", m.toggleBreakpoint)
		q.Example = "function, file:line or *0xADDR, then perhaps: if CONDITION"
		m.completeAs(q, "break ")
	}
}

func (m *Model) watch(place string) {
	if place = cmp.Or(place, m.subject(m.focused().Selection().Place)); place == "" {
		m.askPlace("watch: ", m.watch)
		return
	}
	m.execute("watch " + place)
}

func (m *Model) print(expression string) {
	if expression == "" {
		m.askExpression("print ", m.print, m.selectedChoice()...)
		return
	}
	m.execute("print " + expression)
}

func (m *Model) pin(expression string) {
	if expression == "" {
		m.askExpression("pin: ", m.pin, m.selectedChoice()...)
		return
	}
	m.panes.variables.Pin(expression)
	m.reveal(layout.Variables)
	m.refresh()
}

func (m *Model) selectedChoice() []prompt.Choice {
	if selected := m.focused().Selection().Value; selected != "" {
		return []prompt.Choice{{Line: selected, Note: "the selection"}}
	}
	return nil
}

func (m *Model) examine(expression string) {
	if expression = cmp.Or(expression, m.focused().Selection().Address); expression == "" {
		m.askExpression("memory at: ", m.examine)
		return
	}
	m.panes.memory.Follow(expression)
	m.focus(layout.Memory)
	m.refresh()
}

// openLocation shows a file, function or address without moving in time.
func (m *Model) openLocation(location string) {
	if location == "" {
		m.askLocation()
		return
	}
	m.submit(work.Kept, "Opening", func(ctx context.Context) (func(), error) {
		place, err := m.resolve(ctx, location)
		source := m.traveller.camera.Source(place.File)
		return func() {
			if place.PC != 0 {
				m.panes.disassembly.Visit(session.Addr(place.PC))
				m.refresh()
			}
			if source.Has(1) {
				m.panes.source.Open(source, place.Line)
				m.focus(layout.Source)
			} else if m.focus(layout.Disassembly); source != nil {
				m.report(source.Err)
			}
		}, err
	}, nil)
}

// resolve finds a location, or a file by the end of its name. It runs on the queue's goroutine.
func (m *Model) resolve(ctx context.Context, location string) (session.Location, error) {
	files := m.session.Names(session.FileNames, "", 0)
	if i := slices.IndexFunc(files, func(file string) bool { return file == location || strings.HasSuffix(file, "/"+location) }); i >= 0 {
		return session.Location{File: files[i], Line: 1}, nil
	}
	places, err := m.session.Resolve(ctx, location)
	if err != nil || len(places) == 0 {
		return session.Location{}, cmp.Or(err, fmt.Errorf("%s is not found", location))
	}
	return places[0], nil
}

func (m *Model) askLocation() {
	names := sync.OnceValue(func() (all []prompt.Choice) {
		for _, file := range m.session.Names(session.FileNames, "", 0) {
			all = append(all, prompt.Choice{Line: file, Label: filepath.Base(file), Note: filepath.Dir(file)})
		}
		for _, function := range m.session.Names(session.FunctionNames, "", 0) {
			all = append(all, prompt.Choice{Line: function})
		}
		return all
	})
	q := m.ask("open: ", "", m.openLocation)
	q.Pick, q.Example = true, "a file, a function, file:line or *0xADDR"
	m.completeWith(q, func(line string) []prompt.Choice { return prompt.Filter(names(), line) })
}

func (m *Model) copySelection() {
	if selected := m.focused().Selection().Text; selected != "" {
		m.copy(selected)
	} else {
		m.copyPosition()
	}
}

func (m *Model) copyPosition() { m.copy(m.state.Position.String()) }

func (m *Model) copy(value string) {
	m.commands = append(m.commands, tea.SetClipboard(value))
	m.say("Copied " + value)
}

func (m *Model) switchSyntax() {
	m.panes.disassembly.SetSyntax(!m.panes.disassembly.Wants().ATT)
	m.reveal(layout.Disassembly)
	m.refresh()
}
