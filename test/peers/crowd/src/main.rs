//! A server for threads, time and full sockets. Its first argument names a case, which gives one number for each tick.

mod link;
mod races;
mod seeds;
mod sound;
mod timed;

use link::Link;
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

pub type Case = Box<dyn FnMut(u64) -> u64>;

pub fn has(flag: &str) -> bool {
    std::env::args().any(|word| word == flag)
}

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Work that takes this long, and reads no clock that is held.
pub fn work(microseconds: u64) {
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    unsafe extern "C" {
        safe fn clock_gettime(clock: i32, time: &mut [i64; 2]) -> i32;
    }
    let used = || {
        let mut time = [0; 2];
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time);
        Duration::new(time[0] as u64, time[1] as u32)
    };
    let end = used() + Duration::from_micros(microseconds);
    while used() < end {}
}

/// Work that goes on until the clock shows that this much has passed.
pub fn work_by_clock(length: Duration) {
    let started = Instant::now();
    while started.elapsed() < length {}
}

pub fn digest(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(17_u64, |sum, number| sum.wrapping_mul(31).wrapping_add(number)) % 1_000_000_007
}

fn start_ticker() -> Receiver<()> {
    let (sender, ticks) = channel();
    std::thread::spawn(move || while (std::thread::sleep(ms(50)), sender.send(())).1.is_ok() {});
    ticks
}

fn main() {
    let name = std::env::args().nth(1).expect("a case");
    let mut case = [races::named, seeds::named, sound::named, timed::named].iter().find_map(|named| named(&name)).expect("a known case");
    let started = Instant::now();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    println!("LISTENING:{}", listener.local_addr().unwrap().port());
    let mut link = Link::over(listener.accept().unwrap().0);
    let mut inputs = 0;
    let ticks = has("--ticker").then(start_ticker);
    for tick in 0.. {
        let time = if has("--timed") { started.elapsed().as_micros() as u64 } else { 0 };
        let Some(arrived) = link.receive() else { return };
        inputs += arrived;
        std::thread::sleep(ms(if has("--long-nap") { 3 } else { has("--nap").into() }));
        let value = case(tick) + u64::from(tick == 20 && has("--changed"));
        link.send(&[tick, inputs, value, time]);
        if let Some(ticks) = &ticks {
            ticks.recv().unwrap();
        } else if has("--paced-by-reader") {
            link.await_input();
        } else if !has("--sleepless") {
            std::thread::sleep(ms(50));
        }
    }
}
