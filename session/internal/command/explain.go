package command

import (
	"fmt"
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/explain"
	"github.com/ttd/ttd/symbols/spelling"
)

func runExplain(c *call) error {
	e, err := c.Analyst.Explain(c.ctx)
	c.answer.Fields = ExplanationReply(e)
	c.answer.text = func() string { return ExplanationText(e) }
	return err
}

// ExplanationReply is an explanation as scripts read it.
func ExplanationReply(e explain.Explanation) api.Explanation {
	return api.Explanation{Kind: string(e.Kind), Summary: api.Text(e.Summary), Proven: e.Proven, Steps: replies(e.Steps, stepReply)}
}

func stepReply(s explain.Step) api.Step {
	return api.Step{
		Site: siteReply(s.Site), Goroutine: s.Who.Goroutine, Role: string(s.Role), Text: api.Text(s.Text), Code: api.Text(s.Source),
		Values: replies(s.Values, func(v string) api.Text { return api.Text(v) }), Caller: api.Text(s.Caller),
	}
}

// ExplanationText is an explanation for a person or a log. Each line has its line end.
func ExplanationText(e explain.Explanation) string {
	var out strings.Builder
	fmt.Fprintln(&out, e.Summary)
	for n, s := range e.Steps {
		s.Own.Function = explain.Brief(s.Own.Function)
		fmt.Fprintf(&out, "\n%2d. %s", n+1, locationText(s.Own.Location))
		if s.Caller != "" {
			fmt.Fprintf(&out, ", from %s", s.Caller)
		}
		fmt.Fprintf(&out, " [%v]\n", s.At.Position)
		if s.Source != "" {
			fmt.Fprintf(&out, "    | %s\n", s.Source)
		}
		fmt.Fprintf(&out, "    %s\n", s.Text)
		if len(s.Values) > 0 {
			fmt.Fprintf(&out, "    with %s\n", strings.Join(s.Values, ", "))
		}
	}
	return spelling.EscapeExcept(out.String(), "\n")
}
