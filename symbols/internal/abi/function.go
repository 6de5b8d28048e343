package abi

import (
	"debug/dwarf"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Function is a function that has code of its own and debug information.
type Function struct {
	*debuginfo.Function
	Module *space.Module
}

// FunctionAt returns the function that holds an address.
func FunctionAt(in *space.Space, address uint64) (Function, bool) {
	m := in.At(address)
	if m == nil {
		return Function{}, false
	}
	f := m.Info().FunctionAt(address - m.Bias)
	return Function{f, m}, f != nil && f.Unit.Language != debuginfo.Assembly
}

func (f Function) symbol() object.Symbol {
	symbol, _ := f.Module.SymbolAt(f.Entry)
	return symbol
}

// parameters returns the parameters that an entry lists, with those of a pack.
func parameters(function die.Entry) (all []die.Entry) {
	const tagParameterPack = 0x4108
	for e := range function.Children() {
		if e.Tag() == dwarf.TagFormalParameter {
			all = append(all, e)
		} else if e.Tag() == tagParameterPack {
			all = append(all, parameters(e)...)
		}
	}
	return all
}

// Parameters returns the parameters of a function or function type as they are declared, and whether more may follow.
func Parameters(function die.Entry) (all []die.Entry, variadic bool) {
	declaration := function.Declaration()
	for e := range declaration.Children() {
		variadic = variadic || e.Tag() == dwarf.TagUnspecifiedParameters
	}
	return parameters(declaration), variadic
}

// Results says where the function leaves its results. Only Go has several, and a function that returns nothing has none.
func (f Function) Results() ([]Place, error) {
	if f.Unit.Language == debuginfo.Go {
		return f.goResults()
	}
	t := f.Module.Types().Of(f.DIE)
	if t.Is(types.Void) {
		return nil, nil
	} else if err := f.checkSignature(); err != nil {
		return nil, err
	}
	call, err := f.layOut(t, nil)
	if err == nil && call.Result.Indirect && f.atLLVMsMercy() {
		return nil, errors.New("the optimiser need not have kept the result's address")
	}
	return []Place{call.Result}, err
}

// Call lays out a call of a C, C++ or Rust function with arguments of the given types.
func (f Function) Call(arguments []*types.Type) (Call, error) {
	if err := f.checkSignature(); err != nil {
		return Call{}, err
	}
	call, err := f.layOut(f.Module.Types().Of(f.DIE), arguments)
	if err == nil && f.atLLVMsMercy() && !f.findsArguments(call) {
		return call, errors.New("the optimiser may have changed how it takes its arguments")
	}
	return call, err
}

func (f Function) layOut(result *types.Type, arguments []*types.Type) (Call, error) {
	if f.Unit.Language != debuginfo.Rust {
		return SystemV.Call(result, arguments)
	}
	if err := checkRustVersion(f.producer(), append([]*types.Type{result}, arguments...)); err != nil {
		return Call{}, err
	}
	call, err := Rust.Call(result, arguments)
	if raw := f.symbol().Raw; err != nil || strings.HasPrefix(raw, "_ZN") || strings.HasPrefix(raw, "_R") {
		return call, err
	}
	// DWARF does not say whether a function is extern "C". One that keeps its name often is.
	foreign, err := SystemV.Call(result, arguments)
	if err != nil || !samePlace(call.Result, foreign.Result) || !slices.EqualFunc(call.Arguments, foreign.Arguments, samePlace) {
		return call, errors.New(`the debug information does not say whether it is extern "C"`)
	}
	return call, nil
}

func samePlace(a, b Place) bool {
	return a.Indirect == b.Indirect && slices.EqualFunc(a.Pieces, b.Pieces, func(p, q Piece) bool {
		p.Bit = q.Bit
		return p == q
	})
}

var (
	renamed = regexp.MustCompile(`\.(llvm|lto_priv|__uniq)\.\d+|\.localalias(\.\d+)?`) // the same function under another name
	cloned  = regexp.MustCompile(`\.([a-z_]+|\d+)$`)
	llvm    = regexp.MustCompile(`clang version (\d+)|rustc version 1\.(\d+)`)
)

// IsClone reports whether the function is, or for want of a symbol may be, a version that the optimiser made for some callers.
func (f Function) IsClone() bool {
	raw := f.symbol().Raw
	return raw == "" || cloned.MatchString(renamed.ReplaceAllString(raw, ""))
}

// checkSignature fails if an optimiser that saw every caller may have dropped an argument or the result.
// GCC then gives the function another name. LLVM marks it, but only since version 15, and not if it is a method.
func (f Function) checkSignature() error {
	const normal = 1
	if convention := f.DIE.Find(dwarf.AttrCalling); convention.Present() && convention.Number != normal {
		return errors.New("it has a calling convention of its own")
	} else if f.IsClone() {
		return errors.New("the optimiser has made a special version of it")
	}
	isMethod := f.DIE.Find(dwarf.AttrSpecification).Present()
	if f.atLLVMsMercy() && (isMethod || !marksChanges(f.producer())) {
		return errors.New("the optimiser may have dropped its result or arguments")
	}
	return nil
}

func marksChanges(producer string) bool {
	const firstClang, firstRust = 15, 65
	versions := llvm.FindStringSubmatch(producer)
	if versions == nil {
		return false
	}
	clang, _ := strconv.Atoi(versions[1])
	rust, _ := strconv.Atoi(versions[2])
	return clang >= firstClang || rust >= firstRust
}

func (f Function) producer() string { return f.Unit.Root.Attr(dwarf.AttrProducer).Text() }

// atLLVMsMercy reports whether LLVM optimised the function, and may have known all of its callers.
func (f Function) atLLVMsMercy() bool {
	return !strings.HasPrefix(f.producer(), "GNU ") && !f.symbol().Global && f.Unit.SeemsOptimised()
}

// findsArguments reports whether the function's own debug information has each argument at entry where the call puts it.
func (f Function) findsArguments(call Call) bool {
	const opReg0, opBreg0 = 0x50, 0x70
	declared := parameters(f.DIE)
	if len(declared) != len(call.Arguments) {
		return false
	}
	for i, place := range call.Arguments {
		if len(place.Pieces) == 0 {
			continue
		}
		op := opReg0 + byte(place.Pieces[0].Register)
		if place.Indirect {
			op = opBreg0 + byte(place.Pieces[0].Register)
		}
		code := declared[i].Attr(dwarf.AttrLocation).Expression(f.Entry, true)
		if place.Pieces[0].OnStack || len(code) == 0 || code[0] != op {
			return false
		}
	}
	return true
}
