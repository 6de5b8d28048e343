// A deadlock between a mutex and a read-write lock, and threads that wait in other ways.
use std::sync::{mpsc, Arc, Barrier, Condvar, Mutex, RwLock};
use std::thread;

static NEVER: Condvar = Condvar::new();

fn main() {
    let (count, table) = (Arc::new(Mutex::new(0)), Arc::new(RwLock::new(0)));
    let both = Arc::new(Barrier::new(2));
    let (_sender, receiver) = mpsc::channel::<i32>();
    thread::spawn(move || receiver.recv()); // @receives
    thread::spawn(|| drop(NEVER.wait(Mutex::new(()).lock().unwrap()))); // @sleeps
    let other = (count.clone(), table.clone(), both.clone());
    thread::spawn(move || {
        let _reading = other.1.read(); // @reads
        other.2.wait();
        let _counting = other.0.lock(); // @reader_waits
    });
    let _counting = count.lock(); // @counts
    both.wait();
    let _writing = table.write(); // @writer_waits
}
