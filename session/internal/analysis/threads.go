package analysis

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
)

// threadTree is the threads of an image, oldest first.
type threadTree []threadNode

type threadNode struct {
	tid, parent engine.TID
	name        string
}

func readThreads(ctx context.Context, r *cursor.Replay, image engine.ImageID) (tree threadTree, _ error) {
	index := map[engine.TID]int{}
	for event, err := range r.Recording.Events(ctx, engine.EventRange{Image: image}) {
		if err != nil {
			return nil, err
		}
		for _, child := range event.Children() {
			index[child.TID] = len(tree)
			tree = append(tree, threadNode{tid: child.TID, parent: event.TID})
		}
		if name, ok := event.NewName(); ok {
			if n, known := index[event.TID]; known {
				tree[n].name = name
			}
		}
	}
	return tree, nil
}

// named returns the one thread that has a name, as far as the kernel keeps it, or 0.
func (tree threadTree) named(name string) engine.TID {
	const kept = 15
	name = name[:min(len(name), kept)]
	found := slices.DeleteFunc(slices.Clone(tree), func(t threadNode) bool { return t.name != name })
	if len(found) != 1 {
		return 0
	}
	return found[0].tid
}

// family returns a thread and all that descend from it.
func (tree threadTree) family(root engine.TID) (all []engine.TID) {
	for _, t := range tree {
		if t.tid == root || slices.Contains(all, t.parent) {
			all = append(all, t.tid)
		}
	}
	return all
}
