// Prints, and then panics in the way that the argument names. With --test it is a test that fails.
use std::io::Write;

#[inline(never)]
fn pick(items: &[u32], wanted: u32) -> u32 {
    *items.iter().find(|item| **item == wanted).unwrap() // @unwrap
}

fn main() {
    for row in 0..3 {
        println!("row {row}"); // @print
    }
    print!("open "); // @partial
    let mut out = std::io::BufWriter::new(std::io::stdout());
    write!(out, "held {}", 7).unwrap(); // @buffered
    drop(out);
    match std::env::args().nth(1).as_deref() {
        Some("unwrap") => drop(pick(&[1, 2], 3)),
        Some("thread") => std::thread::spawn(|| {
            panic!("worker {}", 1); // @thread
        })
        .join()
        .unwrap(),
        _ => {}
    }
}

#[test]
fn a_wrong() {
    assert_eq!(pick(&[1, 2], 2), 3); // @test
}

#[test]
#[should_panic]
fn b_meant() {
    pick(&[], 1);
}
