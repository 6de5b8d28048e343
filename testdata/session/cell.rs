// A struct in a register, inside a wrapper whose own member has the name of one of the struct's.
use std::cell::Cell;
use std::hint::black_box;

#[derive(Clone, Copy)]
struct Setting {
    other: u32,
    value: u32,
}

#[inline(never)]
fn sum(cell: Cell<Setting>) -> u32 {
    black_box(cell.get().value + cell.get().other) // @sum
}

fn main() {
    sum(black_box(Cell::new(Setting { other: 100, value: 3 })));
}
