// Two panics that are recovered from.
fn fail(n: usize) -> u8 {
    [1u8][n] // @panic
}

fn main() {
    for n in 0..3 {
        let _ = std::panic::catch_unwind(|| fail(n));
    }
}
