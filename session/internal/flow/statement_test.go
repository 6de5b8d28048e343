package flow

import (
	"strings"
	"testing"
)

func TestEncloses(t *testing.T) {
	lines := strings.Split(`void take(struct queue *q) {
    if (!q) { return; }
    for (;;) {
        while (q->empty
            || q->busy) {
#ifdef TRACE
            trace(q,
                  "waiting");
#endif
        }
        if (q->last)
        {
            break;
        }
        else
            next(q);
        switch (q->kind) {
        case 1:
            one();
        }
    }
}`, "\n")
	for _, c := range []struct {
		test, line int
		want       bool
	}{
		{1, 2, false}, {2, 2, true}, {2, 7, false}, {3, 19, true}, {5, 8, true}, {4, 11, false},
		{11, 13, true}, {11, 16, true}, {11, 17, false}, {17, 19, true}, {13, 11, false}, {3, 99, false},
	} {
		if got := StatementAt("q.c", lines, c.test).Encloses(StatementAt("q.c", lines, c.line)); got != c.want {
			t.Errorf("line %d encloses line %d: got %v", c.test, c.line, got)
		}
	}
	if s := StatementAt("q.c", lines, 5); s.Line() != 4 || !s.IsLoop() {
		t.Errorf("line 5 is part of the loop on line 4, not of %+v", s)
	}
}
