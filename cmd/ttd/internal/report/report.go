// Package report prints what is known of recordings without replaying them, as text or JSON.
package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
)

// Events prints one line for each event, up to the first error.
func Events(w io.Writer, events iter.Seq2[session.Event, error], asJSON bool) error {
	out := bufio.NewWriter(w)
	for event, err := range events {
		switch {
		case err != nil:
		case asJSON:
			_, err = out.Write(append(event.JSON(), '\n'))
		default:
			_, err = out.WriteString(event.String() + "\n")
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	return out.Flush()
}

// Info describes one recording in full.
func Info(w io.Writer, entry store.Entry, asJSON bool) error {
	if asJSON {
		return writeJSON(w, entry)
	}
	info := entry.Info
	rows := [][]string{
		{"recording", entry.Path},
		{"command", text.ShellWords(info.Command...)},
		{"folder", info.Dir},
		{"started", info.Started.Local().Format(time.DateTime + " MST")},
		{"duration", duration(info.Duration)},
		{"status", status(entry)},
		{"processes", fmt.Sprint(info.Processes)},
		{"threads", fmt.Sprint(info.Threads)},
		{"events", fmt.Sprint(info.Events)},
		{"size", text.Size(info.Size).String()},
		{"cpu", info.CPU},
		{"features", strings.Join(info.Features, " ")},
		{"format", fmt.Sprint(info.Version)},
	}
	if info.Attached {
		rows = append(rows, []string{"attached", "yes: the process was already running"})
	}
	if info.Chaos {
		rows = append(rows, []string{"chaos seed", fmt.Sprint(info.Seed)})
	}
	for _, warning := range info.Warnings {
		rows = append(rows, []string{"warning", warning})
	}
	return writeTable(w, rows)
}

// List describes recordings, one a line.
func List(w io.Writer, entries []store.Entry, asJSON bool) error {
	if asJSON {
		for _, entry := range entries {
			if err := writeJSON(w, entry); err != nil {
				return err
			}
		}
		return nil
	}
	if len(entries) == 0 {
		return nil
	}
	rows := [][]string{{"NAME", "STARTED", "DURATION", "SIZE", "STATUS", "COMMAND"}}
	for _, entry := range entries {
		info := entry.Info
		row := []string{entry.Name(), info.Started.Local().Format(time.DateTime)}
		if entry.Err != nil {
			rows = append(rows, append(row, "-", "-", damageLabel(entry.Err), "-"))
			continue
		}
		rows = append(rows, append(row, duration(info.Duration), text.Size(info.Size).String(), status(entry),
			shorten(text.ShellWords(info.Command...), 60)))
	}
	return writeTable(w, rows)
}

func damageLabel(err error) string {
	if errors.Is(err, engine.ErrDamaged) {
		return "damaged"
	}
	return "unreadable"
}

func shorten(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return s
}

func status(entry store.Entry) string {
	info := entry.Info
	if entry.InProgress {
		return "recording"
	}
	if !info.Complete {
		return "cut short"
	}
	if name := unix.SignalName(syscall.Signal(info.Status - 128)); name != "" {
		return fmt.Sprintf("%d (%s)", info.Status, name)
	}
	return fmt.Sprint(info.Status)
}

func duration(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return d.Round(time.Millisecond).String()
}

func writeTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = session.Escape(cell)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// summary is the JSON form of a recording. One that cannot be opened has an error in place of its details.
type summary struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	*details
}

type details struct {
	Command   []string  `json:"command"`
	Dir       string    `json:"dir"`
	Started   time.Time `json:"started"`
	Duration  float64   `json:"duration"` // in seconds
	Complete  bool      `json:"complete"`
	Recording bool      `json:"recording"` // it is still being made
	Status    *int      `json:"status"`    // null unless Complete
	Processes int       `json:"processes"`
	Threads   int       `json:"threads"`
	Events    uint64    `json:"events"`
	Size      uint64    `json:"size"`
	CPU       string    `json:"cpu"`
	Features  []string  `json:"features"`
	Format    int       `json:"format"`
	Attached  bool      `json:"attached"`
	Chaos     bool      `json:"chaos"`
	Seed      *uint64   `json:"seed,omitempty"`
	Warnings  []string  `json:"warnings"`
}

func summarise(entry store.Entry) summary {
	s, info := summary{Name: entry.Name(), Path: entry.Path}, entry.Info
	if entry.Err != nil {
		s.Error = entry.Err.Error()
		return s
	}
	s.details = &details{
		Command: info.Command, Dir: info.Dir, Started: info.Started, Duration: info.Duration.Seconds(),
		Complete: info.Complete, Recording: entry.InProgress,
		Processes: info.Processes, Threads: info.Threads, Events: info.Events, Size: info.Size,
		CPU: info.CPU, Features: append([]string{}, info.Features...), Format: info.Version, Chaos: info.Chaos, Attached: info.Attached,
		Warnings: append([]string{}, info.Warnings...),
	}
	if info.Complete {
		s.Status = &info.Status
	}
	if info.Chaos {
		s.Seed = &info.Seed
	}
	return s
}

func writeJSON(w io.Writer, entry store.Entry) error {
	line, err := json.Marshal(summarise(entry))
	if err != nil {
		return err
	}
	// JSON allows DEL, the C1 controls and the marks that reorder text to stand as they are. A terminal acts on them.
	var out []byte
	for _, r := range string(line) {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = append(out, string(r)...)
		}
	}
	_, err = w.Write(append(out, '\n'))
	return err
}
