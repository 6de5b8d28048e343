package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
)

// Bookmark is a named moment, saved with the recording.
type Bookmark struct {
	Name string
	At   At
}

const bookmarksNote = "bookmarks"

// savedBookmark is a bookmark as the recording holds it.
type savedBookmark struct {
	Name     string `json:"name"`
	Position string `json:"position"`
	PID      TID    `json:"pid"`
	TID      TID    `json:"tid"`
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// readBookmarks returns what is saved now, which another ttd may have added to.
func (s *Session) readBookmarks() ([]Bookmark, error) {
	data, err := s.recording.LoadNote(bookmarksNote)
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
		list = append(list, Bookmark{Escape(b.Name), At{position, b.PID, b.TID, position.PC, Escape(b.Function), b.File, b.Line}})
	}
	return list, nil
}

func (s *Session) loadBookmarks() {
	var err error
	if s.bookmarks, err = s.readBookmarks(); err != nil {
		s.warnings = append(s.warnings, "the bookmarks cannot be read: "+err.Error())
	}
}

// changeBookmarks saves the list that change makes of the latest one.
func (s *Session) changeBookmarks(change func([]Bookmark) ([]Bookmark, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := s.readBookmarks()
	if err != nil {
		list = slices.Clone(s.bookmarks)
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
		err = s.recording.SaveNote(bookmarksNote, data)
	}
	if err != nil {
		return fmt.Errorf("saving the bookmarks: %w", err)
	}
	s.bookmarks = list
	return nil
}

func named(name string) func(Bookmark) bool { return func(b Bookmark) bool { return b.Name == name } }

// Bookmarks lists the bookmarks in time order.
func (s *Session) Bookmarks() []Bookmark {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.bookmarks)
}

// SetBookmark names the cursor's moment, replacing a bookmark of that name. An empty name gets a number.
func (s *Session) SetBookmark(name string) (Bookmark, error) {
	b := Bookmark{Escape(strings.TrimSpace(name)), s.State().At}
	err := s.changeBookmarks(func(list []Bookmark) ([]Bookmark, error) {
		for n := 1; b.Name == ""; n++ {
			if !slices.ContainsFunc(list, named(strconv.Itoa(n))) {
				b.Name = strconv.Itoa(n)
			}
		}
		return append(slices.DeleteFunc(list, named(b.Name)), b), nil
	})
	return b, err
}

// DeleteBookmark removes a bookmark.
func (s *Session) DeleteBookmark(name string) error {
	return s.changeBookmarks(func(list []Bookmark) ([]Bookmark, error) {
		if !slices.ContainsFunc(list, named(name)) {
			return nil, errNoBookmark(name)
		}
		return slices.DeleteFunc(list, named(name)), nil
	})
}

func errNoBookmark(name string) error {
	return fmt.Errorf("there is no bookmark %q; `bookmarks` lists them", name)
}
