// Functions for a debugger to call.
#[derive(Clone, Copy)]
struct Point { x: i32, y: f64 }
struct Account { name: String, sums: Vec<i64> }
trait Weigh { fn weight(&self) -> usize; }

impl Point { fn mirror(self) -> Point { Point { x: -self.x, y: -self.y } } }
impl Account {
    fn total(&self) -> i64 { self.sums.iter().sum() }
    fn add(&mut self, n: i64) -> usize { self.sums.push(n); self.sums.len() }
}
impl Weigh for Account { fn weight(&self) -> usize { self.name.len() } }

fn greet(name: &str, times: u8) -> String { println!("greeting {name}"); name.repeat(times.into()) }
fn last(items: &[i64]) -> Option<i64> { items.last().copied() }
fn widest(mut three: [u64; 3]) -> u64 { three[0] += 10; three[0] }
fn halve(n: u32) -> u32 { assert!(n % 2 == 0, "odd"); n / 2 }

fn main() {
    let point = Point { x: 1, y: 2.5 };
    let mut account = Box::new(Account { name: "ann".into(), sums: vec![1, 2, 3] });
    let three = [1, 2, 3];
    greet("x", 1); // @stop
    std::hint::black_box((point.mirror(), account.total(), account.add(1), account.weight(), last(&[]), widest(three), halve(2)));
}
