// Each function's comment gives the result that a debugger must show.
#![allow(dead_code)]
use std::hint::black_box as hide;

struct Two { a: u8, b: u64 }
struct Three { a: u16, b: u16, c: u16 }
struct Twelve { a: u32, b: u32, c: u32 }
struct Metres(f64);
struct Wrapped { inner: (f32, i32) }
enum Shape { Dot, Line(f64), Circle(f64) }
enum Unlike { Whole(u32), Real(f32) }
enum Colour { Red, Green }

#[inline(never)] fn r_int() -> i32 { hide(-5) } // => -5
#[inline(never)] fn r_float() -> f32 { hide(1.5) } // => 1.5
#[inline(never)] fn r_huge() -> u128 { hide(1 << 70) } // => 1180591620717411303424
#[inline(never)] fn r_ints() -> (i32, i32) { hide((3, 4)) } // => (3, 4)
#[inline(never)] fn r_floats() -> (f32, f32) { hide((0.5, 2.5)) } // => (0.5, 2.5)
#[inline(never)] fn r_mixed() -> (f64, bool) { hide((0.5, true)) } // => (0.5, true)
#[inline(never)] fn r_two() -> Two { hide(Two { a: 1, b: 2 }) } // => …a…1, b…2…
#[inline(never)] fn r_three() -> Three { hide(Three { a: 1, b: 2, c: 3 }) } // => …a…1, b…2, c…3…
#[inline(never)] fn r_twelve() -> Twelve { hide(Twelve { a: 1, b: 2, c: 3 }) } // => …a…1, b…2, c…3… or nothing
#[inline(never)] fn r_metres() -> Metres { hide(Metres(7.5)) } // => …(7.5)
#[inline(never)] fn r_wrapped() -> Wrapped { hide(Wrapped { inner: (1.5, 9) }) } // => …(1.5, 9)…
#[inline(never)] fn r_array() -> [f32; 2] { hide([1.5, 2.5]) } // => …1.5, 2.5…
#[inline(never)] fn r_words() -> [u64; 2] { hide([11, 12]) } // => …11, 12… or nothing
#[inline(never)] fn r_str() -> &'static str { hide("text") } // => "text"
#[inline(never)] fn r_string() -> String { hide("owned".to_string()) } // => "owned" or nothing
#[inline(never)] fn r_some() -> Option<u32> { hide(Some(8)) } // => Some(8)
#[inline(never)] fn r_none() -> Option<u8> { hide(None) } // => None
#[inline(never)] fn r_real() -> Option<f64> { hide(Some(8.5)) } // => Some(8.5)
#[inline(never)] fn r_niche() -> Option<&'static str> { hide(Some("in")) } // => Some("in")
#[inline(never)] fn r_flag() -> Option<(bool, u8)> { hide(None) } // => None
#[inline(never)] fn r_same() -> Result<u64, i64> { hide(Err(-2)) } // => Err(-2)
#[inline(never)] fn r_small() -> Result<u32, u8> { hide(Ok(70000)) } // => Ok(70000)
#[inline(never)] fn r_large() -> Result<u64, u8> { hide(Err(3)) } // => Err(3) or nothing
#[inline(never)] fn r_shape() -> Shape { hide(Shape::Circle(2.5)) } // => …Circle(2.5)
#[inline(never)] fn r_unlike() -> Unlike { hide(Unlike::Real(2.5)) } // => …Real(2.5)
#[inline(never)] fn r_colour() -> Colour { hide(Colour::Green) } // => …Green
#[inline(never)] fn r_dropped(n: u64) -> u64 { hide(n) * 77 } // => 231 or nothing

fn main() {
    hide((r_int(), r_float(), r_huge(), r_ints(), r_floats(), r_mixed(), r_two(), r_three(), r_twelve(), r_metres()));
    hide((r_wrapped(), r_array(), r_words(), r_str(), r_string(), r_some(), r_none(), r_real(), r_niche(), r_flag()));
    hide((r_same(), r_small(), r_large(), r_shape(), r_unlike(), r_colour()));
    r_dropped(3);
}
