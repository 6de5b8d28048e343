package command

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// How many bytes `data` shows.
const (
	maxData     = 1 << 20
	beforeMatch = 128
	aroundMatch = 512
)

type dataRequest struct {
	hex            bool
	event          uint64
	query          *events.Query
	offset, length int64
}

func parseData(arguments string) (r dataRequest, err error) {
	if word, rest := cutWord(arguments); word == "hex" {
		r.hex, arguments = true, rest
	}
	if word, rest := cutWord(arguments); word != "" && !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsDigit(c) }) {
		if r.event, err = parseNumber("EVENT", word, 64); err != nil {
			return r, err
		}
		arguments = rest
	}
	r.length = maxData
	if word, rest := cutWord(arguments); word == "from" {
		offset, err := parseNumber("OFFSET", rest, 62)
		r.offset = int64(offset)
		return r, err
	} else if word != "" {
		r.offset, r.length = -beforeMatch, aroundMatch
		r.query, err = events.ParseQuery(arguments)
	}
	return r, err
}

func runData(c *call) error {
	r, err := parseData(c.arguments)
	if err != nil {
		return err
	}
	state := c.Cursor.State()
	n := cmp.Or(engine.EventNumber(r.event), state.Event, state.Position.Event)
	data, err := c.Analyst.EventData(c.ctx, n, r.query, r.offset, r.length)
	if err != nil {
		return err
	}
	reply := api.Data{Event: n, Size: data.Size, Offset: data.Offset, Bytes: hex.EncodeToString(data.Bytes)}
	if r.query != nil {
		if data.MatchEnd == data.MatchStart {
			return fmt.Errorf("the data of event %d does not hold %s", n, r.query)
		}
		reply.Match = &data.MatchStart
	}
	c.answer.Fields = reply
	c.answer.text = func() string { return dataText(data, r.hex) }
	return nil
}

func dataText(data analysis.EventData, asHex bool) string {
	heading := fmt.Sprintf("event %d (%s): %s", data.Event, data.Name, plural(uint64(data.Size), "byte"))
	if shown := int64(len(data.Bytes)); shown < data.Size {
		heading += fmt.Sprintf(", of which %d from offset %d", shown, data.Offset)
	}
	if data.MatchEnd > data.MatchStart {
		heading += fmt.Sprintf("; the match is at %d", data.MatchStart)
	}
	if asHex {
		return heading + "\n" + hexDump(inspect.Memory{Addr: engine.Addr(data.Offset), Bytes: data.Bytes})
	}
	return heading + "\n" + spelling.EscapeExcept(string(data.Bytes), "\n\t")
}
