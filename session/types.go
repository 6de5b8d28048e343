package session

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// The types of the layers below that a client of a session meets.
type (
	Addr        = engine.Addr
	Span        = engine.Span
	Tick        = engine.Tick
	TID         = engine.TID
	ImageID     = engine.ImageID
	EventNumber = engine.EventNumber
	Position    = engine.Position
	Direction   = engine.Direction
	Info        = engine.Info
	Image       = engine.Image
	Mapping     = engine.Mapping
	Registers   = engine.Registers
	Vector      = engine.Vector
	Progress    = engine.Progress
	PathRule    = symbols.PathRule
	Location    = symbols.Location
	Source      = symbols.Source
	Goroutine   = symbols.Goroutine
	NameKind    = symbols.NameKind
)

// The directions of time.
const (
	Forward  = engine.Forward
	Backward = engine.Backward
)

// The kinds of name that Session.Names lists.
const (
	FunctionNames = symbols.FunctionNames
	VariableNames = symbols.VariableNames
	FileNames     = symbols.FileNames
)
