//! Each of these has threads, and gives the same numbers in whatever order they run.

use crate::races::{Tally, Villager, rayon_pool, search, tokio_pool, with_bevy};
use crate::{Case, digest, ms, work, work_by_clock};
use bevy_app::Update;
use bevy_ecs::prelude::*;
use bevy_tasks::{AsyncComputeTaskPool, Task, block_on};
use rayon::prelude::*;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, mpsc::channel};
use std::thread;
use std::time::Instant;

pub fn named(name: &str) -> Option<Case> {
    Some(match name {
        "plain" => Box::new(|tick| tick),
        "yield-spin" => Box::new(|tick| spin_for_a_sleeper(tick, thread::yield_now)),
        "pause-spin" => Box::new(|tick| spin_for_a_sleeper(tick, std::hint::spin_loop)),
        "bare-spin" => Box::new(|tick| spin_for_a_sleeper(tick, || ())),
        "sleepers" => beside((0..64).map(|index| move || thread::sleep(ms(7 + index)))),
        "heartbeat" => beside([|| thread::sleep(ms(2))]),
        "autosave" => beside([|| (thread::sleep(ms(300)), work(80_000)).1]),
        "idle-spinner" => beside([thread::yield_now]),
        "echo" => Box::new(|_| Command::new("echo").output().unwrap().stdout.len() as u64),
        "kills-helper" => Box::new(kill_a_helper),
        "counted" => Box::new(counted),
        "relay" => relay(),
        "rayon-sorted" => rayon_sorted(),
        "tokio-joined" => tokio_joined(),
        "retry" => Box::new(retry),
        "poll-sleep" => Box::new(|tick| poll_sleep(tick, 5000, 0, 1)),
        "quick-poll" => Box::new(|tick| poll_sleep(tick, 100, 0, 1)),
        "late-poll" => Box::new(|tick| poll_sleep(tick, 100, 5000, 20)),
        "long-poll" => Box::new(|tick| poll_sleep(tick, 30_000, 0, 1)),
        "loading-poll" => Box::new(|tick| poll_sleep(tick, if tick == 0 { 2_500_000 } else { 0 }, 0, 1)),
        "waits-out" => waits_out(),
        "spinners" => Box::new(start_spinners),
        "joined-search" => Box::new(|tick| thread::spawn(move || (work_by_clock(ms(40)), tick).1).join().unwrap()),
        "early-spinner" => start_early_spinner(),
        "unused-search" => unused(search(1, || work_by_clock(ms(30)))),
        "profiled" => Box::new(profiled),
        "heavy" => Box::new(|tick| (work(300_000), tick).1),
        "par-iter" => with_bevy(|app| _ = app.add_systems(Update, (age, count_ages).chain())),
        "joined-task" => with_bevy(|app| _ = app.add_systems(Update, join_a_task)),
        _ => return None,
    })
}

fn spin_for_a_sleeper(tick: u64, relax: fn()) -> u64 {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| (thread::sleep(ms(2)), is_done.store(true, SeqCst)));
        while !is_done.load(SeqCst) {
            relax();
        }
    });
    tick
}

/// An update of 3 ms, and threads that have nothing to do with it.
fn beside<Chore: Fn() + Send + 'static>(chores: impl IntoIterator<Item = Chore>) -> Case {
    for chore in chores {
        thread::spawn(move || loop { chore() });
    }
    Box::new(|tick| (work(3000), tick).1)
}

/// It waits until a set time, also once the result is in. Another thread's sleeps move the clock meanwhile.
fn waits_out() -> Case {
    thread::spawn(|| loop { thread::sleep(ms(2)) });
    Box::new(|tick| {
        let (end, (sender, receiver)) = (Instant::now() + ms(20), channel());
        let own_sender = sender.clone();
        let worker = thread::spawn(move || (work(8000), own_sender.send(())));
        while receiver.recv_timeout(end.saturating_duration_since(Instant::now())).is_ok() {}
        (worker.join().unwrap(), tick).1
    })
}

/// It reads the clock often enough to move it.
fn profiled(tick: u64) -> u64 {
    for _ in 0..3000 {
        std::hint::black_box(Instant::now());
        work(1);
    }
    tick
}

fn unused(mut case: Case) -> Case {
    Box::new(move |tick| (case(tick), tick).1)
}

/// It has the turn before the server listens.
fn start_early_spinner() -> Case {
    let (sender, has_started) = channel();
    thread::spawn(move || (sender.send(()), work(u32::MAX.into())));
    has_started.recv().unwrap();
    thread::sleep(ms(1));
    Box::new(|tick| tick)
}

fn start_spinners(tick: u64) -> u64 {
    if tick == 0 {
        (0..3).for_each(|_| _ = thread::spawn(|| work(u32::MAX.into())));
    }
    tick
}

fn kill_a_helper(_: u64) -> u64 {
    let mut helper = Command::new("sleep").arg("1.5").spawn().unwrap();
    thread::sleep(ms(5));
    helper.kill().unwrap();
    helper.wait().unwrap().success().into()
}

fn counted(tick: u64) -> u64 {
    let sum = AtomicU64::new(tick);
    thread::scope(|scope| [1, 2, 3].map(|number| scope.spawn({ let sum = &sum; move || sum.fetch_add(number, SeqCst) })).map(drop));
    sum.into_inner()
}

/// Four threads pass a number round, each in its turn.
fn relay() -> Case {
    let baton = Arc::new((Mutex::new((0, 0)), Condvar::new()));
    let pass = |baton: &(Mutex<(u64, u64)>, Condvar), runner: u64| {
        let mut held = baton.1.wait_while(baton.0.lock().unwrap(), |(turn, _)| *turn != runner).unwrap();
        *held = ((runner + 1) % 4, digest([held.1, runner]));
        baton.1.notify_all();
        held.1
    };
    for (runner, baton) in [1, 2, 3].map(|runner| (runner, baton.clone())) {
        thread::spawn(move || loop { pass(&baton, runner); });
    }
    Box::new(move |_| pass(&baton, 0))
}

fn rayon_sorted() -> Case {
    rayon_pool();
    Box::new(|tick| digest((0..200).into_par_iter().map(|index| index * tick).collect::<Vec<_>>()))
}

fn tokio_joined() -> Case {
    let runtime = tokio_pool();
    Box::new(move |tick| {
        let tasks = [1, 2, 3].map(|number| runtime.spawn(async move { (tokio::task::yield_now().await, tick * number).1 }));
        digest(tasks.map(|task| runtime.block_on(task).unwrap()))
    })
}

fn retry(tick: u64) -> u64 {
    let (sender, receiver) = channel();
    thread::spawn(move || (work(8000), sender.send(tick)));
    std::iter::repeat_with(|| receiver.recv_timeout(ms(3))).find_map(Result::ok).unwrap()
}

fn poll_sleep(tick: u64, given_work: u64, own_work: u64, nap: u64) -> u64 {
    let worker = thread::spawn(move || (work(given_work), tick).1);
    work(own_work);
    while !worker.is_finished() {
        thread::sleep(ms(nap));
    }
    worker.join().unwrap()
}

fn age(mut villagers: Query<&mut Villager>) {
    villagers.par_iter_mut().for_each(|mut villager| villager.0 += villager.0 % 3 + 1);
}

fn count_ages(villagers: Query<&Villager>, mut tally: ResMut<Tally>) {
    tally.0 = digest(villagers.iter().map(|villager| villager.0));
}

/// The work outlasts a tick, and its result is taken on the third.
fn join_a_task(mut task: Local<Option<Task<u64>>>, mut ticks: Local<u64>, mut tally: ResMut<Tally>) {
    *ticks += 1;
    if ticks.is_multiple_of(3) {
        let next = AsyncComputeTaskPool::get().spawn(async { (work(60_000), 1).1 });
        tally.0 += task.replace(next).map_or(0, block_on);
    }
}
