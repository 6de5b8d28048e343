package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/command"
	"github.com/ttd/ttd/session/internal/explain"
	"github.com/ttd/ttd/session/internal/waits"
)

// Explanation is the chain from a failure back to its cause, or as far as it could be followed.
type Explanation struct {
	Kind    string // "crash", "abort", "panic", "deadlock", "hang", "exit" or "none"
	Summary string
	Proven  bool   // the summary names a cause
	Facts   []Fact // at most 12, from the failure backwards; the last says why the chain ends
	Cause   int    // the index of the fact to look at first

	found *explain.Explanation
}

// Fact is one step of an explanation.
type Fact struct {
	Sighting
	Role   string // such as "failure", "store", "overrun" or "freed"
	Text   string
	Source string   // its line, if that is at hand
	Values []string // "n = 3", for what the line names
	Caller string   // the next frame out in own code, if there is one
}

// ExplainFailure walks back from the fault at the cursor, or if there is none from the recording's failure. The cursor stays.
func (s *Session) ExplainFailure(ctx context.Context) (Explanation, error) {
	e, err := s.analyst.Explain(ctx)
	return Explanation{string(e.Kind), e.Summary, e.Proven, convert(e.Steps, factOf), e.Cause(), &e}, err
}

func factOf(s explain.Step) Fact {
	return Fact{sightingOf(s.Who, s.Site), string(s.Role), s.Text, s.Source, s.Values, s.Caller}
}

// JSON returns an explanation of ExplainFailure's as one line, with no line end.
func (e Explanation) JSON() []byte { return api.Encode(command.ExplanationReply(*e.found)) }

// Text returns an explanation of ExplainFailure's for a person or a log. Each line has its line end.
func (e Explanation) Text() string { return command.ExplanationText(*e.found) }

// SeekFact moves to a fact, and selects its frame.
func (s *Session) SeekFact(ctx context.Context, f Fact) (State, error) {
	return moved(s.analyst.SeekStep(ctx, f.At.Position, waits.Who(f.Party), f.Own.Number, f.Text))
}
