package flow

import (
	"strings"
	"testing"
)

var lines = strings.Split(`void take(struct queue *q) {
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
    for (q->at = 0;
         q->at < q->count; q->at++)
        drop(q);
}
static void drop(struct queue *q) {
    q->count = 0;

    q->at = 0;
}`, "\n")

func statementAt(line int) Statement { return StatementAt("q.c", lines, line) }

func TestLayout(t *testing.T) {
	for _, c := range []struct{ line, first, count, outer, body int }{
		{4, 4, 2, 3, 10}, {5, 4, 1, 3, 10}, {7, 7, 2, 4, 10}, {16, 16, 1, 11, 10}, {19, 19, 1, 17, 10},
		{22, 22, 2, 0, 10}, {23, 22, 1, 0, 10}, {24, 24, 1, 22, 10}, {27, 27, 1, 0, 2},
	} {
		s, got := statementAt(c.line), c
		got.first, got.count, got.outer, got.body = s.Line(), len(s.From(c.line)), 0, s.BodyLength(10)
		if outer, ok := s.Outer(); ok {
			got.outer = outer.Line()
		}
		if got != c {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
	if first, last := statementAt(29).Run(); first != 27 || last != 29 {
		t.Errorf("line 29 runs with lines 27 to 29, not %d to %d", first, last)
	}
}

func TestEncloses(t *testing.T) {
	for _, c := range []struct {
		test, line int
		want       bool
	}{
		{1, 2, false}, {2, 2, true}, {2, 7, false}, {3, 19, true}, {5, 8, true}, {4, 11, false},
		{11, 13, true}, {11, 16, true}, {11, 17, false}, {17, 19, true}, {13, 11, false}, {3, 99, false},
	} {
		if got := statementAt(c.test).Encloses(statementAt(c.line)); got != c.want {
			t.Errorf("line %d encloses line %d: got %v", c.test, c.line, got)
		}
	}
	if s := statementAt(5); s.Line() != 4 || !s.IsLoop() {
		t.Errorf("line 5 is part of the loop on line 4, not of %+v", s)
	}
}
