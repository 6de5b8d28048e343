package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
)

func runHeap(c *call) error {
	l, err := c.Analyst.Lives(c.ctx, c.arguments)
	c.answer.Fields = api.Heap{Count: l.Count, Note: api.Text(l.Note), Blocks: replies(l.Lives, blockReply)}
	c.answer.text = func() string {
		var rows [][]string
		for _, life := range l.Lives {
			block := fmt.Sprintf("%#x, %s", life.Addr, plural(life.Size, "byte"))
			if l.Addr != life.Addr {
				block += fmt.Sprintf(", at offset %d", l.Addr-life.Addr)
			}
			rows = append(rows, siteCells(block, "allocated", life.Allocated))
			if life.Freed != nil {
				rows = append(rows, siteCells("", "freed", *life.Freed))
			}
		}
		summary := listed(l.Count, len(l.Lives), "block")
		if l.Count == 0 {
			summary = strings.TrimSuffix(fmt.Sprintf("no heap block ever holds %#x: %s", l.Addr, l.Note), ": ")
		}
		return table(rows, func(cells []string) []string { return cells }) + summary
	}
	return err
}

func siteCells(subject, verb string, s inspect.Site) []string {
	return append([]string{subject, verb}, whoCells(s.At, s.Own, 0)...)
}

func blockReply(l heap.Life) api.Block {
	block := api.Block{Address: api.Hex(l.Addr), Size: l.Size, Allocated: siteReply(l.Allocated)}
	if l.Freed != nil {
		block.Freed = new(siteReply(*l.Freed))
	}
	return block
}

func runCheck(c *call) error {
	if c.arguments != "" && c.arguments != "leaks" {
		return c.errUsage()
	}
	check, err := c.Analyst.Check(c.ctx, c.arguments != "")
	if check.CutShort != nil {
		check.Unchecked = append(check.Unchecked, check.CutShort.Error())
	}
	c.answer.Fields = api.Check{Findings: replies(check.Findings, FindingReply), Unchecked: texts(check.Unchecked)}
	c.answer.text = func() string {
		return strings.Join(slices.Concat(replies(check.Findings, FindingText), check.Unchecked, []string{plural(uint64(len(check.Findings)), "finding")}), "\n")
	}
	return err
}

// FindingReply gives a finding for scripts.
func FindingReply(f heap.Finding) api.Finding {
	reply := api.Finding{
		Site: siteReply(f.Site), Kind: string(f.Kind), Access: string(f.Access), Address: api.Hex(f.Span.Addr), Length: f.Span.Len,
		Count: f.Count, Text: api.Text(f.Summary()),
	}
	if f.Block != nil {
		reply.Block = new(blockReply(*f.Block))
	}
	return reply
}

// FindingText gives a finding for people, in a few lines that all end in a line end.
func FindingText(f heap.Finding) string {
	headline := fmt.Sprintf("%s: %s", f.Kind, f.Summary())
	if f.Count > 1 && f.Kind != heap.Leak {
		headline += fmt.Sprintf(" (the first of %d)", f.Count)
	}
	rows := [][]string{siteCells("", "at", f.Site)}
	if f.Kind == heap.Leak {
		rows = nil
	}
	if f.Block != nil && f.Block.Freed != nil {
		rows = append(rows, siteCells("", "freed", *f.Block.Freed))
	}
	if f.Block != nil {
		rows = append(rows, siteCells("", "allocated", f.Block.Allocated))
	}
	return headline + "\n" + table(rows, func(cells []string) []string { return cells })
}
