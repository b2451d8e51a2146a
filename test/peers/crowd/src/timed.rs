//! Each of these gives 1 where its timeout expires, and 0 where it does not. Real time decides that by a wide margin.

use crate::races::tokio_pool;
use crate::{Case, ms, work};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, mpsc::channel};
use std::thread;

pub fn named(name: &str) -> Option<Case> {
    Some(match name {
        "slow-answer" => Box::new(|_| times_out(5, || work(25_000))),
        "quick-answer" => Box::new(|_| (work(20_000), times_out(15, || work(1000))).1),
        "slow-helper" => Box::new(|_| times_out(5, || helper("0.03"))),
        "quick-helper" => Box::new(|_| times_out(3000, || helper("0.01"))),
        "slow-signal" => Box::new(slow_signal),
        "slow-tokio-task" => slow_tokio_task(),
        _ => return None,
    })
}

fn helper(seconds: &str) {
    Command::new("sleep").arg(seconds).status().unwrap();
}

fn times_out(limit: u64, job: impl FnOnce() + Send + 'static) -> u64 {
    let (sender, receiver) = channel();
    thread::spawn(move || (job(), sender.send(())));
    receiver.recv_timeout(ms(limit)).is_err().into()
}

fn slow_signal(_: u64) -> u64 {
    let shared = Arc::new((Mutex::new(false), Condvar::new()));
    let other = shared.clone();
    thread::spawn(move || (work(25_000), *other.0.lock().unwrap() = true, other.1.notify_one()));
    shared.1.wait_timeout_while(shared.0.lock().unwrap(), ms(5), |is_done| !*is_done).unwrap().1.timed_out().into()
}

fn slow_tokio_task() -> Case {
    let runtime = tokio_pool();
    Box::new(move |_| runtime.block_on(async { tokio::time::timeout(ms(5), tokio::task::spawn_blocking(|| work(25_000))).await }).is_err().into())
}
