// flags: -O
// A function whose first instruction after the prologue is of an inlined call.
#[inline(never)]
fn boxed(n: u64) -> Box<u64> {
    Box::new(n) // @first
}

fn main() {
    println!("{}", boxed(std::env::args().count() as u64));
}
