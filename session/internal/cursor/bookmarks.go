package cursor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// Bookmark is a named moment, saved with the recording.
type Bookmark struct {
	Name string
	At   inspect.At
}

// Bookmarks is the recording's bookmarks.
type Bookmarks struct {
	file *engine.Recording
	mu   sync.Mutex
	all  []Bookmark
}

// LoadBookmarks reads the bookmarks. If that fails, it returns an empty list that still works.
func LoadBookmarks(file *engine.Recording) (m *Bookmarks, err error) {
	m = &Bookmarks{file: file}
	m.all, err = m.read()
	return m, err
}

const bookmarksNote = "bookmarks"

// savedBookmark is a bookmark as the recording holds it.
type savedBookmark struct {
	Name     string     `json:"name"`
	Position string     `json:"position"`
	PID      engine.TID `json:"pid"`
	TID      engine.TID `json:"tid"`
	Function string     `json:"function,omitempty"`
	File     string     `json:"file,omitempty"`
	Line     int        `json:"line,omitempty"`
}

// read returns what is saved now, which another ttd may have added to.
func (m *Bookmarks) read() ([]Bookmark, error) {
	data, err := m.file.LoadNote(bookmarksNote)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	var saved []savedBookmark
	if err := json.Unmarshal(data, &saved); err != nil {
		return nil, err
	}
	var list []Bookmark
	for _, b := range saved {
		position, err := engine.ParsePosition(b.Position)
		if err != nil {
			return nil, err
		}
		at := inspect.At{Position: position, PID: b.PID, TID: b.TID, PC: position.PC, Function: spelling.Escape(b.Function), File: b.File, Line: b.Line}
		list = append(list, Bookmark{spelling.Escape(b.Name), at})
	}
	return list, nil
}

// change saves the list that change makes of the latest one.
func (m *Bookmarks) change(change func([]Bookmark) ([]Bookmark, error)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	list, err := m.read()
	if err != nil {
		list = slices.Clone(m.all)
	}
	if list, err = change(list); err != nil {
		return err
	}
	slices.SortFunc(list, func(a, b Bookmark) int {
		return cmp.Or(a.At.Position.Compare(b.At.Position), strings.Compare(a.Name, b.Name))
	})
	saved := []savedBookmark{}
	for _, b := range list {
		saved = append(saved, savedBookmark{b.Name, b.At.Position.String(), b.At.PID, b.At.TID, b.At.Function, b.At.File, b.At.Line})
	}
	data, err := json.Marshal(saved)
	if err == nil {
		err = m.file.SaveNote(bookmarksNote, data)
	}
	if err != nil {
		return fmt.Errorf("saving the bookmarks: %w", err)
	}
	m.all = list
	return nil
}

func named(name string) func(Bookmark) bool { return func(b Bookmark) bool { return b.Name == name } }

// List lists the bookmarks in time order.
func (m *Bookmarks) List() []Bookmark {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.all)
}

// Find returns the bookmark that has a name.
func (m *Bookmarks) Find(name string) (Bookmark, error) {
	all := m.List()
	if n := slices.IndexFunc(all, named(name)); n >= 0 {
		return all[n], nil
	}
	return Bookmark{}, errNoBookmark(name)
}

// Set names a moment, replacing a bookmark of that name. An empty name gets a number.
func (m *Bookmarks) Set(name string, at inspect.At) (Bookmark, error) {
	b := Bookmark{spelling.Escape(strings.TrimSpace(name)), at}
	err := m.change(func(list []Bookmark) ([]Bookmark, error) {
		for n := 1; b.Name == ""; n++ {
			if !slices.ContainsFunc(list, named(strconv.Itoa(n))) {
				b.Name = strconv.Itoa(n)
			}
		}
		return append(slices.DeleteFunc(list, named(b.Name)), b), nil
	})
	return b, err
}

// Delete removes a bookmark.
func (m *Bookmarks) Delete(name string) error {
	return m.change(func(list []Bookmark) ([]Bookmark, error) {
		if !slices.ContainsFunc(list, named(name)) {
			return nil, errNoBookmark(name)
		}
		return slices.DeleteFunc(list, named(name)), nil
	})
}

func errNoBookmark(name string) error {
	return fmt.Errorf("there is no bookmark %q; `bookmarks` lists them", name)
}
