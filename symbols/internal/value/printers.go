package value

import (
	"regexp"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
)

// reader finds the content of one library type in its private members.
type reader func(*probe) *Container

// cppPrinters gives the readers of a class or template in std, for libstdc++ and for libc++.
var cppPrinters = map[string]struct{ gnu, llvm reader }{
	"basic_string":              {gnuString, llvmString},
	"basic_string_view":         {cppStringView, cppStringView},
	"vector":                    {gnuVector, llvmVector},
	"deque":                     {gnuDeque, llvmDeque},
	"list":                      {gnuList, llvmList},
	"forward_list":              {cppForwardList, cppForwardList},
	"map":                       {gnuTree(Map), llvmTree(Map)},
	"multimap":                  {gnuTree(Map), llvmTree(Map)},
	"set":                       {gnuTree(List), llvmTree(List)},
	"multiset":                  {gnuTree(List), llvmTree(List)},
	"unordered_map":             {gnuHashTable(Map), llvmHashTable(Map)},
	"unordered_multimap":        {gnuHashTable(Map), llvmHashTable(Map)},
	"unordered_set":             {gnuHashTable(List), llvmHashTable(List)},
	"unordered_multiset":        {gnuHashTable(List), llvmHashTable(List)},
	"queue":                     {contentOf("c"), contentOf("c")},
	"stack":                     {contentOf("c"), contentOf("c")},
	"priority_queue":            {contentOf("c"), contentOf("c")},
	"array":                     {cppArray, cppArray},
	"span":                      {cppSpan, cppSpan},
	"tuple":                     {cppTuple, cppTuple},
	"variant":                   {gnuVariant, llvmVariant},
	"optional":                  {cppOptional, cppOptional},
	"expected":                  {cppExpected, cppExpected},
	"bitset":                    {cppBitset, cppBitset},
	"__normal_iterator":         {gnu: holder("_M_current")},
	"__wrap_iter":               {llvm: holder("__i", "__i_")},
	"_Deque_iterator":           {gnu: blockIterator("_M_cur")},
	"__deque_iterator":          {llvm: blockIterator("__ptr_")},
	"_List_iterator":            {gnu: nodeIterator(16, "_M_node")},
	"_List_const_iterator":      {gnu: nodeIterator(16, "_M_node")},
	"__list_iterator":           {llvm: nodeIterator(16, "__ptr_")},
	"__list_const_iterator":     {llvm: nodeIterator(16, "__ptr_")},
	"_Node_iterator":            {gnu: nodeIterator(8, "_M_cur")},
	"_Node_const_iterator":      {gnu: nodeIterator(8, "_M_cur")},
	"__hash_const_iterator":     {llvm: nodeIterator(16, "__node_")},
	"__hash_map_iterator":       {llvm: nodeIterator(16, "__node_")},
	"__hash_map_const_iterator": {llvm: nodeIterator(16, "__node_")},
	"__tree_const_iterator":     {llvm: nodeIterator(llvmTreeLinks, "__ptr_")},
	"__map_iterator":            {llvm: nodeIterator(llvmTreeLinks, "__ptr_")},
	"__map_const_iterator":      {llvm: nodeIterator(llvmTreeLinks, "__ptr_")},
	"_Rb_tree_iterator":         {gnu: gnuTreeIterator},
	"_Rb_tree_const_iterator":   {gnu: gnuTreeIterator},
	"function":                  {gnuFunction, llvmFunction},
	"atomic":                    {cppAtomic, cppAtomic},
	"unique_ptr":                {cppOwner("_M_head_impl"), cppOwner("__value_", "__ptr_")},
	"shared_ptr":                {cppOwner("_M_ptr"), cppOwner("__ptr_")},
	"weak_ptr":                  {gnuWeak, llvmWeak},
	"reference_wrapper":         {cppReference, cppReference},
	"logic_error":               {cppException, cppException},
	"domain_error":              {cppException, cppException},
	"invalid_argument":          {cppException, cppException},
	"length_error":              {cppException, cppException},
	"out_of_range":              {cppException, cppException},
	"runtime_error":             {cppException, cppException},
	"range_error":               {cppException, cppException},
	"overflow_error":            {cppException, cppException},
	"underflow_error":           {cppException, cppException},
	"system_error":              {cppException, cppException},
}

// rustPrinters gives the readers of Rust's standard library.
var rustPrinters = map[string]reader{
	"alloc::vec::Vec":                             rustVec,
	"alloc::string::String":                       rustString,
	"std::path::PathBuf":                          rustString,
	"std::ffi::os_str::OsString":                  rustString,
	"alloc::ffi::c_str::CString":                  rustCString,
	"alloc::collections::vec_deque::VecDeque":     rustDeque,
	"alloc::collections::linked_list::LinkedList": rustList,
	"alloc::collections::binary_heap::BinaryHeap": contentOf("data"),
	"alloc::collections::btree::map::BTreeMap":    rustBTree(Map),
	"alloc::collections::btree::set::BTreeSet":    rustBTree(List),
	"std::collections::hash::map::HashMap":        rustHashTable(Map),
	"std::collections::hash::set::HashSet":        rustHashTable(List),
	"alloc::rc::Rc":                               rustShared,
	"alloc::sync::Arc":                            rustShared,
	"alloc::rc::Weak":                             rustWeak,
	"alloc::sync::Weak":                           rustWeak,
	"core::cell::Cell":                            holder("value"),
	"core::cell::UnsafeCell":                      holder("value"),
	"core::cell::RefCell":                         holder("value"),
	"core::cell::Ref":                             rustBorrow,
	"core::cell::RefMut":                          rustBorrow,
	"core::ptr::non_null::NonNull":                holder("pointer"),
	"core::num::nonzero::NonZero":                 rustNonZero,
	"core::pin::Pin":                              holder("pointer", "__pointer"),
	"std::sync::mutex::Mutex":                     holder("data"),
	"std::sync::poison::mutex::Mutex":             holder("data"),
	"std::sync::rwlock::RwLock":                   holder("data"),
	"std::sync::poison::rwlock::RwLock":           holder("data"),
}

// inStd splits a name into libc++'s inline namespace, if it has that, and the template.
var inStd = regexp.MustCompile(`^(?:std|__gnu_cxx)::(?:(?:__cxx11::|__cxx1998::|__debug::|__detail::)*|(__\d|__ndk1|__Cr)::)(\w+)$`)

// readerOf returns nil for a type that is shown as its fields.
func readerOf(t *types.Type) reader {
	switch {
	case t.Kind != types.Struct:
		return nil
	case t.Language != debuginfo.Rust:
		return cppReader(t.Name)
	case isWidePointer(t):
		return rustWidePointer
	case strings.HasPrefix(t.Name, "core::sync::atomic::Atomic"):
		return rustAtomic
	}
	return rustPrinters[names.Plain(t.Name)]
}

func cppReader(name string) reader {
	if !strings.HasPrefix(name, "std::") && !strings.HasPrefix(name, "__gnu_cxx::") {
		return nil
	}
	parts := inStd.FindStringSubmatch(names.Plain(name))
	switch {
	case parts == nil:
		return nil
	case parts[1] != "":
		return cppPrinters[parts[2]].llvm
	}
	return cppPrinters[parts[2]].gnu
}

// holder reads a type that stands for one of its members.
func holder(member ...string) reader {
	return func(p *probe) *Container { return wrap(p.either(p.Value, member...)) }
}

// contentOf reads a type that adapts the container in one of its members.
func contentOf(member string) reader {
	return func(p *probe) *Container { return &Container{adapted: new(p.find(member))} }
}
