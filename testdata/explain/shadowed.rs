fn main() {
    let half = Some(std::env::args().count() as u16 * 7);
    if let Some(half) = half { // @test
        panic!("got {half}"); // @use
    }
}
