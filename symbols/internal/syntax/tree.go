// Package syntax parses expressions. One grammar covers C, C++, Rust and the common part of Go,
// since an expression is typed before anyone knows which frame it will meet.
package syntax

import "math/big"

// Node is part of an expression.
type Node interface {
	// Source returns the text that the node was parsed from.
	Source() string
	setSource(string)
}

type span struct{ text string }

func (s *span) Source() string        { return s.text }
func (s *span) setSource(text string) { s.text = text }

type (
	// Name is an identifier, perhaps qualified with "::".
	Name struct {
		span
		Text string
	}
	// Register is "$" and a name.
	Register struct {
		span
		Name string
	}
	// Integer is a whole number.
	Integer struct {
		span
		Value   *big.Int
		Suffix  string // in lower case: "ul", "i64"
		Decimal bool
	}
	// Float is a number with a point or an exponent.
	Float struct {
		span
		Value  float64
		Single bool
	}
	// Character is a letter in single quotes.
	Character struct {
		span
		Value rune
	}
	// String is text in double quotes.
	String struct {
		span
		Value string
	}
	// Place is "0xADDRESS:LENGTH".
	Place struct {
		span
		Address, Length uint64
	}
	// Unary is a prefix operator.
	Unary struct {
		span
		Op string
		X  Node
	}
	// Binary is an infix operator.
	Binary struct {
		span
		Op   string
		X, Y Node
	}
	// Conditional is "If ? Then : Else".
	Conditional struct {
		span
		If, Then, Else Node
	}
	// Member is "X.Name" or "X->Name".
	Member struct {
		span
		X     Node
		Name  string
		Arrow bool
	}
	// Index is "X[At]".
	Index struct {
		span
		X, At Node
	}
	// Slice is "X[Low..High]". Either bound may be nil.
	Slice struct {
		span
		X, Low, High Node
	}
	// Call is "X(Arguments)".
	Call struct {
		span
		X         Node
		Arguments []Node
	}
	// Cast is "(Type)X", "static_cast<Type>(X)" or "X as Type".
	Cast struct {
		span
		Type *TypeName
		X    Node
		// Reinterpret forbids the adjustment of a pointer between a class and its base.
		Reinterpret bool
	}
	// Sizeof measures Type, or X if Type is nil.
	Sizeof struct {
		span
		Type *TypeName
		X    Node
	}
)

// TypeName is a type as written.
type TypeName struct {
	Base   string
	Tagged bool    // it came after "struct", "union", "class" or "enum"
	Layers []Layer // applied to Base in order
}

// Layer makes a pointer, a reference, or an array of that many elements.
type Layer int64

// The layers that are not arrays.
const (
	PointerLayer   Layer = -1
	ReferenceLayer Layer = -2
)

// IsIdentifier reports whether text is one plain name.
func IsIdentifier(text string) bool {
	return text != "" && !isDigit(text[0]) && wordEnd(text, 0) == len(text)
}
