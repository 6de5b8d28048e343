package app

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/exp/teatest/v2"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/testdata/fixture"
	"github.com/ttd/ttd/ui/internal/config"
)

var namedKeys = map[string]rune{
	"left": tea.KeyLeft, "right": tea.KeyRight, "up": tea.KeyUp, "down": tea.KeyDown, "home": tea.KeyHome, "end": tea.KeyEnd,
	"pgup": tea.KeyPgUp, "pgdown": tea.KeyPgDown, "enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "delete": tea.KeyDelete,
}

// key makes the message for a key's name.
func key(name string) tea.KeyPressMsg {
	var k tea.KeyPressMsg
	for prefix, modifier := range map[string]tea.KeyMod{"ctrl+": tea.ModCtrl, "shift+": tea.ModShift} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			k.Mod, name = modifier, rest
		}
	}
	k.Code = namedKeys[name]
	if k.Code == 0 {
		k.Code = []rune(name)[0]
		if k.Mod == 0 {
			k.Text = name
		}
	}
	return k
}

// driver runs the screen over a real recording, and lets a test look at it between updates.
type driver struct {
	*Model
	t       *testing.T
	program *teatest.TestModel
	frame   string                 // the last one drawn
	misfit  atomic.Pointer[string] // the first frame that broke the screen's bounds
}

// peek runs on the loop.
type peek func()

func (d *driver) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if run, ok := msg.(peek); ok {
		run()
		return d, nil
	}
	_, cmd := d.Model.Update(msg)
	return d, cmd
}

func (d *driver) View() tea.View {
	view := d.Model.View()
	if view.Content == d.frame {
		return view
	}
	d.frame = view.Content
	rows := strings.Split(view.Content, "\n")
	for _, row := range rows {
		if ansi.StringWidthWc(row) > d.screen.width || len(rows) > max(d.screen.height, 1) {
			d.misfit.CompareAndSwap(nil, &view.Content)
		}
	}
	return view
}

func record(t *testing.T, command ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "recording")
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	options := engine.RecordOptions{Dir: dir, Command: command, Stdin: null, Stdout: null, Stderr: null}
	if _, err := engine.Record(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	return dir
}

func recordSource(t *testing.T, name string) string { return record(t, fixture.Build(t, name)) }

func drive(t *testing.T, recording string) *driver {
	t.Helper()
	s, err := session.Open(recording, session.Options{FollowSource: true})
	if err != nil {
		t.Fatal(err)
	}
	settings, _ := config.Load("")
	m, err := New(t.Context(), s, settings)
	if err != nil {
		t.Fatal(err)
	}
	d := &driver{Model: m, t: t}
	d.program = teatest.NewTestModel(t, d, teatest.WithInitialTermSize(120, 40))
	t.Cleanup(func() {
		d.program.Send(tea.Quit())
		d.program.WaitFinished(t)
		if err := m.Close(); err != nil {
			t.Error(err)
		}
		s.Close()
		if frame := d.misfit.Load(); frame != nil {
			t.Errorf("a frame does not fit the screen:\n%s", *frame)
		}
	})
	d.idle()
	return d
}

// idle waits until all work has shown, and returns the screen's text.
func (d *driver) idle() (screen string) {
	d.t.Helper()
	deadline := time.After(2 * time.Minute)
	for {
		busy := make(chan bool, 1)
		d.program.Send(peek(func() {
			screen = ansi.Strip(d.frame)
			busy <- d.worker.behind || d.group.Reading()
		}))
		select {
		case still := <-busy:
			if !still {
				return screen
			}
			time.Sleep(5 * time.Millisecond)
		case <-deadline:
			d.t.Fatalf("the screen never came to rest:\n%s", screen)
		}
	}
}

// press sends keys by name, all at once, and waits for what they do.
func (d *driver) press(keys string) *driver {
	d.t.Helper()
	for name := range strings.FieldsSeq(keys) {
		d.program.Send(key(name))
	}
	d.idle()
	return d
}

func (d *driver) write(line string) *driver {
	d.t.Helper()
	for _, r := range line {
		d.program.Send(key(string(r)))
	}
	d.idle()
	return d
}

func (d *driver) enter(line string) *driver {
	d.t.Helper()
	return d.write(line).press("enter")
}

// shows expects texts on the screen, and those that start with "!" not to be there.
func (d *driver) shows(texts ...string) *driver {
	d.t.Helper()
	d.expect(d.idle(), texts)
	return d
}

// heads is shows for the top row.
func (d *driver) heads(texts ...string) *driver {
	d.t.Helper()
	top, _, _ := strings.Cut(d.idle(), "\n")
	d.expect(top, texts)
	return d
}

func (d *driver) expect(part string, texts []string) {
	d.t.Helper()
	for _, want := range texts {
		if text, absent := strings.CutPrefix(want, "!"); strings.Contains(part, text) == absent {
			d.t.Fatalf("expected %q:\n%s", want, d.idle())
		}
	}
}

func (d *driver) position() session.Position {
	d.idle()
	return d.session.State().Position
}
