fn main() {
    let (byte, word, least, single, double) = (200u8, u32::MAX, -128i8, 0.1f32, 300.5f64);
    println!("{byte} {word} {least} {single} {double}"); // @stop
}
