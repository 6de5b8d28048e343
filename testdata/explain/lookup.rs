// Unwraps what a map has not found.
use std::collections::HashMap;

fn main() {
    let settings = HashMap::from([("port".to_string(), 80)]);
    let key = "Port".to_string();
    let port = settings.get(&key); // @get
    println!("{}", port.unwrap()); // @use
}
