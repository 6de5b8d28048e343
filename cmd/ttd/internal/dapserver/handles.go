package dapserver

import (
	"fmt"

	"github.com/google/go-dap"
)

// handles numbers what the editor may refer to until the next stop. A number is never used again, so a request that
// crosses a move gets an error and not some other value.
type handles struct {
	last    int
	items   map[int]any
	frames  map[frame]int
	nodes   map[nodeName]node
	threads *dap.ThreadsResponseBody
}

func (h *handles) forget() { *h = handles{last: h.last} }

func (h *handles) add(item any) int {
	if h.items == nil {
		h.items, h.frames, h.nodes = map[int]any{}, map[frame]int{}, map[nodeName]node{}
	}
	h.last++
	h.items[h.last] = item
	return h.last
}

func (h *handles) addFrame(f frame) int {
	if h.frames[f] == 0 {
		id := h.add(f)
		h.frames[f] = id
	}
	return h.frames[f]
}

func lookUp[T any](h *handles, id int) (T, error) {
	item, ok := h.items[id].(T)
	if !ok {
		return item, fmt.Errorf("the reference %d means nothing at this stop", id)
	}
	return item, nil
}
