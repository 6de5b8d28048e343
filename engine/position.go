package engine

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/ttd/ttd/engine/internal/base"
)

type (
	// Addr is an address in the recorded program.
	Addr = base.Addr
	// Span is a range of program memory.
	Span = base.Span
	// Tick counts an image's executed control transfers that are indirect or do not lead forwards.
	Tick = base.Tick
	// TID is a thread or process id, as recorded.
	TID = base.TID
	// ImageID numbers the address spaces of a recording, from 1.
	ImageID = base.ImageID
	// EventNumber orders the events of all images. Numbers start at 1 and may have gaps.
	EventNumber = base.EventNumber
	// Position is the moment before one instruction, or before an event that is due there.
	Position = base.Position
)

var positionText = regexp.MustCompile(`^(\d+):(\d+):(\d+)@(?:0x)?([[:xdigit:]]+)$`)

// ParsePosition reads what Position.String writes.
func ParsePosition(text string) (Position, error) {
	if m := positionText.FindStringSubmatch(text); m != nil {
		image, imageErr := strconv.ParseUint(m[1], 10, 32)
		event, eventErr := strconv.ParseUint(m[2], 10, 64)
		tick, tickErr := strconv.ParseUint(m[3], 10, 64)
		pc, pcErr := strconv.ParseUint(m[4], 16, 64)
		if errors.Join(imageErr, eventErr, tickErr, pcErr) == nil {
			return Position{Image: ImageID(image), Event: EventNumber(event), Tick: Tick(tick), PC: Addr(pc)}, nil
		}
	}
	return Position{}, fmt.Errorf("%q is not a position: write IMAGE:EVENT:TICK@PC, as in 1:42:1057@401136", text)
}
