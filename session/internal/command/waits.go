package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols/spelling"
)

func runWaits(c *call) error {
	report, err := c.Analyst.Waits(c.ctx)
	c.answer.Fields = api.Waits{Waits: replies(report.Waits, waitReply), Cycles: report.Cycles, Note: api.Text(report.Note)}
	c.answer.text = func() string { return waitsText(report) }
	return err
}

func partyReply(who waits.Who) api.Party {
	return api.Party{PID: who.PID, TID: who.TID, Goroutine: who.Goroutine}
}

func holderReply(h waits.Holder) api.Holder {
	reply := api.Holder{Party: partyReply(h.Who), Ended: h.Ended, Forked: h.Forked}
	if h.Taken != nil {
		reply.Taken = siteReply(*h.Taken)
	}
	return reply
}

func waitReply(w waits.Wait) api.Wait {
	reply := api.Wait{
		Site: siteReply(w.Site), Party: partyReply(w.Who), Kind: string(w.Kind), On: api.Text(w.On), Address: api.Hex(w.Addr),
		Timed: w.Timed, Holders: replies(w.Holders, holderReply),
	}
	if len(w.Holders) == 0 {
		return reply
	}
	// The id must be of the waiter's kind. A process has that of its first thread.
	switch first := reply.Holders[0]; {
	case w.Goroutine != 0:
		reply.Holder = first.Goroutine
	case w.Holders[0].IsProcess():
		reply.Holder = int64(first.PID)
	default:
		reply.Holder = int64(first.TID)
	}
	reply.Taken = reply.Holders[0].Taken
	return reply
}

func waitsText(report waits.Report) string {
	if len(report.Waits) == 0 {
		return "nothing is blocked"
	}
	several := slices.ContainsFunc(report.Waits, func(w waits.Wait) bool { return w.PID != report.Waits[0].PID })
	var out strings.Builder
	write := func(list []waits.Wait) {
		for len(list) > 0 {
			w, alike := list[0], 1
			for alike < len(list) && isAlike(w, list[alike]) {
				alike++
			}
			list = list[alike:]
			who := w.Who.String()
			if several && w.TID == w.PID {
				who = waits.Who{PID: w.PID}.String()
			} else if several {
				who += fmt.Sprintf(" of process %d", w.PID)
			}
			if alike > 1 {
				who += fmt.Sprintf(" and %d more", alike-1)
			}
			fmt.Fprintf(&out, "  %s, in %s: %s\n", who, locationText(w.Site.Own.Location), spelling.Escape(w.On))
			for _, o := range w.Obstacles() {
				fmt.Fprintf(&out, "    %s%s\n", o.Text, takenText(o.Taken))
			}
		}
	}
	shown := 0
	for _, cycle := range report.Cycles {
		out.WriteString("deadlock:\n")
		write(report.Waits[shown : shown+len(cycle)])
		shown += len(cycle)
	}
	if shown < len(report.Waits) {
		out.WriteString("waiting:\n")
		write(report.Waits[shown:])
	}
	return out.String() + report.Note
}

func isAlike(a, b waits.Wait) bool {
	return a.PID == b.PID && a.On == b.On && a.Site.Own.Location == b.Site.Own.Location && slices.Equal(a.Holders, b.Holders)
}

func takenText(site *inspect.Site) string {
	if site == nil {
		return ""
	}
	return fmt.Sprintf(", taken in %s [%s]", locationText(site.Own.Location), site.At.Position)
}
