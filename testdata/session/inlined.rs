// Optimised, the marked line has no code but that of the function which it calls.
static mut TOTAL: u64 = 0;

#[inline(always)]
fn note(n: u64) {
    unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(TOTAL), n) }
}

#[inline(never)]
fn work(n: u64) {
    note(n); // @call
    println!("{}", n);
}

fn main() {
    for n in 0..std::env::args().count() as u64 + 2 {
        work(n);
    }
}
