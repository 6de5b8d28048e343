// Reads past a vector, with an index that was set elsewhere.
fn skip(next: &mut usize) {
    *next = 9; // @set
}

fn main() {
    let names = vec!["a", "b"];
    let mut next = 0;
    skip(&mut next);
    println!("{}", names[next]); // @use
}
