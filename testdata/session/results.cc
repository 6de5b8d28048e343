// flags: -std=gnu++20
// Each function's comment gives the result that a debugger must show.
#include <string>
#include <utility>

#define KEEP __attribute__((noinline))

struct Ints { int a, b, c; };
struct Floats { float a, b, c; };
struct Mixed { double d; int i; };
struct Shared { float f; int i; };
struct Big { long a, b, c; };
struct Wide { long double x; };
struct Nested { struct { short s[2]; } in; float f[2]; };
struct Bits { unsigned a : 3, b : 7; float f; };
struct __attribute__((packed)) Packed { char c; long l; };
union Either { float f; int i; };
struct Destroyed { int n; ~Destroyed() { asm volatile(""); } };
struct Copied { int n; Copied(int n) : n(n) {} Copied(const Copied &c) : n(c.n + 1) {} };
struct Defaulted { int n; Defaulted(int n) : n(n) {} Defaulted(const Defaulted &) = default; ~Defaulted() = default; };
struct Pinned { int n; Pinned(int n) : n(n) {} Pinned(const Pinned &) = delete; };
struct Holder { Destroyed d; };
template <class T> struct Maybe {
    T held;
    Maybe(T held) : held(held) {}
    Maybe(const Maybe &other) : held(other.held) {}
    Maybe(const Maybe &) requires __is_trivially_copyable(T) = default;
};
template <class T> struct Twice { T n; Twice(T n) : n(n) {} Twice(const Twice &) = default; Twice(Twice &t) : n(t.n) {} };
typedef float Vector __attribute__((vector_size(16)));

volatile int one = 1;

KEEP short r_short() { return -one; }                               // => -1
KEEP float r_float() { return one * 1.5f; }                         // => 1.5
KEEP long double r_extended() { return one * 2.25L; }               // => 2.25
KEEP __int128 r_huge() { return (__int128)one << 70; }              // => 1180591620717411303424
KEEP Ints r_ints() { return {one, 2, 3}; }                          // => {a = 1, b = 2, c = 3}
KEEP Floats r_floats() { return {one * .5f, 2.5, 3.5}; }            // => {a = 0.5, b = 2.5, c = 3.5}
KEEP Mixed r_mixed() { return {one * .5, 7}; }                      // => {d = 0.5, i = 7}
KEEP Shared r_shared() { return {one * .5f, 7}; }                   // => {f = 0.5, i = 7}
KEEP Big r_big() { return {one, 2, 3}; }                            // => {a = 1, b = 2, c = 3}
KEEP Wide r_wide() { return {one * 4.5L}; }                         // => {x = 4.5}
KEEP Nested r_nested() { return {{{(short)one, 2}}, {3.5, 4.5}}; }  // => {in = {s = {1, 2}}, f = {3.5, 4.5}}
KEEP Bits r_bits() { return {(unsigned)one, 99, 1.5}; }             // => {a = 1, b = 99, f = 1.5}
KEEP Packed r_packed() { return {'x', one}; }                       // => {c = 120 'x', l = 1}
KEEP Either r_either() { return {one * 2.f}; }                      // => {f = 2, i = 1073741824}
KEEP Destroyed r_destroyed() { return {one + 4}; }                  // => {n = 5}
KEEP Copied r_copied() { return {one + 5}; }                        // => {n = 6}
KEEP Defaulted r_defaulted() { return {one + 6}; }                  // => {n = 7}
KEEP Pinned r_pinned() { return {one + 7}; }                        // => {n = 8}
KEEP Holder r_holder() { return {{one + 8}}; }                      // => {d = {n = 9}}
KEEP Maybe<int> r_trivial() { return {one + 9}; }                   // => {held = 10}
KEEP Maybe<Copied> r_deep() { return Copied(one); }                 // => {held = {n = 2}}
KEEP Twice<int> r_twice() { return {one + 10}; }                    // => {n = 11}
KEEP Vector r_vector() { return Vector{one * 1.f, 2, 3, 4}; }       // => {1, 2, 3, 4}
KEEP std::pair<int, double> r_pair() { return {+one, 2.5}; }        // => …1…2.5}
KEEP std::string r_string() { return std::string(one + 2, 'a'); }   // => "aaa"
KEEP __complex__ double r_complex() { return {one * 1., 2.5}; }    // => 1…2.5…
KEEP static int r_dropped(int n) { one = 1; return n * 77 + one; }  // => 232 or nothing

int main() {
    r_short(), r_float(), r_extended(), r_huge(), r_ints(), r_floats(), r_mixed(), r_shared(), r_big(), r_wide(), r_nested();
    r_bits(), r_packed(), r_either(), r_destroyed(), r_copied(), r_defaulted(), r_pinned(), r_holder(), r_trivial(), r_deep();
    r_twice(), r_vector(), r_pair(), r_string(), r_complex(), r_dropped(3);
}
