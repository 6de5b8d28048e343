package symbols

// Expression is a parsed expression or place. It can be evaluated in any frame.
type Expression struct{ text string }

// Parse checks an expression's syntax. It accepts C, C++, Rust and Go, "$rax", and the place "0xADDR:LENGTH".
func Parse(text string) (*Expression, error) { return &Expression{text}, nil }

// String returns the text that was parsed.
func (e *Expression) String() string { return e.text }

// Evaluate computes an expression in the frame's scope. Globals and ELF symbols are in scope everywhere.
// Memory that cannot be read is an error; a value that was optimised out is a Value that says so.
func (f *Frame) Evaluate(e *Expression) (*Value, error) { return nil, ErrNotFound }

// Place is Evaluate for an expression that must have an address. The memory need not be readable yet.
func (f *Frame) Place(e *Expression) (*Value, error) { return nil, ErrNotFound }

// Locals returns the arguments, then the local variables in scope.
func (f *Frame) Locals() []*Value { return nil }

// Value is the result of an expression, a variable, or a part of either.
type Value struct {
	Name       string // a variable's or member's name, "[3]" for an element, or the expression
	Expression string // evaluates to this value in the same frame; empty if nothing does
	Type       string
	Argument   bool // a parameter of the frame's function
}

// Text shows the value on one line, cut short if it is large, with control characters escaped.
func (v *Value) Text() string { return "" }

// Address returns the bytes of memory that hold the value, if any do. For a bitfield they are the bytes it touches.
func (v *Value) Address() (address, size uint64, ok bool) { return 0, 0, false }

// Format shows the value as Text would if the bytes given by Address were data.
// Unlike other methods it may be called after the thread has moved; it follows pointers in the thread's memory as it is then.
func (v *Value) Format(data []byte) string { return "" }

// Truth returns the value as a condition.
func (v *Value) Truth() (bool, error) { return false, ErrNotFound }

// Uint returns an integer, pointer, enum or boolean as 64 bits, sign-extended if it is signed.
// For an array or function it returns the address.
func (v *Value) Uint() (uint64, error) { return 0, ErrNotFound }

// Len returns the number of children: members, elements, or what a pointer points to.
func (v *Value) Len() int { return 0 }

// Children returns up to count children, starting at first.
func (v *Value) Children(first, count int) []*Value { return nil }

// Comparison is a test of one integer against a constant.
type Comparison struct {
	Operand  Operand
	Relation Relation
	// Constant is within the operand's range, and extended to 64 bits as the operand is.
	Constant uint64
}

// Relation is how an operand must compare with a constant.
type Relation uint8

// The relations.
const (
	Equal Relation = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

// OperandKind says where an Operand is.
type OperandKind uint8

// The kinds of operand.
const (
	AtAddress  OperandKind = iota // in memory at Offset
	InRegister                    // in the low bytes of Register
	AtRegister                    // in memory at Register + Offset
)

// Operand is an integer or pointer of 1, 2, 4 or 8 bytes.
type Operand struct {
	Kind     OperandKind
	Register Register
	Offset   int64
	Size     int
	Signed   bool
}

// Simple returns a condition as comparisons that must all hold, for a thread about to execute pc,
// or false if it has no such form.
func (p *Program) Simple(pc uint64, e *Expression) ([]Comparison, bool) { return nil, false }
