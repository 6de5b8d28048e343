// rustc describes a parameter of an inlined function a second time, as a variable, if one call passes a constant.
use std::hint::black_box;

#[inline(always)]
fn scale(count: usize, unit: usize) -> usize {
    black_box(unit * count)
}

#[inline(never)]
fn both(count: usize, unit: usize) -> usize {
    scale(count, unit) + scale(3, unit)
}

fn main() {
    black_box(both(black_box(5), black_box(7)));
}
