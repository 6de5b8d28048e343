package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/work"
)

// inspector looks at the moment and sets breakpoints, without moving in time.
type inspector struct {
	session *session.Session
	screen  *screen
	prompts *prompter
	worker  *worker
	axis    *axis
	execute func(line string)
}

func (i *inspector) toggleBreakpoint(location string) {
	existing := 0
	if location == "" {
		location = i.screen.focused().Selection().Location
		if p, ok := i.screen.focused().(interface{ BreakpointHere() int }); ok {
			existing = p.BreakpointHere()
		}
	}
	switch {
	case existing != 0:
		i.screen.report(i.session.Delete(existing))
		i.axis.showMarks()
	case location != "":
		i.execute("break " + location)
	default:
		q := i.prompts.ask("break ", "", i.toggleBreakpoint)
		q.Example = "function, file:line or *0xADDR, then perhaps: if CONDITION"
		i.prompts.completeAs(q, "break ")
	}
}

func (i *inspector) watch(place string) {
	if place = cmp.Or(place, i.screen.subject(i.screen.focused().Selection().Place)); place == "" {
		i.prompts.askPlace("watch: ", i.watch)
		return
	}
	i.execute("watch " + place)
}

func (i *inspector) print(expression string) {
	if expression == "" {
		i.prompts.askExpression("print ", i.print, i.selectedChoice()...)
		return
	}
	i.execute("print " + expression)
}

func (i *inspector) pin(expression string) {
	if expression == "" {
		i.prompts.askExpression("pin: ", i.pin, i.selectedChoice()...)
		return
	}
	i.screen.panes.variables.Pin(expression)
	i.screen.reveal(layout.Variables)
	i.worker.refresh()
}

func (i *inspector) selectedChoice() []prompt.Choice {
	if selected := i.screen.focused().Selection().Value; selected != "" {
		return []prompt.Choice{{Line: selected, Note: "the selection"}}
	}
	return nil
}

func (i *inspector) examine(expression string) {
	if expression = cmp.Or(expression, i.screen.focused().Selection().Address); expression == "" {
		i.prompts.askExpression("memory at: ", i.examine)
		return
	}
	i.screen.panes.memory.Follow(expression)
	i.screen.focus(layout.Memory)
	i.worker.refresh()
}

// openLocation shows a file, function or address without moving in time.
func (i *inspector) openLocation(location string) {
	if location == "" {
		i.askLocation()
		return
	}
	i.worker.submit(work.Kept, "Opening", func(ctx context.Context) (func(), error) {
		place, err := i.resolve(ctx, location)
		source := i.worker.reader.Source(place.File)
		return func() {
			if place.PC != 0 {
				i.screen.panes.disassembly.Visit(session.Addr(place.PC))
				i.worker.refresh()
			}
			if source.Has(1) {
				i.screen.panes.source.Open(source, place.Line)
				i.screen.focus(layout.Source)
				return
			}
			i.screen.focus(layout.Disassembly)
			if source != nil {
				i.screen.report(source.Err)
			}
		}, err
	}, nil)
}

// resolve finds a location, or a file by the end of its name. It runs on the queue's goroutine.
func (i *inspector) resolve(ctx context.Context, location string) (session.Location, error) {
	files := i.session.Names(session.FileNames, "", 0)
	if n := slices.IndexFunc(files, func(file string) bool { return file == location || strings.HasSuffix(file, "/"+location) }); n >= 0 {
		return session.Location{File: files[n], Line: 1}, nil
	}
	places, err := i.session.Resolve(ctx, location)
	if err != nil || len(places) == 0 {
		return session.Location{}, cmp.Or(err, fmt.Errorf("%s is not found", location))
	}
	return places[0], nil
}

func (i *inspector) askLocation() {
	names := sync.OnceValue(func() (all []prompt.Choice) {
		for _, file := range i.session.Names(session.FileNames, "", 0) {
			all = append(all, prompt.Choice{Line: file, Label: filepath.Base(file), Note: filepath.Dir(file)})
		}
		for _, function := range i.session.Names(session.FunctionNames, "", 0) {
			all = append(all, prompt.Choice{Line: function})
		}
		return all
	})
	q := i.prompts.ask("open: ", "", i.openLocation)
	q.Pick, q.Example = true, "a file, a function, file:line or *0xADDR"
	i.prompts.completeWith(q, func(line string) []prompt.Choice { return prompt.Filter(names(), line) })
}

func (i *inspector) switchSyntax() {
	i.screen.panes.disassembly.SetSyntax(!i.screen.panes.disassembly.Wants().ATT)
	i.screen.reveal(layout.Disassembly)
	i.worker.refresh()
}
