// As races.c, in safe Rust and not optimised. A bug panics or hangs.
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::thread;

fn both(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(first);
        scope.spawn(second);
    });
}

// An id is a load and then a store.
fn next_id() {
    let next = AtomicUsize::new(0);
    let take = || {
        for _ in 0..3 {
            next.store(next.load(SeqCst) + 1, SeqCst);
        }
    };
    both(take, take);
    assert_eq!(next.load(SeqCst), 6);
}

// The key is looked for under one read lock, and fetched under another.
fn cache_entry() {
    let cache = RwLock::new(HashMap::from([("page", 1)]));
    both(
        || {
            if cache.read().unwrap().contains_key("page") {
                assert_eq!(cache.read().unwrap()["page"], 1);
            }
        },
        || cache.write().unwrap().clear(),
    );
}

// A second read lock queues behind a writer, which waits for the first.
fn read_twice() {
    let config = RwLock::new(vec![1, 2]);
    both(
        || {
            let outer = config.read().unwrap();
            assert_eq!(outer.len(), config.read().unwrap().len());
        },
        || config.write().unwrap().push(3),
    );
}

// The flag is not under the condition variable's lock.
fn outside_flag() {
    let (done, lock, changed) = (AtomicBool::new(false), Mutex::new(()), Condvar::new());
    both(
        || {
            let mut held = lock.lock().unwrap();
            while !done.load(SeqCst) {
                held = changed.wait(held).unwrap();
            }
        },
        || {
            done.store(true, SeqCst);
            changed.notify_one();
        },
    );
}

// The producer sends while it holds the lock that the consumer takes between messages.
fn send_under_lock() {
    let (sender, receiver) = mpsc::sync_channel(1);
    let sent = &Mutex::new(0);
    both(
        move || {
            sender.send(1).unwrap();
            let mut sent = sent.lock().unwrap();
            sender.send(2).unwrap();
            *sent += 2;
        },
        move || {
            drop(sent.lock());
            assert_eq!(receiver.iter().count(), 2);
        },
    );
}

// Held out: the scheduler was not tuned on the bugs from here on.

// The pool is seen to be running, and is shut down before the job is sent.
fn late_job() {
    let (sender, receiver) = mpsc::channel();
    let (running, receiver) = (AtomicBool::new(true), Mutex::new(Some(receiver)));
    both(
        || {
            if running.load(SeqCst) {
                sender.send("job").unwrap();
            }
        },
        || {
            running.store(false, SeqCst);
            receiver.lock().unwrap().take();
        },
    );
}

// The flag is raised before the value is put in place.
fn early_flag() {
    let (claimed, value) = (AtomicBool::new(false), Mutex::new(None));
    let get = || {
        if !claimed.swap(true, SeqCst) {
            *value.lock().unwrap() = Some(42);
        }
        assert_eq!(*value.lock().unwrap(), Some(42));
    };
    both(get, get);
}

const BUGS: &[(&str, &str, fn())] = &[
    ("next_id", "lost update", next_id),
    ("cache_entry", "check then use", cache_entry),
    ("read_twice", "lock order", read_twice),
    ("outside_flag", "missed wake-up", outside_flag),
    ("send_under_lock", "channel against lock", send_under_lock),
    ("late_job", "use after close", late_job),
    ("early_flag", "use before start", early_flag),
];

fn main() {
    for (name, kind, run) in BUGS {
        match std::env::args().nth(1) {
            None => println!("{name}\t{kind}"),
            Some(chosen) if chosen == *name => run(),
            Some(_) => {}
        }
    }
}
