// The layouts of enums, and the pointers and unsized types of the standard library.
#![allow(dead_code, unused_variables)]
use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, LinkedList};
use std::convert::Infallible;
use std::ffi::{CStr, CString, OsStr, OsString};
use std::fmt::Debug;
use std::hint::black_box;
use std::num::NonZeroU128;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, RwLock};

#[derive(Debug)]
enum Never {}
#[derive(Debug)]
enum Middle {
    Before(Never),
    Real(u8),
    After(u8, Never),
}
#[derive(Debug)]
enum Gapped {
    A,
    Gone(Never),
    B(bool),
    C,
}
#[derive(Debug)]
#[repr(i8)]
enum Signed {
    Low(u8) = -100,
    High = 100,
}
#[derive(Debug)]
#[repr(i64)]
enum Long {
    Minus(u8) = -2,
    Plus(u8) = 254,
}
#[derive(Debug)]
#[repr(u128)]
enum Wide {
    Small(u8) = 1,
    Huge(u8) = 1 << 100 | 1,
}
#[derive(Debug)]
#[repr(i128)]
enum Plain {
    One = 1,
    Far = 1 << 64 | 1,
    Below = -1,
}
#[derive(Debug)]
struct Square {
    side: u32,
}
#[repr(align(64))]
#[derive(Debug)]
struct Aligned(u8);
struct Ring {
    id: u8,
    next: RefCell<Option<Rc<Ring>>>,
}
struct Setting {
    value: u8,
}
struct Packet<T: ?Sized> {
    kind: u8,
    body: T,
}

// Prints "NAME => TEXT" for the test to expect.
macro_rules! show {
    ($($name:ident)*) => { $(println!("{} => {:?}", stringify!($name), black_box(&$name));)* };
}

#[inline(never)]
fn stop() {
    black_box(());
}

fn main() {
    let certain: Result<u32, Infallible> = Ok(7);
    let doomed: Result<Infallible, u32> = Err(8);
    let absent: Option<Never> = None;
    let unit: Result<(), Infallible> = Ok(());
    let nested: Option<Result<u16, Infallible>> = Some(Ok(9));
    let deep: Result<u8, (u8, Result<Never, Infallible>)> = Ok(3);
    let raised = std::sync::atomic::AtomicBool::new(true);
    let middle = Middle::Real(4);
    let gapped = [Gapped::A, Gapped::B(true), Gapped::C];
    let signed = [Signed::Low(1), Signed::High];
    let long = [Long::Minus(1), Long::Plus(2)];
    let wide = [Wide::Small(1), Wide::Huge(2)];
    let plain = [Plain::One, Plain::Far, Plain::Below];
    let big = [None, Some(1u128 << 70)];
    let niche = [None, NonZeroU128::new(1 << 64)];
    let layers = [None, Some(None), Some(Some(false))];
    let orders = [None, Some(Ordering::Less), Some(Ordering::Greater)];
    let texts = [None, Some(None), Some(Some(String::from("x")))];
    let path: &Path = Path::new("/etc/hosts");
    let owned: PathBuf = path.with_file_name("passwd");
    let boxed_path: Box<Path> = path.into();
    let os: &OsStr = OsStr::new("os");
    let os_owned: OsString = os.into();
    let c_owned = CString::new("see").unwrap();
    let c: &CStr = &c_owned;
    let shared: Rc<str> = Rc::from("shared text");
    let shared_path: Arc<Path> = path.into();
    let slice: Arc<[u128]> = Arc::from([1, 2, 3]);
    let names: Box<[&str]> = Box::new(["a", "b"]);
    let ordered: BTreeMap<u32, u32> = (1..150).map(|n| (n, n * 100)).collect();
    let mut grown = BTreeSet::new();
    for n in 0..199u16 {
        grown.insert(n * 37 % 199);
    }
    let vacant: BTreeMap<u8, u8> = BTreeMap::new();
    let words = BTreeMap::from([("b".to_string(), vec![2]), ("a".to_string(), vec![])]);
    let heap = BinaryHeap::from([1]);
    let chain = LinkedList::from([1, 2, 3]);
    let shape: Box<dyn Debug> = Box::new(Square { side: 4321 });
    let lent: &dyn Debug = &17u8;
    let aligned: Arc<dyn Debug + Send> = Arc::new(Aligned(5));
    let inner: Rc<RefCell<dyn Debug>> = Rc::new(RefCell::new(Aligned(6)));
    let message: Box<dyn std::error::Error> = "bad".into();
    let borrowed = &owned;
    let reference = &&certain;
    let raw = &certain as *const _;
    let locked = Arc::new(Mutex::new(5));
    let guarded = RwLock::new(6);
    let alive = Rc::new(1u8);
    let (weak, dead, never) = (Rc::downgrade(&alive), Rc::downgrade(&Rc::new(2u8)), Weak::<u8>::new());
    let ring = Rc::new(Ring { id: 1, next: RefCell::new(None) });
    *ring.next.borrow_mut() = Some(ring.clone());
    let packet: &Packet<[u16]> = &Packet { kind: 1, body: [2, 3] };
    let setting = Rc::new(RefCell::new(Setting { value: 9 }));
    let cell = Cell::new((4u8, 5u8));
    show!(certain doomed absent unit nested deep middle gapped signed long wide plain big niche layers orders texts);
    show!(path owned boxed_path os os_owned c_owned c shared shared_path slice names grown vacant heap chain);
    stop();
    black_box((&ordered, &words, &shape, &lent, &aligned, &inner, &reference, &raw, &locked, &guarded, &weak, &dead, &never, &ring, &packet, &setting, &cell));
}
