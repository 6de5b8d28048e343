// flags: --test
// Tests that panic on the same line, of which some are meant to. The kernel keeps the same part of each one's name.
fn pick(index: usize) -> i32 {
    vec![1, 2, 3][index] // @pick
}

#[test]
fn a_long_common_name_fails() {
    println!("picking {}", 3); // @print
    pick(3);
}

#[test]
fn a_long_common_name_returns() -> Result<(), String> {
    let _ = std::panic::catch_unwind(|| pick(4));
    Err("bad".into())
}

#[test]
fn a_long_common_name_spawns() {
    std::thread::spawn(|| pick(5)).join().unwrap();
}

#[test]
fn a_long_common_name_quotes() {
    println!("failures:");
    panic!("it said\nError: full"); // @quote
}

#[test]
#[should_panic]
fn a_long_common_name_was_meant() {
    pick(99);
}
