// Calls with strings, slices and a panic.
#[inline(never)]
fn score(name: &str, marks: &[u8], owner: &String, n: i64) -> (i64, bool) {
    let total = n * name.len() as i64 + marks.len() as i64 + owner.len() as i64; // @score
    assert!(n != 4);
    (total, n % 2 == 0)
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    for n in 0..6 {
        let (name, owner) = (["ann", "bo"][n % 2], "x".repeat(n));
        let _ = std::panic::catch_unwind(|| score(name, &[1, 2, 3][..n % 3 + 1], &owner, n as i64));
    }
}
