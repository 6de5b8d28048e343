package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/cursor"
)

// Breakpoints lists the breakpoints and watches by id.
func (s *Session) Breakpoints() []Breakpoint {
	return convert(s.breakpoints.Describe(), func(b cursor.BreakpointInfo) Breakpoint { return Breakpoint(b) })
}

// Break sets a breakpoint. The condition may be empty.
func (s *Session) Break(ctx context.Context, location, condition string) (Breakpoint, error) {
	b, err := s.breakpoints.Break(ctx, location, condition)
	return Breakpoint(b), err
}

// Watch sets a watch on the bytes that a place has now. The condition may be empty.
func (s *Session) Watch(ctx context.Context, place, condition string) (Breakpoint, error) {
	b, err := s.breakpoints.Watch(ctx, place, condition)
	return Breakpoint(b), err
}

// Delete removes a breakpoint or watch; all of them if id is 0.
func (s *Session) Delete(id int) error { return s.breakpoints.Delete(id) }

// Bookmark is a named moment, saved with the recording.
type Bookmark struct {
	Name string
	At   At
}

func bookmarkOf(b cursor.Bookmark) Bookmark { return Bookmark{b.Name, At(b.At)} }

// Bookmarks lists the bookmarks in time order.
func (s *Session) Bookmarks() []Bookmark { return convert(s.bookmarks.List(), bookmarkOf) }

// SetBookmark names the cursor's moment, replacing a bookmark of that name. An empty name gets a number.
func (s *Session) SetBookmark(name string) (Bookmark, error) {
	b, err := s.bookmarks.Set(name, s.cursor.State().At)
	return bookmarkOf(b), err
}

// DeleteBookmark removes a bookmark.
func (s *Session) DeleteBookmark(name string) error { return s.bookmarks.Delete(name) }
