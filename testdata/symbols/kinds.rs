// The enums, references and collections of Rust.
#![allow(dead_code, unused_variables)]
use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

#[derive(Clone, Copy)]
enum Colour {
    Red,
    Green,
}
enum Shape {
    Dot,
    Circle(f64),
    Frame { width: u32, height: u32 },
}
struct Point {
    x: i32,
    y: i32,
}
impl Point {
    fn sum(&self) -> i32 {
        self.x + self.y // @sum
    }
}
static mut WITNESS: u64 = 41;

fn main() {
    let colour = Colour::Green;
    let shapes = [Shape::Dot, Shape::Circle(1.5), Shape::Frame { width: 2, height: 3 }];
    let nothing: Option<String> = None;
    let named: Option<String> = Some("crab".to_string());
    let failed: Result<u8, i64> = Err(-2);
    let point = Point { x: 3, y: -4 };
    let borrowed = &point;
    let boxed = Box::new(9u16);
    let shared = Rc::new(RefCell::new(Point { x: 1, y: 2 }));
    let numbers = vec![1u8, 2, 3];
    let lent = &numbers;
    let part = &numbers[1..];
    let text = "héllo";
    let letter = 'é';
    let ages = HashMap::from([("ann", 31)]);
    let seen = HashSet::from([5]);
    let mut queue = VecDeque::from([2, 3]);
    queue.push_front(1);
    let level = 1;
    let level = level + 1;
    unsafe { WITNESS += 1 };
    std::process::exit(point.sum() + 1); // @stop
}
