// Own code that is reached through the standard library, whose source is not at hand.
use std::fmt;

struct Item {
    count: u32,
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.count) // @show
    }
}

fn main() {
    let items = vec![(1, Item { count: 2 }), (2, Item { count: 3 })]; // @first
    let scale = items.len() as u32 * 5;
    let total: u32 = items.iter().map(|(_, item)| item.count * scale).sum(); // @map
    for (_, item) in &items {
        println!("{item}"); // @print
    }
    let item = Item { count: 7 };
    let _ = (5..9).find(|&n| n > item.count); // @limit
    let hot = (0..300_000u64).sum::<u64>();
    println!("{total} {hot}"); // @last
}
