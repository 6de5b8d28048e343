package app

import (
	"context"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/work"
)

// catches is where the catchpoints are hit in one process, which is found in the background.
type catches struct {
	ids     []int
	process session.ImageID
	at      []session.Position
	finder  work.Slot
}

// follow looks again if the catchpoints or the process are not those of last time, and then calls found.
func (c *catches) follow(s *session.Session, group *work.Group, process session.ImageID, found func(error)) {
	var ids []int
	for _, b := range s.Breakpoints() {
		if b.Catch {
			ids = append(ids, b.ID)
		}
	}
	if slices.Equal(ids, c.ids) && process == c.process {
		return
	}
	c.ids, c.process, c.at = ids, process, nil
	c.finder.Stop()
	if len(ids) == 0 {
		return
	}
	c.finder.Start(group, func(ctx context.Context, post func(func())) {
		at, err := s.Caught(ctx, process)
		post(func() {
			c.at = at
			found(err)
		})
	})
}
