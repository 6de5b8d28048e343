package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

// following matches "p = p->next".
var following = lazy.Regexp(`\b(\w+) ?= ?((\w+)(?:\.|->)\w+)`)

// circle tells of the store that closed a list into a circle, if a lead's last step goes along one.
func (t *trail) circle(l *lead) {
	s := t.q.travel.revisit(l.path[len(l.path)-1])
	if s == nil {
		return
	}
	for _, parts := range following().FindAllStringSubmatch(s.line().code, -1) {
		pointer, link := s.line().evaluate(parts[1]), s.line().evaluate(parts[2])
		if parts[1] != parts[3] || pointer == nil || link == nil || !link.IsPointer() {
			continue
		}
		node, err := pointer.Uint()
		links := linksRound(s.View(), engine.Addr(node), spanOf(link).Addr-engine.Addr(node))
		if err != nil || links == nil {
			continue
		}
		if hit, found := t.q.travel.runBack(s.Position(), engine.Probes{Watches: links}); found {
			s = t.q.travel.here()
			t.add(l, s.step(Stored, "%sstores %s, the last link of a circle of %d through %s", s.by(), untyped.of(engine.Input{Value: hit.New}), len(links), parts[2]))
		}
		return
	}
}

// linksRound returns watches on the links of the circle that a list comes to, or nil if it has none that is short.
func linksRound(view engine.View, node, offset engine.Addr) []engine.Watch {
	const longest = 1024
	var links []engine.Watch
	for len(links) < longest && node != 0 {
		link := engine.Span{Addr: node + offset, Len: 8}
		if n := slices.IndexFunc(links, func(w engine.Watch) bool { return w.Span == link }); n >= 0 {
			return links[n:]
		}
		next, _ := inspect.ReadWord(view, link.Addr) // where it cannot be read, the list ends
		links, node = append(links, engine.Watch{Span: link, Changes: true}), engine.Addr(next)
	}
	return nil
}
