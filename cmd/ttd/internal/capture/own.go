package capture

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// OwnCode tells chaos mode where in a file the program's own code is.
func OwnCode(path string) (spans []engine.Span) {
	for _, r := range symbols.OwnCode(path) {
		spans = append(spans, engine.Span{Addr: engine.Addr(r.Start), Len: r.End - r.Start})
	}
	return spans
}
