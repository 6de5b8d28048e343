package heap

import (
	"bytes"
	"go/token"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// family says under which names a function is looked for, and when it matters.
type family uint8

const (
	allocator family = iota // of C, also under the prefixes of particular allocators
	operator                // of C++, which passes the call on to one of those unless it is an allocator's own
	shim                    // of Rust, which passes it on to whatever the program has chosen
	text                    // a string function, which only a check follows
	runtime
)

// function is a row of the table of those that an audit follows.
type function struct {
	family  family
	names   string // separated by blanks
	resizes bool   // the block exists already, and Size is how much of it may be used from now on
	engine.Contract
}

// The arguments and the result, by the System V convention.
var (
	first  = engine.RegisterTerm(engine.Register(symbols.RDI))
	second = engine.RegisterTerm(engine.Register(symbols.RSI))
	third  = engine.RegisterTerm(engine.Register(symbols.RDX))
	fourth = engine.RegisterTerm(engine.Register(symbols.RCX))
	result = engine.RegisterTerm(engine.Register(symbols.RAX))

	zero, one = engine.ConstantTerm(0), engine.ConstantTerm(1)
)

const pageSize = 4096

func low(size int, t *engine.Term) *engine.Term {
	return &engine.Term{Kind: engine.TermExtend, Size: size, X: t}
}

func gives(size *engine.Term) engine.Contract {
	return engine.Contract{Role: engine.RoleAllocates, Block: result, Size: size}
}

func moves(size *engine.Term) engine.Contract {
	c := gives(size)
	c.Frees = first
	return c
}

// product is zero only if a factor is, since to resize to nothing is to free.
func product(count, size *engine.Term) *engine.Term {
	wrapped := count.Do(token.MUL, size)
	return wrapped.Do(token.OR, wrapped.Do(token.EQL, zero).Do(token.AND, count.Do(token.NEQ, zero)).Do(token.AND, size.Do(token.NEQ, zero)))
}

var frees = engine.Contract{Role: engine.RoleAllocates, Frees: first}

func scans(list ...engine.Scan) engine.Contract {
	for i := range list {
		list[i].Element = max(list[i].Element, 1)
	}
	return engine.Contract{Role: engine.RoleScans, Scans: list}
}

// wide is the contract of a string function's twin for wchar_t.
func wide(list ...engine.Scan) engine.Contract {
	for i := range list {
		list[i].Element = 4
	}
	return scans(list...)
}

// variants joins each of some words to each of some endings.
func variants(words string, endings ...string) string {
	var names []string
	for word := range strings.FieldsSeq(words) {
		for _, ending := range endings {
			names = append(names, word+ending)
		}
	}
	return strings.Join(names, " ")
}

// How C++ spells the operators' further parameters.
const nothrow, aligned = "RKSt9nothrow_t", "St11align_val_t"

// wrapper is the row for operators in a check, which follows the allocator below them, since that alone knows all blocks.
const wrapper = 0

type scan = engine.Scan

var functions = []function{
	wrapper: {Contract: engine.Contract{Role: engine.RoleWraps}},

	{family: allocator, names: "malloc valloc mallocx malloc_skip_new_handler scalable_aligned_malloc", Contract: gives(first)},
	{family: allocator, names: "pvalloc", Contract: gives(first.Plus(pageSize-1).Do(token.AND, engine.ConstantTerm(^uint64(pageSize-1))))},
	{family: allocator, names: "calloc", Contract: gives(first.Do(token.MUL, second))},
	{family: allocator, names: "memalign aligned_alloc", Contract: gives(second)},
	{family: allocator, names: "posix_memalign", Contract: engine.Contract{
		Role: engine.RoleAllocates, Block: first.Word(), Size: third, Succeeded: low(4, result).Do(token.EQL, zero),
	}},
	{family: allocator, names: "realloc reallocf rallocx scalable_aligned_realloc", Contract: moves(second)},
	{family: allocator, names: "reallocarray", Contract: moves(product(second, third))},
	{family: allocator, names: "free cfree free_sized free_aligned_sized dallocx sdallocx scalable_aligned_free", Contract: frees},
	{family: allocator, names: "malloc_usable_size malloc_size sallocx xallocx scalable_msize mi_usable_size", resizes: true, Contract: engine.Contract{
		Role: engine.RoleAllocates, Block: first, Size: result,
	}},

	{family: allocator, names: variants("mi_malloc mi_zalloc mi_new", "", "_small", "_aligned"), Contract: gives(first)},
	{family: allocator, names: variants("mi_calloc mi_mallocn", "", "_aligned"), Contract: gives(first.Do(token.MUL, second))},
	{family: allocator, names: variants("mi_heap_malloc mi_heap_zalloc", "", "_small", "_aligned"), Contract: gives(second)},
	{family: allocator, names: variants("mi_heap_calloc mi_heap_mallocn", "", "_aligned"), Contract: gives(second.Do(token.MUL, third))},
	{family: allocator, names: variants("mi_realloc mi_rezalloc", "", "_aligned"), Contract: moves(second)},
	{family: allocator, names: variants("mi_free", "", "_size", "_aligned", "_size_aligned"), Contract: frees},

	{family: operator, Contract: gives(first), names: variants("_Znwm _Znam", "", nothrow, aligned, aligned+nothrow) +
		" " + variants("tc_new tc_newarray", "", "_nothrow", "_aligned", "_aligned_nothrow")},
	{family: operator, Contract: frees, names: variants("_ZdlPv _ZdaPv", "", "m", nothrow, aligned, "m"+aligned, aligned+nothrow) +
		" " + variants("tc_delete tc_deletearray", "", "_sized", "_nothrow", "_aligned", "_sized_aligned", "_aligned_nothrow")},
	{family: shim, names: "__rust_alloc __rust_alloc_zeroed", Contract: gives(first)},
	{family: shim, names: "__rust_dealloc", Contract: frees},
	{family: shim, names: "__rust_realloc", Contract: moves(fourth)},
	{family: runtime, names: "__cxa_allocate_exception longjmp __longjmp_chk", Contract: engine.Contract{Role: engine.RoleUnwinds}},

	{family: text, names: "memcpy memmove mempcpy", Contract: scans(scan{From: second, Limit: third}, scan{From: first, Limit: third, Stores: true})},
	{family: text, names: "memset", Contract: scans(scan{From: first, Limit: third, Stores: true})},
	{family: text, names: "memcmp bcmp __memcmpeq", Contract: scans(scan{From: first, Against: second, Limit: third})},
	{family: text, names: "memchr", Contract: scans(scan{From: first, Sought: low(1, second), Limit: third})},
	{family: text, names: "rawmemchr", Contract: scans(scan{From: first, Sought: low(1, second)})},
	{family: text, names: "memrchr", Contract: scans(scan{From: first.Do(token.ADD, third).Plus(-1), Limit: third.Do(token.NEQ, zero)})},
	{family: text, names: "strlen strrchr", Contract: scans(scan{From: first, AtZero: true})},
	{family: text, names: "strnlen", Contract: scans(scan{From: first, AtZero: true, Limit: second})},
	{family: text, names: "strchr strchrnul", Contract: scans(scan{From: first, AtZero: true, Sought: low(1, second)})},
	// Those that ignore case read at least as far.
	{family: text, names: "strcmp strcasecmp strcasecmp_l", Contract: scans(scan{From: first, Against: second, AtZero: true})},
	{family: text, names: "strncmp strncasecmp strncasecmp_l", Contract: scans(scan{From: first, Against: second, AtZero: true, Limit: third})},
	{family: text, names: "strcpy stpcpy strcat", Contract: scans(scan{From: second, AtZero: true}, scan{From: first, AtZero: true, Stores: true})},
	{family: text, names: "strncpy stpncpy", Contract: scans(scan{From: second, AtZero: true, Limit: third}, scan{From: first, Limit: third, Stores: true})},
	{family: text, names: "strncat", Contract: scans(scan{From: second, AtZero: true, Limit: third}, scan{From: first, AtZero: true, Stores: true})},
	{family: text, names: "strspn strcspn strpbrk strstr", Contract: scans(scan{From: first, AtZero: true, Limit: one}, scan{From: second, AtZero: true, Limit: one})},
	{family: text, names: "wmemcmp", Contract: wide(scan{From: first, Against: second, Limit: third})},
	{family: text, names: "wmemchr", Contract: wide(scan{From: first, Sought: low(4, second), Limit: third})},
	{family: text, names: "wcslen wcsrchr", Contract: wide(scan{From: first, AtZero: true})},
	{family: text, names: "wcsnlen", Contract: wide(scan{From: first, AtZero: true, Limit: second})},
	{family: text, names: "wcschr", Contract: wide(scan{From: first, AtZero: true, Sought: low(4, second)})},
	{family: text, names: "wcscmp", Contract: wide(scan{From: first, Against: second, AtZero: true})},
	{family: text, names: "wcsncmp", Contract: wide(scan{From: first, Against: second, AtZero: true, Limit: third})},
	{family: text, names: "wcscpy wcpcpy wcscat", Contract: wide(scan{From: second, AtZero: true}, scan{From: first, AtZero: true, Stores: true})},
	{family: text, names: "wcsncpy wcpncpy", Contract: wide(scan{From: second, AtZero: true, Limit: third}, scan{From: first, Limit: third, Stores: true})},
	{family: text, names: "wcsncat", Contract: wide(scan{From: second, AtZero: true, Limit: third}, scan{From: first, AtZero: true, Stores: true})},
}

// prefixes are what glibc, jemalloc, jemalloc for Rust, tcmalloc and TBB put before the names of C.
var prefixes = []string{"", "__libc_", "je_", "_rjem_", "tc_", "scalable_"}

// rowsByName indexes functions.
func rowsByName() map[string]int {
	rows := map[string]int{}
	for row, f := range functions {
		for name := range strings.FieldsSeq(f.names) {
			rows[name] = row
			for _, prefix := range prefixes {
				if f.family == allocator {
					rows[prefix+name] = row
				}
			}
		}
	}
	return rows
}

// plainName strips the mangling that Rust gives to its allocator's entry points.
func plainName(symbol []byte) []byte {
	if at := bytes.Index(symbol, []byte("___rust_")); at >= 0 && bytes.HasPrefix(symbol, []byte("_R")) {
		return symbol[at+1:]
	}
	return symbol
}

func contracts() (list []engine.Contract) {
	for _, f := range functions {
		list = append(list, f.Contract)
	}
	return list
}
