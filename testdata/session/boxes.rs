// Gives a vector's buffer a life, moves it, and reads it after it is gone.
use std::hint::black_box;

static mut FIRST: usize = 0;

fn main() {
    let mut numbers: Vec<u64> = Vec::with_capacity(5); // @with
    numbers.push(7);
    let stale = numbers.as_ptr();
    unsafe { FIRST = stale as usize };
    let fence = black_box(Box::new([1u8; 40]));
    numbers.reserve(5000); // @reserve
    black_box(unsafe { stale.read_volatile() }); // @stale
    black_box((&numbers, &fence)); // @end
}
