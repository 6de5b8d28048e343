package debuginfo

import (
	"debug/dwarf"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
)

// Function is the code of a function, or of one inlined call.
type Function struct {
	DIE    die.Entry
	Unit   *Unit
	Entry  uint64
	Ranges []die.Range
	// Caller is the function that an inlined call was expanded in, and nil for any other.
	Caller *Function

	name        func() string
	body        func() uint64
	calls       func() []Call
	inlined     func() spans[*Function] // the calls directly inside
	machineCode machineCode
}

// maxNesting bounds recursion over scopes, which only damage makes deeper.
const maxNesting = 512

func (u *Unit) newFunction(e die.Entry, caller *Function) *Function {
	ranges := u.info.liveRanges(e)
	if len(ranges) == 0 {
		return nil
	}
	f := &Function{DIE: e, Unit: u, Entry: ranges[0].Start, Ranges: ranges, Caller: caller}
	if entry := e.Attr(dwarf.AttrEntrypc).Address(); f.Covers(entry) {
		f.Entry = entry
	}
	f.name = sync.OnceValue(func() string { return functionName(e) })
	f.body = sync.OnceValue(f.findBody)
	f.calls = sync.OnceValue(f.readCalls)
	f.inlined = sync.OnceValue(func() spans[*Function] {
		calls := f.collectInlined(e, nil, 0)
		calls.sort()
		return calls
	})
	return f
}

func (f *Function) addTo(s spans[*Function]) spans[*Function] {
	if f == nil {
		return s
	}
	for _, r := range f.Ranges {
		s = append(s, span[*Function]{Range: r, item: f})
	}
	return s
}

func (u *Unit) readFunctions() spans[*Function] {
	var all spans[*Function]
	for e := range u.Root.Descendants() {
		if e.Tag() == dwarf.TagSubprogram && hasCode(e) {
			all = u.newFunction(e, nil).addTo(all)
		}
	}
	all.sort()
	return all
}

func hasCode(e die.Entry) bool { return e.Has(dwarf.AttrLowpc) || e.Has(dwarf.AttrRanges) }

func (f *Function) collectInlined(scope die.Entry, calls spans[*Function], depth int) spans[*Function] {
	for e := range scope.Children() {
		if e.Tag() == dwarf.TagInlinedSubroutine {
			calls = f.Unit.newFunction(e, f).addTo(calls)
		} else if e.Tag() == dwarf.TagLexDwarfBlock && depth < maxNesting {
			calls = f.collectInlined(e, calls, depth+1)
		}
	}
	return calls
}

// FunctionAt returns the function whose own code includes an address, or nil.
func (in *Info) FunctionAt(address uint64) *Function {
	if u := in.UnitAt(address); u != nil {
		return u.functions().find(address)
	}
	return nil
}

// InnermostAt returns the deepest inlined call around an address, or else the function, or nil.
func (in *Info) InnermostAt(address uint64) *Function {
	var innermost *Function
	for f := in.FunctionAt(address); f != nil; f = f.inlined().find(address) {
		innermost = f
	}
	return innermost
}

// Name returns the qualified name, without parameters.
func (f *Function) Name() string { return f.name() }

func functionName(e die.Entry) string {
	// DWARF puts a Rust method under "{impl#3}", while its linkage name has the type.
	name := QualifiedName(e)
	if linkage := e.Find(dwarf.AttrLinkageName).Text(); linkage != "" && strings.Contains(name, "{impl#") {
		return names.Demangle(linkage)
	}
	return name
}

// Covers reports whether an address is in the function's code.
func (f *Function) Covers(address uint64) bool {
	for _, r := range f.Ranges {
		if r.Contains(address) {
			return true
		}
	}
	return false
}

// Outermost returns the function that has the machine frame.
func (f *Function) Outermost() *Function {
	for f.Caller != nil {
		f = f.Caller
	}
	return f
}

// Depth returns how many inlined calls deep the function is.
func (f *Function) Depth() (depth int) {
	for ; f != nil && f.Caller != nil; f = f.Caller {
		depth++
	}
	return depth
}

// CallSite returns the line at which an inlined call was written.
func (f *Function) CallSite() (file string, line int) {
	return f.Unit.fileName(f.DIE.Attr(dwarf.AttrCallFile).Number), int(f.DIE.Attr(dwarf.AttrCallLine).Number)
}

// IsTrampoline reports whether the compiler made the function only to pass a call on.
func (f *Function) IsTrampoline() bool {
	return f.Caller == nil && f.DIE.Find(dwarf.AttrTrampoline).Present()
}

// Body returns the first address at which the parameters can be read.
func (f *Function) Body() uint64 { return f.body() }

func (f *Function) entryRange() die.Range {
	for _, r := range f.Ranges {
		if r.Contains(f.Entry) {
			return die.Range{Start: f.Entry, End: r.End}
		}
	}
	return die.Range{}
}

var sanitizesAddresses = regexp.MustCompile(`-fsanitize=\S*address`)

func (f *Function) findBody() uint64 {
	if f.Caller != nil || f.Unit.Tracked || f.Unit.Language == Assembly {
		return f.Entry
	}
	rows := f.Unit.lines().rawIn(f.entryRange())
	for _, row := range rows {
		if row.PrologueEnd {
			return row.Address
		}
	}
	if f.Unit.Language == Go || f.Unit.Language == Rust || !f.setsFramePointer() {
		return f.Entry
	}
	// With AddressSanitizer, the rows of the heading set up the frame, and move arguments there.
	if sanitizesAddresses.MatchString(f.Unit.Root.Attr(dwarf.AttrProducer).Text()) {
		isInBody := func(row die.LineRow) bool {
			return row.Line > rows[0].Line || row.Line == rows[0].Line && row.Column > rows[0].Column
		}
		if n := slices.IndexFunc(rows, isInBody); n > 0 {
			return rows[n].Address
		}
	}
	// Unoptimised GCC code has one row for the prologue, and with a stack protector one more to load the canary.
	const loadCanary = "\x64\x48\x8b\x04\x25\x28\x00\x00\x00"
	for _, row := range rows {
		if row.Address > f.Entry && row.Statement && string(f.Unit.info.file.Read(row.Address, uint64(len(loadCanary)))) != loadCanary {
			return row.Address
		}
	}
	return f.Entry
}

// setsFramePointer tells unoptimised code from the rest when the compiler did not record its options.
func (f *Function) setsFramePointer() bool {
	const endbr64, pushAndMove = "\xf3\x0f\x1e\xfa", "\x55\x48\x89\xe5"
	code := strings.TrimPrefix(string(f.Unit.info.file.Read(f.Entry, 8)), endbr64)
	return strings.HasPrefix(code, pushAndMove) || strings.Contains(f.Unit.Root.Attr(dwarf.AttrProducer).Text(), " -")
}

// File returns the source file in which the function is written.
func (f *Function) File() string {
	index := f.DIE.Find(dwarf.AttrDeclFile)
	if u := f.Unit.info.unitOf(index.Unit); u != nil {
		return u.fileName(index.Number)
	}
	row, _ := f.Unit.info.RowAt(f.Entry)
	return row.File
}

func (f *Function) declarationLine() int { return int(f.DIE.Find(dwarf.AttrDeclLine).Number) }
