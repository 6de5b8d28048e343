// Busy in the standard library's generics, for moments to be picked at random.
use std::collections::hash_map::{DefaultHasher, HashMap};
use std::hash::BuildHasherDefault;

enum Token {
    Number(u64),
    Word { text: String, weight: f64 },
}

#[inline(never)]
fn read(seed: u64) -> Option<Token> {
    match seed % 5 {
        0 => None,
        1 | 2 => Some(Token::Number(seed)),
        rest => Some(Token::Word { text: format!("w{seed:x}"), weight: rest as f64 / 3.0 }),
    }
}

fn main() {
    // With random keys every run would take another path, and one seed would pick other moments.
    let mut totals: HashMap<String, f64, BuildHasherDefault<DefaultHasher>> = HashMap::default();
    let mut sum = 0;
    for round in 0..800u64 {
        for token in (0..24).filter_map(|i| read((round * 24 + i).wrapping_mul(6364136223846793005) >> 54)) {
            match token {
                Token::Number(n) => sum += n,
                Token::Word { text, weight } => *totals.entry(text).or_default() += weight,
            }
        }
    }
    println!("{sum} {}", totals.len());
}
